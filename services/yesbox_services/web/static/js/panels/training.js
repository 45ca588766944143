// Model versions and training jobs.

import { get, post, sleep } from "../api.js";
import { button, fill, h, icon, number } from "../dom.js";
import { attempt } from "../notices.js";
import { card, table } from "./card.js";

const REFRESH_MS = 1500;
const JOBS_SHOWN = 3;
const JOB_SYMBOLS = { succeeded: "yes", failed: "warning", cancelled: "no" };

export function trainingCard(project, signal) {
  const models = h("div.scrolls", {}, h("p.hint", {}, "Loading…"));
  const jobs = h("ul.jobs");
  let shown;

  const act = (path) =>
    attempt(async () => {
      await post(path);
      await Promise.all([refresh(), project.refresh()]);
    });

  async function refresh() {
    const reply = await get("training").catch((error) => ({ problem: error.message }));
    if (JSON.stringify(reply) === shown) return;
    shown = JSON.stringify(reply);
    fill(models, reply.problem ? h("p.hint", {}, reply.problem) : modelTable(reply.models, act));
    fill(jobs, reply.jobs?.slice(0, JOBS_SHOWN).map(jobRow));
  }

  async function poll() {
    while (!signal.aborted) {
      await refresh();
      await sleep(REFRESH_MS);
    }
  }

  poll();
  const train = button("Train now", act("training"), {
    title: "Training starts by itself as you review. This trains on everything at once.",
  });
  return card("Models", train, models, jobs);
}

function modelTable(models, act) {
  const rows = models.map((model) => [
    h("b", { title: model.note }, `v${model.version}`),
    number(model.training_boxes),
    model.held_out_ap50?.toFixed(1) ?? h("span.hint", { title: model.note }, "not validated"),
    model.in_use
      ? h("span.chip", { "data-verdict": "yes" }, icon("yes"), "in use")
      : button("Use", act(`models/${model.version}/use`), { look: "quiet", title: model.note }),
  ]);
  const whenEmpty = "None yet. Training starts by itself once there are enough boxes.";
  return table(["Version", "Trained on boxes", "Held-out AP50", ""], rows, whenEmpty);
}

function jobRow(job) {
  const time = new Date(job.created).toLocaleTimeString([], { timeStyle: "short" });
  const text = {
    queued: "Training is queued",
    running: `Training: ${job.stage}`,
    succeeded: `Trained v${job.model_version} in ${Math.round(job.seconds)} s`,
    failed: `Training failed: ${job.error}`,
    cancelled: "Training was cancelled",
  }[job.state];
  return h(
    "li",
    {},
    icon(JOB_SYMBOLS[job.state] ?? "clock"),
    h("span", {}, text),
    job.state === "running" && h("progress", { value: job.fraction_done }),
    h("time.hint", {}, time),
  );
}

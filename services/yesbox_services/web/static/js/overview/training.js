// Model versions and training jobs.

import { follow } from "../api.js";
import { button, chip, duration, fill, h, icon, number, refill } from "../dom.js";
import { attempt } from "../notices.js";
import { card, table } from "./card.js";
import { qualityPlot } from "./plots.js";

const REFRESH_MS = 1500;
const ENDED_JOBS_SHOWN = 2;
const JOB_SYMBOLS = { succeeded: "yes", failed: "warning", cancelled: "no" };

/** Two cards: the plot of `quality`, and the list of `models` with the jobs. */
export function trainingCards(project, signal) {
  const { may_manage: mayManage } = project.person;
  const [plot, models, jobs] = [h("div"), h("div.scrolls"), h("ul.jobs")];
  const act = (path) => attempt(() => project.change(path).then(refresh));
  const refresh = follow("training", {
    every: REFRESH_MS,
    signal,
    show(reply) {
      const open = reply.jobs.filter(({ state }) => !JOB_SYMBOLS[state]);
      const ended = reply.jobs.filter(({ state }) => JOB_SYMBOLS[state]);
      fill(plot, qualityPlot(reply.models));
      refill(models, modelTable(reply.models, mayManage && act));
      fill(jobs, [...open, ...ended.slice(0, ENDED_JOBS_SHOWN)].map(jobRow));
    },
    fail: ({ message }) => fill(models, h("p.hint", {}, message)),
  });
  const train = button("Train now", act("training"), {
    title: "Training starts by itself as you review. This trains on everything at once.",
  });
  const measure = h("p.hint", {}, "AP50 on held-out verdicts. The one in use is ringed.");
  return {
    quality: card("Model quality by round", measure, plot),
    models: card("Models and jobs", mayManage && train, models, jobs),
  };
}

function modelTable(models, act) {
  const use = ({ version, note }) =>
    act && button("Use", act(`models/${version}/use`), { look: "quiet", title: note });
  const rows = models.map((model) => [
    h("b", { title: model.note }, `v${model.version}`),
    model.detector,
    number(model.training_boxes),
    model.held_out_ap50?.toFixed(1) ?? h("span.hint", { title: model.note }, "not validated"),
    model.in_use ? chip("yes", "in use") : use(model),
  ]);
  const whenEmpty = "None yet. Training starts by itself once there are enough boxes.";
  return table(["Version", "Detector", "Trained on boxes", "Held-out AP50", ""], rows, whenEmpty);
}

function jobRow(job) {
  const time = new Date(job.created).toLocaleTimeString([], { timeStyle: "short" });
  const text = {
    queued: "Training is queued",
    running: `Training: ${job.stage}`,
    succeeded: `Trained v${job.model_version} in ${duration(job.seconds)}`,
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

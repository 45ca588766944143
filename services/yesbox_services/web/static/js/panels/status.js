// What is on screen when there is no task: why, and what to do next.

import { follow } from "../api.js";
import { button, count, fill, h, number } from "../dom.js";
import { bind } from "../keys.js";
import { downloads, emblem, figure, panel } from "./parts.js";
import { setUpView } from "./set_up.js";
import { blockedView, unreachableView } from "./trouble.js";

/** `detail` is the progress, or the error if the server could not be asked. */
export function statusView(app, phase, detail) {
  if (phase === "unreachable") return unreachableView(detail);
  if (app.project.classNames.length === 0) return setUpView(app);
  if (phase === "saving") return { element: panel(spinner(), "Saving your answers") };
  if (phase === "empty")
    return lacksTags(app.project, detail) ? tagsView(app, detail) : setUpView(app);
  if (phase === "blocked") return blockedView(app, detail);
  if (phase === "finished") return finishedView(app);
  if (phase === "swept") return sweptView(app);
  return waitingView(detail);
}

export function lacksTags({ info }, { phase, images }) {
  return phase === "empty" && images > 0 && info.classes.length > 0 && info.start === "tags";
}

function spinner() {
  return h("div.spinner");
}

function tagsView(app, { activity }) {
  const start = () => app.goTo("#tags");
  return {
    element: panel(
      emblem("tag"),
      "This project starts from tags",
      h("p", {}, activity),
      button("Tag images", start, { look: "primary", key: "Enter" }),
    ),
    keys: [bind(["Enter"], "Tag images", start)],
  };
}

function waitingView(progress) {
  const activity = h("p.activity", { role: "status" });
  const bar = h("progress", { "aria-label": "Images searched" });
  const searched = h("p.hint");
  function update({ activity: text, images, images_mined: mined }) {
    if (activity.textContent !== text) activity.textContent = text;
    Object.assign(bar, { max: images, value: mined });
    bar.hidden = searched.hidden = mined === 0 || mined >= images;
    searched.textContent = `${mined} of ${count(images, "image")} searched`;
  }
  update(progress);
  const training = h("div.training-progress");
  function show({ jobs }) {
    const job = jobs.find(({ state }) => state === "running");
    const bar = job && h("progress", { value: job.fraction_done, "aria-label": "Training" });
    fill(training, bar, job && h("p.hint", {}, job.stage));
  }
  const note = h("p.hint", {}, "Nothing to do for now. The next task will appear here by itself.");
  const details = [activity, training, bar, searched, note];
  return {
    element: panel(spinner(), "Getting the next task ready", details),
    update,
    mount: (signal) => follow("training", { every: 1500, signal, show }),
  };
}

/** `choices` are `{ label, keys, key, run }`. */
function resultsView(app, title, text, choices) {
  const { project } = app;
  const [figures, offers] = [h("div.figures"), h("div")];
  function update() {
    const { boxes, images, images_complete, estimated_remaining } = project.progress;
    fill(
      figures,
      figure(boxes, boxes === 1 ? "box" : "boxes"),
      figure(images_complete, `of ${count(images, "image")} complete`),
      figure(`≈ ${number(estimated_remaining)}`, "thought to be still unboxed"),
    );
  }
  const buttons = choices.map(({ label, run, key }) => button(label, run, { key }));
  const ways = h("div.choices", {}, buttons);
  return {
    element: panel(emblem("yes"), title, h("p", {}, text), figures, ways, offers),
    keys: choices.map(({ keys, label, run }) => bind(keys, label, run)),
    mount(signal) {
      fill(offers, downloads(app, signal));
      project.addEventListener("change", update, { signal });
      update();
      project.refresh();
    },
  };
}

const checkChoice = (app) => ({
  label: "Check doubtful boxes",
  keys: ["d"],
  key: "D",
  run: () => app.goTo("#dataset"),
});

function finishedView(app) {
  const { queue } = app;
  const goOn = () => {
    queue.includesUnlikely = true;
    app.redraw();
  };
  // Having run out once, the next new candidates should again stop where verifying stops paying.
  const isExhausted = queue.includesUnlikely;
  queue.includesUnlikely = false;
  const sweep = () => app.goTo("#sweep");
  return resultsView(
    app,
    isExhausted ? "Every proposal has been judged" : "Done: more verifying will not pay",
    [
      !isExhausted && "The proposals that remain are mostly wrong. ",
      "To find what the model never proposed, sweep the whole images.",
    ],
    [
      { label: "Sweep for misses", keys: ["Shift+s"], key: "⇧ S", run: sweep },
      checkChoice(app),
      !isExhausted && { label: "Go on with unlikely crops", keys: ["g"], key: "G", run: goOn },
    ].filter(Boolean),
  );
}

function sweptView(app) {
  const text = "Every image is complete, was passed over, or is with another reviewer.";
  return resultsView(app, "No image is left to sweep", text, [checkChoice(app)]);
}

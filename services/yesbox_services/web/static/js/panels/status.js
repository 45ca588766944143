// What is on screen when there is no task: why, and what to do next.

import { get, post, sleep } from "../api.js";
import { button, count, fill, h, icon } from "../dom.js";
import { attempt } from "../notices.js";
import { addClassesForm, downloads, figure } from "./parts.js";

/** `detail` is the progress, or the error if the server could not be asked. */
export function statusView(app, phase, detail) {
  if (phase === "unreachable") return unreachableView(detail);
  if (app.project.classNames.length === 0) return welcomeView(app);
  if (phase === "saving") return { element: panel(spinner(), "Saving your answers") };
  if (phase === "empty") return noImagesView();
  if (phase === "blocked") return blockedView(app, detail);
  if (phase === "finished") return finishedView(app);
  return waitingView(detail);
}

function panel(emblem, title, ...children) {
  return h("div.status", {}, h("section", {}, emblem, h("h1", {}, title), ...children));
}

function emblem(symbol) {
  return h("div.emblem", { "data-symbol": symbol }, icon(symbol));
}

function spinner() {
  return h("div.spinner");
}

function welcomeView({ project, review }) {
  const form = addClassesForm(project, {
    label: "Start",
    placeholder: "person, forklift, pallet",
    look: "primary",
    onAdded: () => review.advance(),
  });
  const step = (title, text) => h("li", {}, h("b", {}, title), text);
  return {
    element: panel(
      h("img.emblem", { src: "icon.svg", alt: "" }),
      "What do you want to find?",
      h("p", {}, "Name each kind of object, with commas between. You can add more later."),
      form,
      h(
        "ol.steps",
        {},
        step("Show a few", "Draw some boxes, unless a pretrained model knows the class."),
        step("Say yes or no", "Judge pages of proposed boxes. The model learns as you go."),
        step("Download", "Take away a COCO dataset and an ONNX detector."),
      ),
    ),
    mount: () => form.querySelector("input").focus(),
  };
}

function noImagesView() {
  return {
    element: panel(
      emblem("image"),
      "No images yet",
      h("p", {}, "If an import is running, this page moves on by itself. Otherwise, start one:"),
      h("pre", {}, "yesbox import photos/"),
    ),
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
  const note = h("p.hint", {}, "Nothing to do for now. The next task will appear here by itself.");
  const details = [activity, training, bar, searched, note];
  return {
    element: panel(spinner(), "Getting the next task ready", details),
    update,
    mount: (signal) => followTraining(training, signal),
  };
}

async function followTraining(element, signal) {
  while (!signal.aborted) {
    // The view's own polling reports a lost connection.
    const { jobs } = await get("training").catch(() => ({ jobs: [] }));
    const job = jobs.find(({ state }) => state === "running");
    const bar = job && h("progress", { value: job.fraction_done, "aria-label": "Training" });
    fill(element, bar, job && h("p.hint", {}, job.stage));
    await sleep(1500);
  }
}

function blockedView({ review }, { problem }) {
  const retry = attempt(async () => {
    await post("retry");
    review.advance();
  });
  return {
    element: panel(
      emblem("warning"),
      "The work in the background failed",
      h("pre.problem", {}, problem),
      h("p", {}, "Your answers are safe. Put right what it says, then try again."),
      button("Retry", retry, { look: "primary", key: "Enter" }),
    ),
    keys: [{ keys: ["Enter"], does: "Retry", run: () => retry() }],
  };
}

function finishedView({ project, queue, review }) {
  const figures = h("div.figures");
  const offers = h("div");
  const goOn = () => {
    queue.includesUnlikely = true;
    review.advance();
  };
  // Having run out once, the next new candidates should again stop where verifying stops paying.
  const isExhausted = queue.includesUnlikely;
  queue.includesUnlikely = false;

  function update() {
    const { boxes, images_reviewed, images_complete, estimated_remaining } = project.progress;
    fill(
      figures,
      figure(boxes, boxes === 1 ? "box" : "boxes"),
      figure(images_reviewed + images_complete, `of ${count(project.progress.images, "image")}`),
      figure(`≈ ${Math.round(estimated_remaining)}`, "thought to be still unboxed"),
    );
  }

  return {
    element: panel(
      emblem("yes"),
      isExhausted ? "Every proposal has been judged" : "Done: more verifying will not pay",
      h(
        "p",
        {},
        !isExhausted && "The proposals that remain are mostly wrong. ",
        "Objects that the model never proposed are not counted; you can box them from the ",
        h("a", { href: "#overview" }, "overview"),
        ".",
      ),
      figures,
      offers,
      !isExhausted && button("Go on with unlikely crops", goOn, { key: "G" }),
    ),
    keys: isExhausted ? [] : [{ keys: ["g"], does: "Go on with unlikely crops", run: goOn }],
    mount(signal) {
      fill(offers, downloads(project, signal));
      project.addEventListener("change", update, { signal });
      update();
      project.refresh();
    },
  };
}

export function unreachableView(error) {
  const message = h("p", {}, error.message);
  const note = h("p.hint", {}, "This page keeps trying, and goes on where you left off.");
  return {
    element: panel(emblem("warning"), "Cannot reach the project", message, note),
    update: (latest) => (message.textContent = latest.message),
  };
}

export function otherTabView() {
  return {
    element: panel(
      emblem("relabel"),
      "The review has moved to another tab",
      h("p", {}, "Only one tab reviews at a time, so that no task is answered twice."),
      button("Continue here", () => location.reload(), { look: "primary" }),
    ),
  };
}

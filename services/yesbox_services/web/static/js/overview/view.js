// The project at a glance: what to do next, how far it has come, its settings and its results.

import { follow } from "../api.js";
import { button, count, duration, fill, h, number, refill } from "../dom.js";
import { downloads, figure } from "../panels/parts.js";
import { lacksTags } from "../panels/status.js";
import { auditsCard } from "./audits.js";
import { card } from "./card.js";
import { classesCard } from "./classes.js";
import { boxesPlot } from "./plots.js";
import { teamCard } from "./team.js";
import { trainingCards } from "./training.js";

const HISTORY_MS = 4000;
const NEXT_STEPS = {
  empty: ["The project needs images and at least one class.", "Get started", "#review"],
  untagged: ["This project starts from tags.", "Tag images", "#tags"],
  reviewing: ["There are tasks waiting for you.", "Go on reviewing", "#review"],
  working: ["The next tasks are being prepared.", "Go to the review", "#review"],
  finished: ["More verifying will not pay. Sweep for the rest, or download.", "Sweep", "#sweep"],
  complete: ["Every image is complete. Download the results below.", "Check the boxes", "#dataset"],
  blocked: ["The work in the background failed.", "See the problem", "#review"],
};

export function overviewView(app) {
  const { project } = app;
  const [nextStep, figures] = [h("section.card.next-step"), h("div.figures")];
  const [growth, page] = [h("div"), h("div.overview-page")];
  let reviewSeconds = null;

  function update() {
    refill(nextStep, nextStepOf(app));
    fill(figures, figuresOf(project.progress, reviewSeconds));
  }

  function showHistory({ points, review_seconds: seconds }) {
    reviewSeconds = seconds;
    fill(growth, boxesPlot(points));
    update();
  }

  return {
    element: h("div.overview", { tabindex: -1 }, page),
    mount(signal) {
      const training = trainingCards(project, signal);
      const cards = [
        card("Boxes over time", null, growth),
        training.quality,
        classesCard(app, signal),
        training.models,
        auditsCard(app, signal),
        project.person.may_manage && teamCard(app, signal),
        card("Results", null, downloads(app, signal)),
      ];
      fill(page, nextStep, figures, h("div.columns", {}, cards));
      const fail = ({ message }) => fill(growth, h("p.hint.no-plot", {}, message));
      follow("history", { every: HISTORY_MS, signal, show: showHistory, fail });
      project.addEventListener("change", update, { signal });
      update();
      project.refresh();
      // So that the arrows scroll it.
      this.element.focus();
    },
  };
}

function nextStepOf(app) {
  const { progress, person } = app.project;
  const isComplete = progress.phase === "finished" && progress.images_complete >= progress.images;
  const isUntagged = lacksTags(app.project, progress);
  const step = isComplete ? "complete" : isUntagged ? "untagged" : progress.phase;
  const [sentence, label, hash] = NEXT_STEPS[step];
  const detail = progress.problem || (step === "working" && progress.activity);
  return [
    h("p", {}, h("b", {}, sentence), detail && ` ${detail}`),
    person.may_manage &&
      button("Add or delete images", () => app.goTo("#images"), { symbol: "image", key: "I" }),
    button(label, () => app.goTo(hash), { look: "primary" }),
  ];
}

function figuresOf(progress, reviewSeconds) {
  const { boxes, images, images_reviewed: reviewed, images_complete: complete } = progress;
  const earned = boxes - (progress.boxes_by_origin.imported ?? 0);
  const pace =
    earned > 0 && reviewSeconds ? `, ${(reviewSeconds / earned).toFixed(1)} s a box` : "";
  return [
    figure(boxes, "boxes accepted"),
    figure(`≈ ${number(progress.estimated_remaining)}`, "objects left to find, by estimate"),
    figure(
      reviewed + complete,
      `of ${count(images, "image")} reviewed, ${number(complete)} complete`,
    ),
    figure(progress.crops_judged, "crops judged"),
    figure(reviewSeconds === null ? "–" : duration(reviewSeconds), `spent reviewing${pace}`),
  ];
}

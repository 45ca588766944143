// The project at a glance: what to do next, counts, classes, models, images and downloads.

import { button, count, fill, h, number } from "../dom.js";
import { imagesCard } from "./images.js";
import { card, table } from "./card.js";
import { addClassesForm, downloads, figure } from "./parts.js";
import { trainingCard } from "./training.js";

const NEXT_STEPS = {
  empty: ["The project needs images and at least one class.", "Get started"],
  reviewing: ["There are tasks waiting for you.", "Go on reviewing"],
  working: ["The next tasks are being prepared.", "Go to the review"],
  finished: ["More verifying will not pay. Download the results below.", "Go to the review"],
  blocked: ["The work in the background failed.", "See the problem"],
};

export function overviewView(app) {
  const { project } = app;
  const advice = h("p");
  const proceed = button("Review", () => app.goTo("#review"), { look: "primary", key: "R" });
  const figures = h("div.figures");
  const classes = h("div");
  const origins = h("p.hint");
  const page = h("div.overview-page");

  function update() {
    const { progress } = project;
    const [sentence, label] = NEXT_STEPS[progress.phase];
    const detail = progress.problem || (progress.phase === "working" && progress.activity);
    fill(advice, h("b", {}, sentence), detail && ` ${detail}`);
    proceed.querySelector(".label").textContent = label;
    fill(
      figures,
      figure(progress.boxes, "boxes accepted"),
      figure(
        progress.images_reviewed + progress.images_complete,
        `of ${count(progress.images, "image")} reviewed or complete`,
      ),
      figure(progress.crops_judged, "crops judged"),
      figure(`≈ ${number(progress.estimated_remaining)}`, "objects thought to be still unboxed"),
    );
    fill(classes, classTable(project));
    origins.textContent = Object.entries(progress.boxes_by_origin)
      .map(([origin, total]) => `${number(total)} ${origin}`)
      .join(" · ");
  }

  return {
    element: h("div.overview", {}, page),
    mount(signal) {
      const form = addClassesForm(project, { label: "Add class", placeholder: "New class" });
      fill(
        page,
        h("section.card.next-step", {}, advice, proceed),
        figures,
        h(
          "div.columns",
          {},
          h(
            "div",
            {},
            card("Classes", origins, classes, form),
            card("Results", null, downloads(project, signal)),
          ),
          trainingCard(project, signal),
        ),
        imagesCard(app),
      );
      project.addEventListener("change", update, { signal });
      update();
      project.refresh();
    },
  };
}

function classTable({ info, progress }) {
  const counts = new Map(progress.classes.map((entry) => [entry.class_name, entry]));
  const most = Math.max(1, ...progress.classes.map(({ boxes }) => boxes));
  const rows = info.classes.map(({ name, pretrained_label: pretrained }) => {
    const { boxes = 0, likely_candidates: likely = 0 } = counts.get(name) ?? {};
    return [
      h("b", {}, name),
      pretrained ? "pretrained" : "examples",
      h("span.share", {}, h("progress", { max: most, value: boxes }), number(boxes)),
      number(likely),
    ];
  });
  return table(["Class", "Starts from", "Boxes", "To judge"], rows, "No class yet.");
}

// The classes with their counts, and the ways to add, rename, describe and merge them.

import { ask, field } from "../dialogs.js";
import { button, count, h, number, refill } from "../dom.js";
import { addClassesForm } from "../panels/parts.js";
import { card, table } from "./card.js";

export function classesCard(app, signal) {
  const { project } = app;
  const [list, origins] = [h("div.scrolls"), h("p.hint")];
  function update() {
    refill(list, classTable(app));
    origins.textContent = Object.entries(project.progress.boxes_by_origin)
      .map(([origin, total]) => `${number(total)} ${origin}`)
      .join(" · ");
  }
  project.addEventListener("change", update, { signal });
  update();
  const form = addClassesForm(project, { label: "Add class", placeholder: "New class" });
  return card("Classes", origins, list, project.person.may_manage && form);
}

function classTable(app) {
  const { info, progress, person } = app.project;
  const counts = new Map(progress.classes.map((entry) => [entry.class_name, entry]));
  const most = Math.max(1, ...progress.classes.map(({ boxes }) => boxes));
  const rows = info.classes.map((objectClass) => {
    const { name, guideline } = objectClass;
    const { boxes = 0, likely_candidates: likely = 0 } = counts.get(name) ?? {};
    const tool = (label, run) =>
      button(label, run, { look: "quiet", "aria-label": `${label} ${name}` });
    return [
      [h("b", {}, name), guideline !== "" && h("p.hint.one-line", { title: guideline }, guideline)],
      h("span.share", {}, h("progress", { max: most, value: boxes }), number(boxes)),
      number(likely),
      person.may_manage && [
        tool("Edit", () => editClass(app, objectClass)),
        info.classes.length > 1 && tool("Merge", () => mergeClass(app, name, boxes)),
      ],
    ];
  });
  return table(["Class and guideline", "Boxes", "To judge", ""], rows, "No class yet.");
}

function editClass({ project }, { name, guideline, pretrained_label: known }) {
  const run = (wanted) => project.change("classes/change", { class_name: name, ...wanted });
  const placeholder = "Box the whole person, with any part that is hidden. Not people on posters.";
  ask(
    { title: `Edit ${name}`, label: "Save", run },
    field(
      "Name",
      h("input", { name: "name", value: name, required: true, autocomplete: "off" }),
      known !== "" && `The pretrained detector knows it as “${known}”.`,
    ),
    field(
      "Guideline",
      h("textarea", { name: "guideline", rows: 5, placeholder }, guideline),
      "What counts as one, and how to box it. Reviewers see this with every task.",
    ),
  );
}

function mergeClass({ project, outbox }, name, boxes) {
  async function run({ into }) {
    await outbox.caughtUp();
    await project.change("classes/merge", { class_name: name, into });
  }
  const options = project.classNames
    .filter((other) => other !== name)
    .map((other) => h("option", { value: other }, other));
  const moved = `Its ${count(boxes, "box", "boxes")} and its tags move there, and it is removed.`;
  ask(
    { title: `Merge ${name}`, label: "Merge", isFinal: true, run },
    field("Into", h("select", { name: "into" }, options)),
    h("p", {}, `${moved} There is no way back.`),
  );
}

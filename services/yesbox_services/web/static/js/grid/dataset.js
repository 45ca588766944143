// The accepted boxes, the most doubtful first, to be kept, removed, relabelled or redrawn.

import { chooser } from "../dialogs.js";
import { button, count, h, percent } from "../dom.js";
import { bind } from "../keys.js";
import { Pager } from "../pager.js";
import { emblem, panel } from "../panels/parts.js";
import { Board } from "./board.js";
import { guidelineStrip } from "./guideline.js";
import { pageSizeForWindow } from "./layout.js";
import { NO, YES } from "./marks.js";

const ORIGINS = ["drawn", "corrected", "verified", "imported", "tracked", "audited"];
const DRAFT = "dataset";

export async function datasetView(app) {
  const { storage, project } = app;
  const filter = project.withCurrentNames(storage.get("filter", { class_name: "", origin: "" }));
  if (!project.classNames.includes(filter.class_name)) filter.class_name = "";
  const pager = new Pager(app, "dataset");
  const page = await pager.load("labels", { ...filter, limit: pageSizeForWindow() });
  const filters = filterControls(app, filter, pager);
  const guideline = guidelineStrip(project, filter.class_name);
  const heading = h(
    "header",
    {},
    h(
      "div.task-heading",
      {},
      h("h1", {}, "Accepted boxes"),
      h("p.hint", {}, "Those that the model most doubts come first. Click one to remove it."),
      page.images_unchecked > 0 && recheckButton(app, page.images_unchecked),
      filters.controls,
    ),
    guideline.element,
  );
  if (page.items.length === 0) return emptyView(app, heading, filters.keys, guideline);

  const items = page.items.map((label) => ({ ...label, ...notesOn(label, project) }));
  const saved = project.withCurrentNames(storage.draft(DRAFT).work) ?? {};
  const changed = (marks) => items.filter((_, index) => marks[index].verdict !== "yes");
  return new Board(app, {
    allowsRelabel: true,
    name: "Accepted boxes",
    items,
    marks: items.map(({ id }) => saved[id] ?? YES),
    save: (work) => storage.updateDraft(DRAFT, { work: { ...saved, ...work } }),
    heading,
    controls: pager.controls(),
    hints: [["E", "redraw"], project.classNames.length > 1 && ["M", "other class"], ["W", "image"]],
    keys: [...filters.keys, ...pager.keys, guideline.binding],
    answers: [
      { key: "Y", mark: YES, label: "Keep" },
      { key: "N", mark: NO, label: "Remove" },
    ],
    totals: { yes: "kept", no: "to remove", relabel: "to relabel" },
    toggles: "Keep or remove",
    describe: (mark, item) =>
      mark.verdict === "no" ? "Remove" : (mark.class_name ?? item.class_name),
    settle: (mark, _, isSeen) => (isSeen ? mark : YES),
    editorHash: ({ id, image }) => `#image/${image.id}/${id}`,
    hasChanges: (marks) => changed(marks).length > 0,
    submitLabel(marks) {
      const total = changed(marks).length;
      if (total > 0) return `Apply ${count(total, "change")}`;
      return pager.hasNext ? "Next page" : "Back to the first page";
    },
    submit(marks) {
      if (changed(marks).length === 0) return pager.hasNext ? pager.next() : pager.rewind();
      items.forEach((item, index) => send(app.outbox, item, marks[index]));
      // It stays on this page, because later boxes move up into it.
      app.redraw();
    },
    mount: guideline.mount,
  });
}

function notesOn({ origin, doubt, reviewer }, { progress }) {
  const notes = [origin, progress.model_version && `doubt ${percent(doubt)}`];
  return { notes, title: reviewer && `${origin} by ${reviewer}` };
}

function send(outbox, { id, image, box, crowd, difficult, class_name: oldClass }, mark) {
  if (mark.verdict === "yes") return;
  const relabelled = { class_name: mark.class_name, box, crowd, difficult, replaces: id };
  const body = mark.verdict === "no" ? { removed_label_ids: [id] } : { boxes: [relabelled] };
  outbox.add({ path: `images/${image.id}/edit`, body, summary: `a change to a ${oldClass}` });
}

function filterControls({ storage, project }, filter, pager) {
  const choose = (name) => (value) => {
    storage.set("filter", { ...filter, [name]: value });
    pager.rewind();
  };
  const options = (names) => [["", "all"], ...names.map((name) => [name, name])];
  const controls = [
    chooser("Class", options(project.classNames), filter.class_name, choose("class_name"), "F"),
    chooser("Origin", options(ORIGINS), filter.origin, choose("origin"), "⇧ F"),
  ];
  const keys = [
    bind(["f"], "Show one class", () => controls[0].click()),
    bind(["Shift+f"], "Show one origin", () => controls[1].click()),
  ];
  return { controls, keys };
}

/** The tiles are not reordered unasked, because someone may be about to click one. */
function recheckButton(app, unchecked) {
  return button(`${count(unchecked, "image")} unchecked: sort again`, () => app.redraw(), {
    look: "quiet",
    symbol: "clock",
    title: "The model is still looking at these, so the order may change.",
  });
}

function emptyView(app, heading, keys, guideline) {
  const body =
    app.project.progress.boxes > 0
      ? panel(emblem("image"), "No such box", h("p", {}, "Choose another class or origin above."))
      : panel(
          emblem("image"),
          "No box yet",
          h("p", {}, "The boxes that you accept gather here, to be checked and changed."),
          button("Go to the review", () => app.goTo("#review"), { look: "primary", key: "R" }),
        );
  return { element: h("div.task", {}, heading, body), keys, mount: guideline.mount };
}

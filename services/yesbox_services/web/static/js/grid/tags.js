// Whole images, to say of one class whether it is present or absent, with no box.

import { chooser } from "../dialogs.js";
import { count, h } from "../dom.js";
import { bind } from "../keys.js";
import { announce } from "../notices.js";
import { Pager } from "../pager.js";
import { setUpView } from "../panels/set_up.js";
import { Board } from "./board.js";
import { guidelineStrip } from "./guideline.js";
import { pageSizeForWindow } from "./layout.js";
import { NO, SKIP, YES } from "./marks.js";

const TILE_AREA = 215 * 190;
const CAPTIONS = { yes: "Present", no: "Absent", skip: "Not stated" };
const SAID = { yes: true, no: false, skip: null };

const restAs = (mark) => (marks) => marks.map((old) => (old.verdict === "skip" ? mark : old));

export async function tagsView(app) {
  const { storage, project, outbox } = app;
  await project.refresh();
  const { classes, image_count: imageCount } = project.info;
  if (classes.length === 0 || imageCount === 0) return setUpView(app);
  const { id: classId, name } =
    classes.find(({ id }) => id === storage.get("tagged")) ?? classes[0];
  const [pager, draft] = [new Pager(app, `tags:${classId}`), `tags:${classId}`];
  const page = await pager.load("images", { limit: pageSizeForWindow(TILE_AREA) });
  const items = page.items.map((each) => itemOf(each, name));
  const saved = storage.draft(draft).work ?? {};
  const changesIn = (marks) =>
    items
      .map(({ id }, index) => [id, SAID[marks[index].verdict]])
      .filter(([, said], index) => said !== SAID[items[index].stored.verdict]);
  const choose = (id) => {
    storage.set("tagged", id);
    app.redraw();
  };
  const options = classes.map((each) => [each.id, each.name]);
  const classChooser = chooser("Class", options, classId, choose, "F");
  const guideline = guidelineStrip(project, name);

  return new Board(app, {
    name: `Tags of ${name}`,
    items,
    marks: items.map(({ id, stored }) => saved[id] ?? stored),
    save: (work) => storage.updateDraft(draft, { work: { ...saved, ...work } }),
    heading: h(
      "header",
      {},
      h(
        "div.task-heading",
        {},
        h("h1", {}, "Which images show any ", h("mark", {}, name), "?"),
        h("p.hint", {}, "Click those that do. Say absent only if there is none at all."),
        classChooser,
      ),
      guideline.element,
    ),
    controls: pager.controls(),
    hints: [
      ["S", "not stated"],
      ["W", "enlarge"],
    ],
    keys: [
      bind(["f"], "Tag another class", () => classChooser.click()),
      ...pager.keys,
      guideline.binding,
    ],
    answers: [
      { key: "Y", mark: YES, label: "Present" },
      { key: "N", mark: NO, label: "Absent" },
      { key: "S", mark: SKIP, label: "Not stated" },
    ],
    forAll: [
      { label: "Rest present", keys: ["Shift+y"], change: restAs(YES) },
      { label: "Rest absent", keys: ["Shift+n"], change: restAs(NO) },
    ],
    totals: { yes: "present", no: "absent", skip: "not stated" },
    toggles: "Present or absent",
    describe: (mark) => CAPTIONS[mark.verdict],
    // An accepted box settles the matter.
    settle: (mark, item, isSeen) => (isSeen && !item.isBoxed ? mark : item.stored),
    hasChanges: (marks) => changesIn(marks).length > 0,
    submitLabel(marks) {
      const total = changesIn(marks).length;
      return total > 0 ? `Save ${count(total, "tag")}` : pager.hasNext ? "Next page" : "Done";
    },
    submit(marks) {
      const changes = changesIn(marks);
      const body = { class_name: name, said: Object.fromEntries(changes) };
      const summary = `${count(changes.length, "tag")} of ${name}`;
      if (changes.length > 0) outbox.add({ path: "tags", body, summary });
      for (const { id } of items) delete saved[id];
      storage.updateDraft(draft, { work: saved });
      if (pager.hasNext) return pager.next();
      const next = classes[classes.findIndex(({ id }) => id === classId) + 1];
      announce("tags", `That was the last image for ${name}.`);
      if (next) choose(next.id);
      else app.goTo("#review");
    },
    mount: guideline.mount,
  });
}

function itemOf({ image, labels, tags }, className) {
  const boxes = labels.filter(({ class_name }) => class_name === className).length;
  const said = new Map(tags).get(className);
  return {
    id: image.id,
    image,
    title: image.names[0],
    notes: [boxes > 0 && `has ${count(boxes, "box", "boxes")}`],
    isBoxed: boxes > 0,
    stored: said === undefined ? SKIP : said ? YES : NO,
  };
}

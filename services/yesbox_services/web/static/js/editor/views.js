// The editor's uses: a drawing or sweep task, a correction task, and any image on request.

import { acceptedNear } from "../accepted.js";
import { get } from "../api.js";
import { count, h, icon, number } from "../dom.js";
import { changesBetween } from "./boxes.js";
import { Editor } from "./editor.js";
import { wholePictureUrl } from "./viewport.js";

const ENTER = { keys: ["Enter"], key: "Enter" };
const SHIFT_ENTER = { keys: ["Shift+Enter"], key: "⇧ Enter" };
const SKIP = { label: "Skip", keys: ["s"], key: "S", needsNoPicture: true };
const MOST_NAMES_LISTED = 4;

const boxCount = (items) => count(items.length, "box", "boxes");

export function prefetchImage(task) {
  return h("img", { fetchpriority: "low", src: wholePictureUrl(task.image ?? task.crop.image) });
}

function completeLabel(items) {
  return items.length > 0 ? `All boxed: ${boxCount(items)}` : "Nothing to box here";
}

function listed(names) {
  return new Intl.ListFormat("en-GB")
    .formatToParts(names)
    .map(({ type, value }) => (type === "element" ? h("mark", {}, value) : value));
}

function missedStrip(names) {
  const text = ["This image is tagged with ", listed(names), " but has no such box yet."];
  return h("div.strip.missed", {}, icon("tag"), h("p", {}, text));
}

function sweepProgress({ images, images_complete: complete }) {
  const bar = h("progress", { max: images, value: complete, "aria-label": "Complete images" });
  return h("span.share", {}, bar, `${number(complete)} of ${count(images, "image")} complete`);
}

function wordingOf({ sweep, class_names: names }) {
  // A dozen names would fill the heading, and the side panel lists them.
  const wanted = names.length > MOST_NAMES_LISTED ? "object of the classes listed" : listed(names);
  return sweep
    ? {
        title: ["Does every ", wanted, " have a box?"],
        hint: "Draw any that is missing. Images likeliest to hide a miss come first.",
      }
    : {
        title: ["Draw a tight box around every ", wanted],
        hint: "Drag from corner to corner. After a few examples, you just say yes or no.",
      };
}

export function drawingView(app, task, { saved, save, submit }) {
  const missed = task.missed_class_names;
  const answer = (items, complete, summary) => () =>
    submit(
      { ...changesBetween(task.labels, items), complete },
      summary ?? `an image with ${boxCount(items)}`,
    );
  return new Editor(app, {
    isTask: true,
    image: task.image,
    items: saved ?? task.labels,
    save,
    standing: task.sweep && sweepProgress,
    wantedClasses: [...missed, ...task.class_names],
    hints: task.hints,
    banner: missed.length > 0 && missedStrip(missed),
    ...wordingOf(task),
    actions: (items) => [
      { ...SKIP, run: answer(task.labels, null, "a skipped image") },
      { ...SHIFT_ENTER, label: "Some are still unboxed", run: answer(items, null) },
      { ...ENTER, label: completeLabel(items), run: answer(items, true) },
    ],
  });
}

export function correctionView(app, { crop }, { saved, save, submit }) {
  const editor = new Editor(app, {
    isTask: true,
    image: crop.image,
    items: saved ?? [{ class_name: crop.class_name, box: crop.box }],
    save,
    original: crop.box,
    title: ["Tighten the box around this ", h("mark", {}, crop.class_name)],
    hint: "Drag its edges, or hold Shift and draw it afresh.",
    actions: ([{ class_name, box }]) => [
      { ...SKIP, run: () => submit({ verdict: "skip" }, "a skipped correction") },
      {
        label: "No, drop the box",
        keys: ["n"],
        key: "N",
        run: () => submit({ verdict: "no" }, "a rejected box"),
      },
      {
        ...ENTER,
        label: String(box) === String(crop.box) ? "It is tight already" : "Save the box",
        run: () => submit({ verdict: "yes", drawn: { class_name, box } }, "a corrected box"),
      },
    ],
  });
  acceptedNear([crop], app.outbox).then(([boxes]) => {
    const hint = "The dashed box is accepted already. If it is on this object, answer no.";
    if (boxes.length > 0) editor.showAccepted(boxes, hint);
  });
  return editor;
}

/** With a `labelId`, it starts close up on that box. */
export async function imageView(app, imageId, labelId) {
  const { storage, outbox, project } = app;
  // The image's boxes may be among the answers on their way.
  await outbox.caughtUp();
  const { image, labels, state } = await get(`images/${imageId}`);
  if (project.classNames.length === 0) throw new Error("Add a class before drawing boxes.");
  // Changes are measured against the boxes that the draft began from, not those accepted since.
  const draft = project.withCurrentNames(storage.draft(imageId));
  const known = draft.labels ?? labels;
  const acceptedSince = labels.filter(({ id }) => !known.some((label) => label.id === id));
  const leave = () => {
    storage.dropDraft(imageId);
    app.leaveImage();
  };
  const answer = (items, complete) => () => {
    const body = { ...changesBetween(labels, items), complete };
    outbox.add({ path: `images/${imageId}/edit`, body, summary: `an edit of ${image.names[0]}` });
    leave();
  };
  const isComplete = state === "complete";
  const stillStands = ({ id }) => !id || labels.some((label) => label.id === id);
  const items = [...(draft.work ?? labels).filter(stillStands), ...acceptedSince];
  return new Editor(app, {
    image,
    items,
    startOn: labelId && items.findIndex(({ id }) => id === labelId),
    save: (work) => storage.updateDraft(imageId, { work, labels }),
    title: image.names[0],
    hint: `${isComplete ? "Marked complete. " : ""}Drag to draw a box; click one to change it.`,
    actions: (items) => [
      { label: "Cancel", keys: ["q"], key: "Q", needsNoPicture: true, run: leave },
      isComplete
        ? { ...SHIFT_ENTER, label: "Some are still unboxed", run: answer(items, false) }
        : { ...SHIFT_ENTER, label: completeLabel(items), run: answer(items, true) },
      { ...ENTER, label: "Save", run: answer(items, null) },
    ],
  });
}

// The editor that drawing, sweeping, correcting and editing any image share.

import { button, clamp, fill, h, kbd, place, refill } from "../dom.js";
import { ARROWS, bind, DIGITS, SHIFTED_ARROWS } from "../keys.js";
import { Work } from "../work.js";
import { Boxes } from "./boxes.js";
import { moved, resized } from "./geometry.js";
import { Hints } from "./hints.js";
import { Pointer } from "./pointer.js";
import { coloured, sidePanel } from "./side.js";
import { Snapper } from "./snapper.js";
import { Viewport } from "./viewport.js";

const HANDLES = ["nw", "n", "ne", "e", "se", "s", "sw", "w"];
const ALT_ARROWS = Object.keys(ARROWS).map((arrow) => `Alt+${arrow}`);
const GESTURES = [
  { shown: ["Drag"], does: "Draw a box" },
  { shown: ["Shift", "Drag"], does: "Draw, even from the selected box" },
  { shown: ["Click"], does: "Select a box, or add a dotted one" },
  { shown: ["Wheel"], does: "Zoom" },
  { shown: ["Right drag"], does: "Pan" },
];

/**
 * `setup` has the `image`, its `items`, `save(items)`, a `title`, a `hint`, and `actions(items)`:
 * buttons as `{ label, keys, key, run, needsNoPicture? }`, of which the last is the main one.
 * It may have `isTask`, `wantedClasses`, a `banner`, the index of a box to `startOn`, a sweep's
 * `hints` and `standing(progress)`, and for a correction the `original` box.
 */
export class Editor {
  gestures = GESTURES;
  #app;
  #setup;
  #viewport;
  #boxes;
  #hints;
  #pointer;
  #snapper;
  #side;
  #accepted = [];
  #hint = h("p.hint");
  #standing = h("div");
  #layer = h("div.box-layer");
  #actions = h("div.actions");
  #zoomLevel = h("span.zoom-level");
  #renderedActions;

  constructor(app, setup) {
    const { image, items, save, original, wantedClasses, startOn } = setup;
    const closeUp = original ?? items[startOn]?.box;
    this.#app = app;
    this.#setup = setup;
    this.#viewport = new Viewport(image, closeUp && surroundings(closeUp));
    const boxes = new Boxes(new Work(items, save), image, {
      className: (wantedClasses ?? app.project.classNames)[0],
      isSingle: Boolean(original),
    });
    boxes.select(startOn ?? null);
    const hints = new Hints(boxes, setup.hints);
    const snapper = new Snapper(app.storage, boxes, () => this.#pointer.isBusy);
    const onDrawn = () =>
      snapper.isAutomatic && app.project.progress.model_version && snapper.snap();
    [this.#boxes, this.#hints, this.#snapper] = [boxes, hints, snapper];
    this.#pointer = new Pointer(this.#viewport, boxes, { hints, onDrawn });
    this.#side = sidePanel(app.project, { boxes, hints, snapper, wantedClasses });
    this.#viewport.element.append(this.#layer, h("div.crosshair"));
    const heading = [h("h1", {}, setup.title), fill(this.#hint, setup.hint), this.#standing];
    this.element = h(
      "div.task",
      {},
      h("header", {}, h("div.task-heading", {}, heading), setup.banner),
      h("div.task-body.editor", {}, this.#viewport.element, this.#side.element),
      h("footer.task-footer", {}, this.#zoomControls(), this.#actions),
    );
  }

  mount(signal) {
    for (const source of [this.#viewport, this.#boxes, this.#app.project]) {
      source.addEventListener("change", () => this.#render(), { signal });
    }
    for (const part of [this.#pointer, this.#snapper, this.#viewport]) part.mount(signal);
  }

  /** Outlines boxes that cannot be edited here. */
  showAccepted(boxes, hint) {
    this.#accepted = boxes;
    fill(this.#hint, hint);
    this.#render();
  }

  get keys() {
    const [boxes, viewport, hints] = [this.#boxes, this.#viewport, this.#hints];
    const { classNames } = this.#app.project;
    const spelled = (keys, does, run, shown = keys) => bind(keys, does, run, { shown });
    const repeating = (...parts) => ({ ...spelled(...parts), repeats: true });
    const nudge = (edges) => (event) => this.#nudge(event, edges);
    const chooseClass = (place) => classNames[place] && boxes.chooseClass(classNames[place]);
    const stepClass = ({ key }) => {
      const place = classNames.indexOf(boxes.className) + (key === "]" ? 1 : -1);
      chooseClass(clamp(place, 0, classNames.length - 1));
    };
    const zoom = ({ key }) => viewport.zoom(key === "-" ? 0.8 : 1.25);
    const forHints = [
      bind(["y"], "Add the possible miss", () => hints.accept()),
      bind(["n"], "Pass over the possible miss", () => hints.dismiss()),
    ];
    const bindings = [
      spelled(["Escape"], "Deselect", () => this.#escape(), ["Esc"]),
      ...this.#setup
        .actions(boxes.items)
        .toReversed()
        .map((action) => bind(action.keys, action.label, () => this.#run(action))),
      ...(this.#setup.hints?.length ? forHints : []),
      spelled(DIGITS, "Class of this box and the next", ({ key }) => chooseClass(key - 1), ["1…9"]),
      spelled(["[", "]"], "Previous or next class", stepClass),
      bind(["a"], "Add a box in the middle", () => this.#addBox()),
      bind(["g"], "Snap the box to its object", () => this.#snapper.snap()),
      spelled([",", "."], "Previous or next box", ({ key }) => boxes.cycle(key === "." ? 1 : -1)),
      repeating(Object.keys(ARROWS), "Move the box, or else pan", nudge(), ["Arrows"]),
      repeating(SHIFTED_ARROWS, "Move its bottom right corner", nudge("se"), ["Shift", "Arrows"]),
      repeating(ALT_ARROWS, "Move its top left corner", nudge("nw"), ["Alt", "Arrows"]),
      bind(["Delete", "Backspace"], "Delete the box", () => boxes.removeSelected()),
      repeating(["+", "=", "-"], "Zoom", zoom, ["+", "−"]),
      bind(["f"], "Fit the whole image", () => viewport.frame()),
      bind(["Space"], "Hold, and drag to pan", () => this.#pointer.holdSpace(true)),
      bind(["h"], "Hide or show the boxes", () => this.#layer.toggleAttribute("hidden")),
      bind(["z", "Mod+z"], "Undo a change, or else the last answer", () => this.#undo()),
    ];
    // In the middle of a drag, any other key would act on a box that is half made.
    return this.#pointer.isBusy ? bindings.slice(0, 1) : bindings;
  }

  #zoomControls() {
    const viewport = this.#viewport;
    const hints = Object.entries({ Wheel: "zoom", Space: "pan", H: "hide boxes" });
    return h(
      "div.zoom",
      {},
      button("", () => viewport.zoom(0.8), { symbol: "skip", "aria-label": "Zoom out" }),
      this.#zoomLevel,
      button("", () => viewport.zoom(1.25), { symbol: "plus", "aria-label": "Zoom in" }),
      button("Fit", () => viewport.frame(), { key: "F" }),
      h("p.key-hints", {}, ...hints.map(([key, text]) => h("span", {}, kbd(key), text))),
    );
  }

  #escape() {
    if (this.#pointer.isBusy) this.#pointer.cancel();
    else this.#boxes.select(null);
  }

  #undo() {
    if (!this.#boxes.work.undo() && this.#setup.isTask) this.#app.review.undo();
  }

  #addBox() {
    const [x, y] = this.#viewport.centre;
    this.#boxes.add(this.#viewport.toImage([x - 50, y - 50, x + 50, y + 50]));
  }

  #nudge({ key, repeat }, edges) {
    const [boxes, { scale }] = [this.#boxes, this.#viewport];
    if (!boxes.selectedItem) return this.#viewport.pan(ARROWS[key].map((step) => -60 * step));
    // A tap is for the last pixel, and a held key is for travel.
    const length = repeat ? 8 / scale : Math.max(1, 1 / scale);
    const distance = ARROWS[key].map((step) => step * length);
    const before = boxes.selectedItem.box;
    const box = edges
      ? resized(before, edges, distance, boxes.image)
      : moved(before, distance, boxes.image);
    boxes.work.commit(boxes.withSelected({ box }));
  }

  /** Nothing can be said about a picture that has not been seen, though it can be passed over. */
  #isAllowed(action) {
    return this.#viewport.isLoaded || Boolean(action.needsNoPicture);
  }

  #run(action) {
    if (this.#isAllowed(action)) action.run();
  }

  #render() {
    const { items, selected } = this.#boxes;
    const { original, standing } = this.#setup;
    const onScreen = (element, box) => place(element, this.#viewport.toScreen(box));
    const outline = ({ class_name: name, box }, index) => {
      const handles = index === selected && HANDLES.map((edges) => h(`i.handle.${edges}`));
      // With one class a name says nothing, and may hide an object.
      const tag = this.#app.project.classNames.length > 1 && h("span.tag", {}, name);
      const element = h("div.box", {}, tag, handles);
      element.classList.toggle("selected", index === selected);
      return onScreen(coloured(element, name, this.#app.project), box);
    };
    const dotted = ({ class_name: name, box }, index) =>
      onScreen(h("div.miss", {}, index === 0 && h("span.tag", {}, `${name}?`)), box);
    fill(
      this.#layer,
      this.#accepted.map((box) => onScreen(h("div.accepted"), box)),
      original && onScreen(h("div.original"), original),
      items.map(outline),
      this.#hints.open.map(dotted),
    );
    this.#zoomLevel.textContent = `${Math.round(this.#viewport.scale * 100)}%`;
    if (standing) fill(this.#standing, standing(this.#app.project.progress));
    this.#side.update();

    const actions = this.#setup.actions(items);
    const state = JSON.stringify([this.#viewport.isLoaded, actions.map(({ label }) => label)]);
    if (state !== this.#renderedActions) refill(this.#actions, actions.map(this.#button, this));
    this.#renderedActions = state;
  }

  #button(action, position, { length }) {
    // Looked up on the click, because the boxes may have moved since the button was made.
    const run = () => this.#run(this.#setup.actions(this.#boxes.items)[position]);
    return button(action.label, run, {
      look: position === length - 1 ? "primary" : undefined,
      key: action.key,
      disabled: !this.#isAllowed(action),
    });
  }
}

function surroundings([x1, y1, x2, y2]) {
  const [across, down] = [(x2 - x1) * 0.4 + 8, (y2 - y1) * 0.4 + 8];
  return [x1 - across, y1 - down, x2 + across, y2 + down];
}

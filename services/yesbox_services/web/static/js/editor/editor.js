// The editor that drawing, correcting and editing any image share.

import { button, fill, h, keepFocus, kbd, place } from "../dom.js";
import { ARROWS, DIGITS, SHIFTED_ARROWS } from "../keys.js";
import { Work } from "../work.js";
import { Boxes } from "./boxes.js";
import { moved, resized } from "./geometry.js";
import { Pointer } from "./pointer.js";
import { Viewport } from "./viewport.js";

const CLASS_COLOURS = ["#ffd60a", "#4cd7f6", "#ff8fd0", "#8cf07a", "#ffa552", "#b9a4ff", "#fff"];
const HANDLES = ["nw", "n", "ne", "e", "se", "s", "sw", "w"];
const ALT_ARROWS = Object.keys(ARROWS).map((arrow) => `Alt+${arrow}`);
const GESTURES = [
  { shown: ["Drag"], does: "Draw a box" },
  { shown: ["Shift", "Drag"], does: "Draw, even from the selected box" },
  { shown: ["Click"], does: "Select a box, then drag it or its edges" },
  { shown: ["Wheel"], does: "Zoom" },
  { shown: ["Right drag"], does: "Pan" },
];

/**
 * `setup` has the `image`, its `items`, `save(items)`, a `title`, a `hint`, and `actions(items)`:
 * buttons as `{ label, keys, key, run, needsNoPicture? }`, of which the last is the main one.
 * It may have `isTask`, `wantedClasses`, and for a correction the `original` box.
 */
export class Editor {
  gestures = GESTURES;
  #app;
  #setup;
  #viewport;
  #boxes;
  #pointer;
  #accepted = [];
  #hint = h("p.hint");
  #layer = h("div.box-layer");
  #classList = h("div.class-list", { role: "radiogroup", "aria-label": "Class" });
  #actions = h("div.actions");
  #zoomLevel = h("span.zoom-level");
  #deleteButton = button("Delete box", () => this.#boxes.removeSelected(), {
    symbol: "trash",
    key: "Del",
  });
  #renderedControls;

  constructor(app, setup) {
    const { image, items, save, original, wantedClasses } = setup;
    this.#app = app;
    this.#setup = setup;
    this.#viewport = new Viewport(image, original && surroundings(original));
    this.#boxes = new Boxes(new Work(items, save), image, {
      className: (wantedClasses ?? app.project.classNames)[0],
      isSingle: Boolean(original),
    });
    this.#pointer = new Pointer(this.#viewport, this.#boxes);
    this.#viewport.element.append(this.#layer, h("div.crosshair"));
    this.element = h(
      "div.task",
      {},
      h("header.task-heading", {}, h("h1", {}, setup.title), fill(this.#hint, setup.hint)),
      h(
        "div.task-body.editor",
        {},
        this.#viewport.element,
        h("aside", {}, h("h2", {}, "Class"), this.#classList, !original && this.#deleteButton),
      ),
      h("footer.task-footer", {}, this.#zoomControls(), this.#actions),
    );
  }

  mount(signal) {
    for (const source of [this.#viewport, this.#boxes, this.#app.project]) {
      source.addEventListener("change", () => this.#render(), { signal });
    }
    this.#pointer.mount(signal);
    this.#viewport.mount(signal);
  }

  /** Outlines boxes that cannot be edited here. */
  showAccepted(boxes, hint) {
    this.#accepted = boxes;
    fill(this.#hint, hint);
    this.#render();
  }

  get keys() {
    const [boxes, viewport] = [this.#boxes, this.#viewport];
    const bind = (keys, does, run, shown) => ({ keys, does, run, shown });
    const repeating = (...parts) => ({ ...bind(...parts), repeats: true });
    const nudge = (edges) => (event) => this.#nudge(event, edges);
    const chooseClass = ({ key }) => {
      const name = this.#app.project.classNames[key - 1];
      if (name) boxes.chooseClass(name);
    };
    const zoom = ({ key }) => viewport.zoom(key === "-" ? 0.8 : 1.25);
    const bindings = [
      bind(["Escape"], "Deselect", () => this.#escape(), ["Esc"]),
      ...this.#setup
        .actions(boxes.items)
        .toReversed()
        .map((action) => bind(action.keys, action.label, () => this.#run(action))),
      bind(DIGITS, "Class of the selected box, and of the next", chooseClass, ["1…9"]),
      bind(["a"], "Add a box in the middle", () => this.#addBox()),
      bind([",", "."], "Previous or next box", ({ key }) => boxes.cycle(key === "." ? 1 : -1), [
        ",",
        ".",
      ]),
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
    return h(
      "div.zoom",
      {},
      button("", () => viewport.zoom(0.8), { symbol: "skip", "aria-label": "Zoom out" }),
      this.#zoomLevel,
      button("", () => viewport.zoom(1.25), { symbol: "plus", "aria-label": "Zoom in" }),
      button("Fit", () => viewport.frame(), { key: "F" }),
      h("p.key-hints", {}, h("span", {}, kbd("Wheel"), "zoom"), h("span", {}, kbd("Space"), "pan")),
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
    const boxes = this.#boxes;
    const [x, y] = this.#viewport.centre;
    const corners = this.#viewport.toImage([x - 50, y - 50, x + 50, y + 50]);
    boxes.work.commit(boxes.withDrawn(boxes.items, corners));
    boxes.select(boxes.items.length - 1);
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
    const { items, selected, className } = this.#boxes;
    const { original } = this.#setup;
    const onScreen = (element, box) => place(element, this.#viewport.toScreen(box));
    const outline = ({ class_name: name, box }, index) => {
      const handles = index === selected && HANDLES.map((edges) => h(`i.handle.${edges}`));
      const element = h("div.box", {}, h("span.tag", {}, name), handles);
      element.classList.toggle("selected", index === selected);
      return onScreen(this.#coloured(element, name), box);
    };
    fill(
      this.#layer,
      this.#accepted.map((box) => onScreen(h("div.accepted"), box)),
      original && onScreen(h("div.original"), original),
      items.map(outline),
    );
    this.#zoomLevel.textContent = `${Math.round(this.#viewport.scale * 100)}%`;
    this.#deleteButton.disabled = selected === null;

    // Rebuilding buttons at every move of the pointer would drop the keyboard's focus.
    const actions = this.#setup.actions(items);
    const state = JSON.stringify([
      [this.#app.project.classNames, className, this.#viewport.isLoaded],
      [items.map((item) => item.class_name), actions.map(({ label }) => label)],
    ]);
    if (state === this.#renderedControls) return;
    this.#renderedControls = state;
    fill(this.#classList, this.#app.project.classNames.map(this.#classRow, this));
    fill(this.#actions, actions.map(this.#actionButton, this));
  }

  #classRow(name, position) {
    const total = this.#boxes.items.filter((item) => item.class_name === name).length;
    const isOptional = this.#setup.wantedClasses?.includes(name) === false;
    const row = h(
      "button.class-row",
      {
        role: "radio",
        "aria-checked": String(name === this.#boxes.className),
        onmousedown: keepFocus,
        onclick: () => this.#boxes.chooseClass(name),
      },
      h("i.swatch"),
      h("span.name", {}, name, isOptional && h("small", {}, " optional")),
      total > 0 && !this.#boxes.isSingle && h("b", {}, String(total)),
      DIGITS[position] && kbd(DIGITS[position]),
    );
    return this.#coloured(row, name);
  }

  #actionButton(action, position, { length }) {
    // Looked up on the click, because the boxes may have moved since the button was made.
    const run = () => this.#run(this.#setup.actions(this.#boxes.items)[position]);
    return button(action.label, run, {
      look: position === length - 1 ? "primary" : undefined,
      key: action.key,
      disabled: !this.#isAllowed(action),
    });
  }

  #coloured(element, className) {
    const position = Math.max(this.#app.project.classNames.indexOf(className), 0);
    element.style.setProperty("--class-colour", CLASS_COLOURS[position % CLASS_COLOURS.length]);
    return element;
  }
}

function surroundings([x1, y1, x2, y2]) {
  const [across, down] = [(x2 - x1) * 0.4 + 8, (y2 - y1) * 0.4 + 8];
  return [x1 - across, y1 - down, x2 + across, y2 + down];
}

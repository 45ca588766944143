// What the mouse does on the stage: draw, select, move, resize, pan and zoom.
//
// Only the selected box can be grabbed, and drawing selects nothing. So a drag that starts inside
// another box draws, as it must where objects overlap.

import { contains, edgesNear, moved, resized, smallestAround } from "./geometry.js";

const GRAB_PIXELS = 8;
const CLICK_PIXELS = 4;

export class Pointer {
  #viewport;
  #boxes;
  #hints;
  #onDrawn;
  #isSpaceHeld = false;
  /** `{ start, update(at), finish(at) }` while a button is down. */
  #gesture = null;

  constructor(viewport, boxes, { hints, onDrawn }) {
    this.#hints = hints;
    this.#onDrawn = onDrawn;
    this.#viewport = viewport;
    this.#boxes = boxes;
  }

  get isBusy() {
    return this.#gesture !== null;
  }

  mount(signal) {
    const stage = this.#viewport.element;
    stage.addEventListener("pointerdown", (event) => this.#press(event));
    stage.addEventListener("pointermove", (event) => this.#move(event));
    stage.addEventListener("pointerup", (event) => this.#release(event));
    stage.addEventListener("pointercancel", () => this.cancel());
    stage.addEventListener("contextmenu", (event) => event.preventDefault());
    stage.addEventListener("wheel", (event) => this.#zoom(event), { passive: false });
    addEventListener("keyup", ({ key }) => key === " " && this.holdSpace(false), { signal });
    addEventListener("blur", () => this.holdSpace(false), { signal });
  }

  holdSpace(isHeld) {
    this.#isSpaceHeld = isHeld;
    this.#viewport.element.dataset.grip = isHeld ? "pan" : "draw";
  }

  cancel() {
    this.#gesture = null;
    this.#boxes.work.cancel();
  }

  /** "pan", "draw", "move", or the edges to resize. */
  #gripAt(at, { shiftKey }) {
    if (this.#isSpaceHeld) return "pan";
    const box = this.#boxes.selectedItem?.box;
    if (!box || shiftKey) return "draw";
    const point = this.#viewport.toImage(at);
    const edges = edgesNear(box, point, GRAB_PIXELS / this.#viewport.scale);
    // A loose box surrounds its object, so redrawing it starts inside.
    return edges || (contains(box, point) && !this.#boxes.isSingle ? "move" : "draw");
  }

  #press(event) {
    if (this.#gesture) return;
    event.preventDefault();
    document.activeElement.blur();
    this.#viewport.element.setPointerCapture(event.pointerId);
    const at = this.#viewport.locate(event);
    const grip = event.button === 0 ? this.#gripAt(at, event) : "pan";
    const gesture =
      grip === "pan" ? this.#pan(at) : grip === "draw" ? this.#draw(at) : this.#adjust(at, grip);
    this.#gesture = { start: at, isDrag: false, canSelect: grip !== "pan", ...gesture };
  }

  #move(event) {
    const stage = this.#viewport.element;
    const at = this.#viewport.locate(event);
    stage.style.setProperty("--pointer-x", `${at[0]}px`);
    stage.style.setProperty("--pointer-y", `${at[1]}px`);
    const gesture = this.#gesture;
    if (!gesture) {
      stage.dataset.grip = this.#gripAt(at, event);
      return;
    }
    gesture.isDrag ||= Math.hypot(...difference(at, gesture.start)) >= CLICK_PIXELS;
    if (gesture.isDrag) gesture.update(at);
  }

  #release(event) {
    const gesture = this.#gesture;
    this.#gesture = null;
    if (gesture?.isDrag) gesture.finish();
    else if (gesture?.canSelect) this.#pick(this.#viewport.toImage(this.#viewport.locate(event)));
  }

  /** A real box wins over a hint, so that selecting one never adds another. */
  #pick(point) {
    const margin = CLICK_PIXELS / this.#viewport.scale;
    const among = (items) => smallestAround(items.map(boxOf), point, margin);
    const [index, hints] = [among(this.#boxes.items), this.#hints.open];
    if (index === null && among(hints) !== null) this.#hints.accept(hints[among(hints)]);
    else this.#boxes.select(index);
  }

  #zoom(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    // A pinch on a trackpad arrives as small steps with Ctrl held.
    const factor = Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002));
    this.#viewport.zoom(factor, this.#viewport.locate(event));
  }

  #pan(start) {
    let last = start;
    const update = (at) => {
      this.#viewport.pan(difference(at, last));
      last = at;
    };
    return { update, finish() {} };
  }

  #draw(start) {
    const [boxes, viewport] = [this.#boxes, this.#viewport];
    const [before, corner] = [boxes.items, viewport.toImage(start)];
    return {
      update(at) {
        boxes.select(null);
        boxes.work.preview(boxes.withDrawn(before, [...corner, ...viewport.toImage(at)]));
      },
      finish: () => {
        // A sliver is a slip of the hand, or a drag beside the image.
        const [x1, y1, x2, y2] = boxes.items.at(-1).box;
        const shortSide = Math.min(x2 - x1, y2 - y1);
        if (shortSide <= 1 || shortSide * viewport.scale < CLICK_PIXELS) return boxes.work.cancel();
        boxes.work.commit();
        this.#onDrawn();
      },
    };
  }

  #adjust(start, grip) {
    const [boxes, viewport] = [this.#boxes, this.#viewport];
    const [before, from] = [boxes.selectedItem.box, viewport.toImage(start)];
    return {
      update(at) {
        const distance = difference(viewport.toImage(at), from);
        const box =
          grip === "move"
            ? moved(before, distance, boxes.image)
            : resized(before, grip, distance, boxes.image);
        boxes.work.preview(boxes.withSelected({ box }));
      },
      finish: () => boxes.work.commit(),
    };
  }
}

function boxOf({ box }) {
  return box;
}

function difference([x, y], [fromX, fromY]) {
  return [x - fromX, y - fromY];
}

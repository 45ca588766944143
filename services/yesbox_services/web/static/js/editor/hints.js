// The model's doubtful guesses in an image that is being swept. One that a box covers is gone.

import { iou } from "./geometry.js";

const SAME_OBJECT_IOU = 0.5;

export class Hints {
  #boxes;
  #left;

  constructor(boxes, hints = []) {
    this.#boxes = boxes;
    this.#left = hints;
  }

  /** Likeliest first. */
  get open() {
    const isBoxed = ({ box }) =>
      this.#boxes.items.some((item) => iou(item.box, box) >= SAME_OBJECT_IOU);
    return this.#left.filter((hint) => !isBoxed(hint));
  }

  /** Makes it a box, selected so that it can be adjusted at once. */
  accept(hint = this.open[0]) {
    if (hint) this.#boxes.add(hint.box, hint.class_name);
  }

  dismiss(hint = this.open[0]) {
    this.#left = this.#left.filter((other) => other !== hint);
    this.#boxes.select(null);
  }
}

// Has the model's refiner tighten a rough box.

import { post } from "../api.js";
import { dismiss, notify } from "../notices.js";
import { tidied } from "./geometry.js";

export class Snapper {
  #storage;
  #boxes;
  #isBusy;
  #lifetime;

  /** `isBusy()` says whether a box is being dragged, which a late reply must not disturb. */
  constructor(storage, boxes, isBusy) {
    this.#storage = storage;
    this.#boxes = boxes;
    this.#isBusy = isBusy;
  }

  mount(signal) {
    this.#lifetime = signal;
    signal.addEventListener("abort", () => dismiss("snap"));
  }

  get isAutomatic() {
    return this.#storage.get("snap", false);
  }

  set isAutomatic(value) {
    this.#storage.set("snap", value);
  }

  /** The selected box, or else the newest, since drawing selects nothing. */
  get target() {
    const newest = this.#boxes.items.at(-1);
    return this.#boxes.selectedItem ?? (newest?.id ? undefined : newest);
  }

  /** It is a step of its own, so undo brings the rough box back. */
  async snap() {
    const [boxes, rough] = [this.#boxes, this.target];
    if (!rough) return;
    try {
      const { box } = await post(`images/${boxes.image.id}/snap`, { box: rough.box });
      const index = boxes.items.indexOf(rough);
      if (index < 0 || this.#isBusy() || this.#lifetime.aborted) return;
      boxes.work.commit(boxes.items.with(index, { ...rough, box: tidied(box, boxes.image) }));
      dismiss("snap");
    } catch (error) {
      if (!this.#lifetime.aborted) notify("snap", `The box was not snapped: ${error.message}`);
    }
  }
}

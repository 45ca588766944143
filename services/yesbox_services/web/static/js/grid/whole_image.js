// The whole image behind the crop under the cursor. It is not modal: the grid's keys still work.

import { loadPicture, pictureUrl } from "../api.js";
import { button, fill, h, icon, place } from "../dom.js";
import { asPercentOf } from "./layout.js";

const PICTURE_SIDE = 1600;

export class WholeImage {
  element = h("div.whole-image", { hidden: true, onclick: () => this.toggle(false) });
  #frame = h("div.frame");
  #mark = h("span.chip");
  #position = h("span");
  #crop;
  #onToggle;

  constructor({ onToggle, onEdit }) {
    this.#onToggle = onToggle;
    fill(
      this.element,
      h("div.well", {}, this.#frame),
      h(
        "footer",
        {},
        this.#mark,
        this.#position,
        button("Edit this image", onEdit, { symbol: "edit", key: "E" }),
        button("Close", () => this.toggle(false), { key: "W" }),
      ),
    );
  }

  toggle(isOpen = this.element.hidden) {
    this.element.hidden = !isOpen;
    this.#onToggle();
  }

  get isOpen() {
    return !this.element.hidden;
  }

  show(crops, index, mark, words) {
    if (!this.isOpen) return;
    fill(this.#mark, icon(mark.verdict), words).dataset.verdict = mark.verdict;
    this.#position.textContent = `${index + 1} of ${crops.length}. The keys still work.`;
    if (crops[index] === this.#crop) return;
    this.#crop = crops[index];
    const { box, image } = this.#crop;
    const { id, width, height } = image;
    this.#frame.style.setProperty("--aspect", width / height);
    fill(
      this.#frame,
      loadPicture(h("img", { alt: "The whole image" }), pictureUrl(id, PICTURE_SIDE)),
      box && place(h("div.proposal"), asPercentOf([0, 0, width, height], box), "%"),
    );
  }
}

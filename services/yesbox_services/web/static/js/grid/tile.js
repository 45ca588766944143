// One crop or image: its picture, its box, and a caption that spells out its mark.

import { loadPicture, pictureUrl } from "../api.js";
import { fill, h, icon, keepFocus, place } from "../dom.js";
import { asPercentOf, boxOf, regionAround } from "./layout.js";

const PICTURE_SIDE = devicePixelRatio > 1.25 ? 512 : 320;

export class Tile {
  /** "loading", "shown" or "failed". */
  pictureState = "loading";
  #caption = h("span.caption-text");
  #shown;
  #position;
  #region;

  /**
   * An item has an `id` and an `image`, and may have a `box`, a `title` and two `notes`.
   * A tool is `{ symbol, title, run(index) }`.
   */
  constructor(item, index, aspect, { tools, onPictureChange }) {
    const becomes = (state) => () => {
      this.element.dataset.picture = this.pictureState = state;
      onPictureChange();
    };
    this.#position = index + 1;
    this.#region = item.box ? regionAround(item.box, aspect) : boxOf(item);
    // Decoded in step, so that a page never shows for a frame without its pictures.
    const picture = loadPicture(
      h("img", { alt: "", decoding: "sync", onload: becomes("shown"), onerror: becomes("failed") }),
      pictureUrl(item.image.id, PICTURE_SIDE, item.box && this.#region),
    );
    // A picture that the browser has kept is there at once, and its event comes a frame late.
    if (picture.naturalWidth > 0) this.pictureState = "shown";
    const tool = ({ symbol, title, run }) =>
      h(
        "button.tool",
        { title, tabindex: -1, onmousedown: keepFocus, onclick: () => run(index) },
        icon(symbol),
      );
    this.element = h(
      "div.tile",
      { role: "option", id: `tile-${item.id}`, "data-index": index, title: item.title },
      h(
        "div.picture",
        {},
        picture,
        item.box && this.#outline("div.proposal", item.box),
        item.notes?.filter(Boolean).map((text) => h("span.note", {}, text)),
      ),
      h("div.caption", {}, this.#caption, tools.map(tool)),
    );
    this.element.dataset.picture = this.pictureState;
  }

  showAccepted(boxes) {
    const outlines = boxes.map((box) => this.#outline("div.accepted", box));
    this.element.querySelector(".picture").append(...outlines);
  }

  /** `continues` says that it is the same object as the crop before, with the same mark. */
  show(mark, words, { hasCursor, continues }) {
    this.element.classList.toggle("cursor", hasCursor);
    const state = [mark.verdict, words, continues].join();
    if (state === this.#shown) return;
    this.#shown = state;
    this.element.dataset.verdict = mark.verdict;
    this.element.ariaSelected = mark.verdict === "yes";
    this.element.ariaLabel = `${this.#position}: ${words}`;
    const [symbol, text] = continues ? ["link", "same"] : [mark.verdict, words];
    fill(this.#caption, icon(symbol), h("span", {}, text));
  }

  #outline(selector, box) {
    return place(h(selector), asPercentOf(this.#region, box), "%");
  }
}

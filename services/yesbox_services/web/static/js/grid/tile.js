// One crop: its picture, its box, and a caption that spells out its mark.

import { loadPicture, pictureUrl } from "../api.js";
import { fill, h, icon, keepFocus, place } from "../dom.js";
import { asPercentOf, regionAround, tileAspect } from "./layout.js";
import { describe } from "./marks.js";

const PICTURE_SIDE = devicePixelRatio > 1.25 ? 512 : 320;

function cropUrl(crop, aspect) {
  return pictureUrl(crop.image.id, PICTURE_SIDE, regionAround(crop.box, aspect));
}

export function prefetchCrops(page) {
  const aspect = tileAspect(page.crops);
  return page.crops.map((crop) => h("img", { fetchpriority: "low", src: cropUrl(crop, aspect) }));
}

export class Tile {
  /** "loading", "shown" or "failed". */
  pictureState = "loading";
  #caption = h("span.caption-text");
  #mark;
  #position;
  #region;

  /** `actions` has `yesUpTo(index)`, `openMenu(index)` and `pictureChanged()`. */
  constructor(crop, index, aspect, actions) {
    const becomes = (state) => () => {
      this.element.dataset.picture = this.pictureState = state;
      actions.pictureChanged();
    };
    const picture = h("img", { alt: "", onload: becomes("shown"), onerror: becomes("failed") });
    loadPicture(picture, cropUrl(crop, aspect));
    // A prefetched picture is there at once, and waiting for its event would blank a frame.
    if (picture.naturalWidth > 0) this.pictureState = "shown";
    this.#region = regionAround(crop.box, aspect);
    const box = asPercentOf(this.#region, crop.box);
    const tool = (symbol, title, action) =>
      h(
        "button.tool",
        { title, tabindex: -1, onmousedown: keepFocus, onclick: () => action(index) },
        icon(symbol),
      );
    this.#position = index + 1;
    this.element = h(
      "div.tile",
      { role: "option", id: `crop-${index}`, "data-index": index },
      h("div.picture", {}, picture, place(h("div.proposal"), box, "%")),
      h(
        "div.caption",
        {},
        this.#caption,
        tool("upTo", "Yes up to here (U)", actions.yesUpTo),
        tool("more", "More answers (M)", actions.openMenu),
      ),
    );
    this.element.dataset.picture = this.pictureState;
  }

  showAccepted(boxes) {
    const outline = (box) => place(h("div.accepted"), asPercentOf(this.#region, box), "%");
    this.element.querySelector(".picture").append(...boxes.map(outline));
  }

  show(mark, hasCursor) {
    this.element.classList.toggle("cursor", hasCursor);
    if (mark === this.#mark) return;
    this.#mark = mark;
    this.element.dataset.verdict = mark.verdict;
    this.element.ariaSelected = mark.verdict === "yes";
    this.element.ariaLabel = `Crop ${this.#position}: ${describe(mark)}`;
    fill(this.#caption, icon(mark.verdict), h("span", {}, describe(mark)));
  }
}

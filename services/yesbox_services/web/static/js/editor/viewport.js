// Shows an image with zoom and pan, and converts between its pixels and the screen's.

import { loadPicture, pictureUrl } from "../api.js";
import { clamp, h, place } from "../dom.js";

const PICTURE_SIDE = 2048;
const MARGIN = 24;
const MAX_SCALE = 40;
const DETAIL_DELAY_MS = 200;

export function wholePictureUrl(image) {
  return pictureUrl(image.id, PICTURE_SIDE);
}

/** Fires "change" when the view moves or the picture arrives. */
export class Viewport extends EventTarget {
  element = h("div.stage");
  /** Screen pixels for each of the image's. */
  scale = 1;
  isLoaded = false;
  #image;
  #picture;
  #offset = [0, 0];
  /** The region to keep in view when the window changes size; null once zoomed or panned. */
  #framed;
  /** A sharper picture of the part in view, for images larger than the one first sent. */
  #detail = null;
  #detailTimer;

  constructor(image, region) {
    super();
    this.#image = image;
    this.#framed = region ?? this.#whole;
    const onload = () => {
      this.isLoaded = true;
      this.#changed();
    };
    this.#picture = loadPicture(h("img", { alt: "", onload }), wholePictureUrl(image));
    this.element.append(this.#picture);
  }

  mount(signal) {
    const resizing = new ResizeObserver(() => this.#framed && this.frame(this.#framed));
    resizing.observe(this.element);
    signal.addEventListener("abort", () => {
      resizing.disconnect();
      clearTimeout(this.#detailTimer);
    });
    this.frame(this.#framed);
  }

  get #whole() {
    return [0, 0, this.#image.width, this.#image.height];
  }

  get #size() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  get centre() {
    return this.#size.map((side) => side / 2);
  }

  /** Where a pointer event lies on the stage. */
  locate({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  /** Each takes a point or a box. */
  toImage(coordinates) {
    return coordinates.map((value, index) => (value - this.#offset[index % 2]) / this.scale);
  }

  toScreen(coordinates) {
    return coordinates.map((value, index) => value * this.scale + this.#offset[index % 2]);
  }

  frame(region = this.#whole) {
    const [x1, y1, x2, y2] = region;
    const [x, y] = this.centre;
    this.scale = Math.min(this.#scaleToFit(region), MAX_SCALE);
    this.#offset = [x - (this.scale * (x1 + x2)) / 2, y - (this.scale * (y1 + y2)) / 2];
    this.#framed = region;
    this.#changed();
  }

  /** The spot under `pivot` stays where it is. */
  zoom(factor, pivot = this.centre) {
    const spot = this.toImage(pivot);
    this.scale = clamp(this.scale * factor, this.#scaleToFit(this.#whole) / 2, MAX_SCALE);
    this.#offset = pivot.map((value, axis) => value - spot[axis] * this.scale);
    this.pan([0, 0]);
  }

  pan(distance) {
    const extent = [this.#image.width * this.scale, this.#image.height * this.scale];
    // Some of the image always stays in view, so that it cannot be lost.
    this.#offset = this.#offset.map((value, axis) =>
      clamp(value + distance[axis], 2 * MARGIN - extent[axis], this.#size[axis] - 2 * MARGIN),
    );
    this.#framed = null;
    this.#changed();
  }

  #scaleToFit([x1, y1, x2, y2]) {
    const [width, height] = this.#size.map((side) => Math.max(side - 2 * MARGIN, 1));
    return Math.min(width / (x2 - x1), height / (y2 - y1));
  }

  #changed() {
    place(this.#picture, this.toScreen(this.#whole));
    if (this.#detail) place(this.#detail.picture, this.toScreen(this.#detail.region));
    clearTimeout(this.#detailTimer);
    this.#detailTimer = setTimeout(() => this.#fetchDetail(), DETAIL_DELAY_MS);
    this.dispatchEvent(new Event("change"));
  }

  #fetchDetail() {
    const whole = this.#whole;
    const sentScale = PICTURE_SIDE / Math.max(...whole);
    const wantedScale = Math.min(this.scale * devicePixelRatio, 1);
    if (wantedScale <= sentScale) return;
    const region = this.toImage([0, 0, ...this.#size]).map((value, index) =>
      clamp(Math.round(value), 0, whole[2 + (index % 2)]),
    );
    const longSide = Math.max(region[2] - region[0], region[3] - region[1]) * wantedScale;
    const src = pictureUrl(this.#image.id, clamp(longSide, 16, PICTURE_SIDE), region);
    const onload = () => {
      this.#detail?.picture.remove();
      this.#detail = { picture, region };
      this.#picture.after(place(picture, this.toScreen(region)));
    };
    const picture = h("img", { alt: "", src, onload });
  }
}

// One camera: its latest frame with that frame's boxes, and its health in words.

import { get, sleep } from "../api.js";
import { button, chip, duration, fill, h, icon, number, percent, place } from "../dom.js";
import { coloured } from "../editor/side.js";
import { asPercentOf } from "../grid/layout.js";

const FRAME_MS = { live: 500, otherwise: 3000 };
const LAG_WORTH_SAYING_SECONDS = 2;
const ROOM_FOR_A_TAG_PERCENT = 8;
const STATES = {
  live: ["yes", "Live", "yes"],
  connecting: ["skip", "Connecting", "clock"],
  down: ["no", "Down", "warning"],
  ended: ["skip", "Ended", "skip"],
};

export class CameraCard {
  #project;
  #name;
  #state;
  #status = h("span");
  #address = h("span.hint.address");
  #canvas = h("canvas", { role: "img" });
  #frame = h("div.frame", { hidden: true });
  #placeholder = h("p.hint", {}, "No picture yet");
  #age = h("span.note");
  #health = h("div.health");
  #shownFrame;

  constructor(project, name, onRemove, signal) {
    this.#project = project;
    this.#name = name;
    const label = { look: "quiet", symbol: "trash", "aria-label": `Remove ${name}` };
    const remove = onRemove && button("", onRemove, label);
    this.element = h(
      "section.card.camera",
      {},
      h("header", {}, h("h2", {}, name), this.#status, this.#address, remove),
      h("div.well", {}, this.#frame, this.#placeholder, this.#age),
      this.#health,
    );
    this.#watch(signal);
  }

  update(camera) {
    this.#state = camera.state;
    this.element.dataset.state = camera.state;
    fill(this.#status, chip(...STATES[camera.state]));
    this.#address.textContent = this.#address.title = camera.address || "pushed by a script";
    const fact = (value, caption) => h("span", {}, h("b", {}, value), ` ${caption}`);
    const remark = (symbol, text) => h("p.problem", {}, icon(symbol), text);
    const { cause, lag_seconds: lag, frames_seen: seen } = camera;
    fill(
      this.#health,
      cause !== "" && remark("warning", cause),
      lag >= LAG_WORTH_SAYING_SECONDS && remark("clock", `It is read ${duration(lag)} behind.`),
      camera.changed && remark("note", "Its scene has changed, so it gets more of the review."),
      h(
        "p.facts",
        {},
        fact(camera.fps.toFixed(1), "fps"),
        camera.width > 0 && fact(`${camera.width}×${camera.height}`, ""),
        fact(number(seen), "seen"),
        fact(number(camera.frames_still), "still"),
        fact(number(camera.frames_dropped), "dropped"),
        fact(number(camera.frames_kept), "kept"),
      ),
    );
  }

  async #watch(signal) {
    // The card is put on the page straight after it is made.
    await sleep(0);
    while (!signal.aborted && this.element.parentElement) {
      // The list of cameras says why there is no picture.
      if (this.#isInSight()) await this.#showLatest().catch(() => {});
      await sleep(FRAME_MS[this.#state] ?? FRAME_MS.otherwise);
    }
  }

  #isInSight() {
    const { top, bottom } = this.element.getBoundingClientRect();
    return !document.hidden && bottom > 0 && top < innerHeight;
  }

  async #showLatest() {
    const view = await get("cameras/view", { name: this.#name });
    const time = new Date(view.time).toLocaleTimeString();
    this.#age.textContent = this.#state === "live" ? time : `Last picture, from ${time}`;
    if (view.time === this.#shownFrame) return;
    const bytes = Uint8Array.from(atob(view.jpeg), (character) => character.charCodeAt(0));
    const picture = await createImageBitmap(new Blob([bytes]));
    Object.assign(this.#canvas, { width: picture.width, height: picture.height });
    this.#canvas.getContext("bitmaprenderer").transferFromImageBitmap(picture);
    this.#canvas.ariaLabel = `${this.#name}, with ${view.detections.length} detected`;
    const outline = ({ class_name: name, box, score }) => {
      const element = h("div.box", {}, h("span.tag", {}, `${name} ${percent(score)}`));
      const corners = asPercentOf([0, 0, view.width, view.height], box);
      element.classList.toggle("at-top", corners[1] < ROOM_FOR_A_TAG_PERCENT);
      return place(coloured(element, name, this.#project), corners, "%");
    };
    this.#frame.style.setProperty("--aspect", view.width / view.height);
    fill(this.#frame, this.#canvas, view.detections.map(outline)).hidden = false;
    this.#placeholder.hidden = true;
    this.#shownFrame = view.time;
  }
}

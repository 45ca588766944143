// The cursor, and the ways of marking crops with the mouse and the keyboard.

import { clamp } from "../dom.js";
import { toggled, withRange, withYesUpTo } from "./marks.js";

/** Fires "change" when the cursor moves. Pointing at a crop moves it, so keys act on that crop. */
export class Selection extends EventTarget {
  cursor = 0;
  columns = 1;
  #work;
  #followsMouse = false;
  /** The last crop marked and its mark, which a range spreads from. */
  #anchor = null;
  /** The marks as they were when the drag began, so that dragging back shrinks the range. */
  #beforeDrag = null;

  constructor(work) {
    super();
    this.#work = work;
  }

  moveTo(index) {
    this.cursor = clamp(index, 0, this.#work.value.length - 1);
    this.dispatchEvent(new Event("change"));
  }

  step([across, down]) {
    this.#followsMouse = false;
    this.moveTo(this.cursor + across + down * this.columns);
  }

  /** Carries the current crop's mark along with the cursor. */
  spread(direction) {
    const from = this.cursor;
    this.step(direction);
    this.#work.commit(withRange(this.#work.value, from, this.cursor, this.#work.value[from]));
  }

  mark(mark) {
    this.#anchor = { index: this.cursor, mark };
    this.#work.commit(this.#work.value.with(this.cursor, mark));
  }

  /** From the keyboard the cursor moves on, so that a page can be typed through. */
  markAndAdvance(mark) {
    this.mark(mark);
    if (!this.#followsMouse) this.moveTo(this.cursor + 1);
  }

  toggle() {
    this.mark(toggled(this.#work.value[this.cursor]));
  }

  yesUpTo(index) {
    this.#work.commit(withYesUpTo(this.#work.value, index));
  }

  watchPointer(grid, signal) {
    const indexAt = (event) => event.target.closest(".tile")?.dataset.index;
    grid.addEventListener("pointerdown", (event) => {
      const isPlainPress = event.button === 0 && !event.ctrlKey && !event.target.closest("button");
      if (isPlainPress && indexAt(event)) this.#press(Number(indexAt(event)), event.shiftKey);
    });
    grid.addEventListener("pointermove", (event) => {
      if (!indexAt(event)) return;
      this.#followsMouse = true;
      if (Number(indexAt(event)) === this.cursor) return;
      this.moveTo(Number(indexAt(event)));
      if (this.#beforeDrag) this.#previewRange();
    });
    addEventListener("pointerup", () => this.#endDrag(() => this.#work.commit()), { signal });
    // A touch that turns into a scroll marks nothing.
    addEventListener("pointercancel", () => this.#endDrag(() => this.#work.cancel()), { signal });
  }

  #press(index, extendsRange) {
    this.#followsMouse = true;
    this.moveTo(index);
    if (!extendsRange || !this.#anchor) {
      this.#anchor = { index, mark: toggled(this.#work.value[index]) };
    }
    this.#beforeDrag = this.#work.value;
    this.#previewRange();
  }

  #previewRange() {
    const { index, mark } = this.#anchor;
    this.#work.preview(withRange(this.#beforeDrag, index, this.cursor, mark));
  }

  #endDrag(finish) {
    if (this.#beforeDrag) finish();
    this.#beforeDrag = null;
  }
}

// The cursor, and the ways of marking crops with the mouse and the keyboard.

import { clamp } from "../dom.js";
import { LOOSE, toggled, withRange, withYesUpTo } from "./marks.js";

/**
 * Fires "change" when the cursor moves. Pointing at a crop moves it, so keys act on that crop.
 * An answer goes to the crop's whole tile, which for a track is several crops.
 */
export class Selection extends EventTarget {
  cursor = 0;
  /** The `[row, column]` of each crop. */
  cells = [];
  #work;
  #spans;
  #followsMouse = false;
  /** The last crop marked and its mark, which a range spreads from. */
  #anchor = null;
  /** The marks as they were when the drag began, so that dragging back shrinks the range. */
  #beforeDrag = null;

  constructor(work, spans) {
    super();
    this.#work = work;
    this.#spans = spans;
  }

  moveTo(index) {
    this.cursor = clamp(index, 0, this.#work.value.length - 1);
    this.dispatchEvent(new Event("change"));
  }

  step([across, down]) {
    this.#followsMouse = false;
    const [row, column] = this.cells[this.cursor];
    const beyond = this.cells.findLastIndex(([r, c]) => r === row + down && c <= column);
    this.moveTo(down === 0 || beyond < 0 ? this.cursor + across : beyond);
  }

  /** Carries the current crop's mark along with the cursor. */
  spread(direction) {
    const from = this.cursor;
    this.step(direction);
    const marks = this.#work.value;
    this.#work.commit(withRange(marks, this.#tilesFrom(from), marks[from]));
  }

  mark(mark) {
    this.#anchor = { index: this.cursor, mark };
    // Looseness is a matter of one box, and each costs a correction.
    if (mark === LOOSE) this.markApart(mark);
    else this.#work.commit(withRange(this.#work.value, this.#tilesFrom(this.cursor), mark));
  }

  markApart(mark = toggled(this.#work.value[this.cursor])) {
    this.#work.commit(this.#work.value.with(this.cursor, mark));
  }

  /** From the keyboard the cursor moves on, so that a page can be typed through. */
  markAndAdvance(mark) {
    this.mark(mark);
    if (!this.#followsMouse) this.moveTo(this.#spanOf(this.cursor)[1] + 1);
  }

  toggle() {
    this.mark(toggled(this.#work.value[this.cursor]));
  }

  yesUpTo(index) {
    this.#work.commit(withYesUpTo(this.#work.value, this.#spanOf(index)[1]));
  }

  watchPointer(grid, signal) {
    const indexAt = (event) => event.target.closest("[data-index]")?.dataset.index;
    grid.addEventListener("pointerdown", (event) => {
      const isPlainPress = event.button === 0 && !event.ctrlKey && !event.target.closest("button");
      if (isPlainPress && indexAt(event)) this.#press(Number(indexAt(event)), event);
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

  #spanOf(index) {
    return this.#spans.find(([, last]) => index <= last);
  }

  /** The span from that crop's tile to the cursor's, whichever comes first. */
  #tilesFrom(index) {
    const ends = [...this.#spanOf(index), ...this.#spanOf(this.cursor)];
    return [Math.min(...ends), Math.max(...ends)];
  }

  #press(index, { shiftKey: extendsRange, altKey: isApart }) {
    this.#followsMouse = true;
    this.moveTo(index);
    if (isApart) return this.markApart();
    if (!extendsRange || !this.#anchor) {
      this.#anchor = { index, mark: toggled(this.#work.value[index]) };
    }
    this.#beforeDrag = this.#work.value;
    this.#previewRange();
  }

  #previewRange() {
    const { index, mark } = this.#anchor;
    this.#work.preview(withRange(this.#beforeDrag, this.#tilesFrom(index), mark));
  }

  #endDrag(finish) {
    if (this.#beforeDrag) finish();
    this.#beforeDrag = null;
  }
}

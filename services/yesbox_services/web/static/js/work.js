// The reviewer's unsubmitted work on one task: a value that is replaced, never changed in place.

/** Fires "change" at every step of a gesture, and calls `save` once the gesture is over. */
export class Work extends EventTarget {
  value;
  #committed;
  #earlier = [];
  #save;

  constructor(value, save) {
    super();
    this.value = this.#committed = value;
    this.#save = save;
  }

  /** Shows a value without making it a step that can be undone. */
  preview(value) {
    this.value = value;
    this.dispatchEvent(new Event("change"));
  }

  commit(value = this.value) {
    if (JSON.stringify(value) !== JSON.stringify(this.#committed)) {
      this.#earlier.push(this.#committed);
      this.#save(value);
    }
    this.#committed = value;
    this.preview(value);
  }

  cancel() {
    this.preview(this.#committed);
  }

  /** Returns whether there was a step to undo. */
  undo() {
    if (this.#earlier.length === 0) return false;
    this.#committed = this.#earlier.pop();
    this.#save(this.#committed);
    this.cancel();
    return true;
  }
}

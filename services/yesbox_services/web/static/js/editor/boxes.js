// The boxes being edited, which of them is selected, and the class that the next one gets.
//
// An item is `{ class_name, box }`, with the `id` of the label that it came from, if any.

import { tidied } from "./geometry.js";

/** Fires "change". With `isSingle` there is always exactly one box, and drawing replaces it. */
export class Boxes extends EventTarget {
  #selected = null;
  #className;

  constructor(work, image, { className, isSingle }) {
    super();
    this.work = work;
    this.image = image;
    this.isSingle = isSingle;
    this.#className = className;
    work.addEventListener("change", () => this.dispatchEvent(new Event("change")));
  }

  get items() {
    return this.work.value;
  }

  /** An index, or null. An undo can take the selected box away. */
  get selected() {
    if (this.isSingle) return 0;
    return this.items[this.#selected] ? this.#selected : null;
  }

  get selectedItem() {
    return this.items[this.selected];
  }

  get className() {
    return this.selectedItem?.class_name ?? this.#className;
  }

  select(index) {
    this.#selected = index;
    this.dispatchEvent(new Event("change"));
  }

  cycle(step) {
    const total = this.items.length;
    const from = this.selected ?? (step > 0 ? -1 : 0);
    if (total > 0) this.select((from + step + total) % total);
  }

  /** Relabels the selected box, and sets the class of those drawn next. */
  chooseClass(name) {
    this.#className = name;
    this.work.commit(this.selectedItem ? this.withSelected({ class_name: name }) : this.items);
  }

  /** Adds a box and selects it. */
  add(corners, className) {
    this.work.commit(this.withDrawn(this.items, corners, className));
    this.select(this.items.length - 1);
  }

  removeSelected() {
    if (this.isSingle || !this.selectedItem) return;
    const others = this.items.toSpliced(this.selected, 1);
    this.#selected = null;
    this.work.commit(others);
  }

  withSelected(changes) {
    return this.items.with(this.selected, { ...this.selectedItem, ...changes });
  }

  /** `items` with one more box, or with the single box replaced. */
  withDrawn(items, corners, className = this.#className) {
    const box = tidied(corners, this.image);
    if (this.isSingle) return [{ ...items[0], box }];
    return [...items, { class_name: className, box }];
  }
}

/** What must be sent to turn `labels` into `items`. */
export function changesBetween(labels, items) {
  const shapeOf = ({ class_name, box }) => JSON.stringify([class_name, box]);
  const original = new Map(labels.map((label) => [label.id, shapeOf(label)]));
  return {
    boxes: items
      .filter((item) => original.get(item.id) !== shapeOf(item))
      .map(({ id, class_name, box, crowd, difficult }) => {
        return { class_name, box, crowd, difficult, replaces: original.has(id) ? id : "" };
      }),
    removed_label_ids: [...original.keys()].filter((id) => !items.some((item) => item.id === id)),
  };
}

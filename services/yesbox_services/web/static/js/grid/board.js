// Tiles to mark, which pages of crops, the dataset view and the tag grid share.
// Every tile shows what Enter will record for it.

import { openMenu } from "../dialogs.js";
import { button, chip, fill, h, kbd } from "../dom.js";
import { ARROWS, bind, DIGITS, SHIFTED_ARROWS } from "../keys.js";
import { dismiss, notify } from "../notices.js";
import { Work } from "../work.js";
import { markForClass, tally } from "./marks.js";
import { Selection } from "./selection.js";
import { Tiles } from "./tiles.js";
import { WholeImage } from "./whole_image.js";

/**
 * `setup` has:
 * - `name`, `items` (see `Tile`), their first `marks`, and `save(marksById)`;
 * - `heading`, and `hints` as `[key, text]`; perhaps `controls` for the footer and more `keys`;
 * - `answers` as `{ key, mark, label }`, `totals` with a word for each verdict, and `toggles`,
 *   which says what a click does; perhaps `forAll` as `{ label, keys, change(marks) }`;
 * - `describe(mark, item)`, and `settle(mark, item, isSeen)`, the mark that an item really gets;
 * - `submitLabel(marks)` and `submit(marks)`; perhaps `onMarks(marks)` and `mount(signal)`;
 * - unless it is a task, `hasChanges(marks)`;
 * - the switches `isTask`, `allowsRelabel` and `allowsUpTo`, and perhaps `editorHash(item)`.
 */
export class Board {
  #app;
  #setup;
  #work;
  #selection;
  #tiles;
  #isSubmitted = false;
  #tally = h("p.tally", { role: "status" });
  #submitButton = button("Record", () => this.#submit(), { look: "primary", key: "Enter" });
  #wholeImage = new WholeImage({ onToggle: () => this.#render(), onEdit: () => this.#edit() });

  constructor(app, setup) {
    this.#app = app;
    this.#setup = setup;
    this.#work = new Work(setup.marks, (marks) => setup.save(byId(setup.items, marks)));
    this.#tiles = new Tiles(setup.items, {
      toolsFor: (isInTrack) => this.#tools(isInTrack),
      onPictureChange: () => this.#render(),
    });
    this.#selection = new Selection(this.#work, this.#tiles.spans);
    this.#tiles.grid.ariaLabel = setup.name;
    this.element = h(
      "div.task",
      {},
      setup.heading,
      h("div.task-body", {}, this.#tiles.well, this.#wholeImage.element),
      this.#footer(),
    );
    this.#render();
  }

  get hasFailedPictures() {
    return this.#tiles.someAre("failed");
  }

  layOut() {
    this.#selection.cells = this.#tiles.fit();
  }

  mount(signal) {
    const { grid, well } = this.#tiles;
    const resizing = new ResizeObserver(() => this.layOut());
    resizing.observe(well);
    signal.addEventListener("abort", () => resizing.disconnect());
    this.#work.addEventListener("change", () => this.#render());
    this.#selection.addEventListener("change", () => this.#render());
    this.#selection.watchPointer(grid, signal);
    grid.addEventListener("contextmenu", (event) => {
      event.preventDefault();
      this.#openMenu(this.#selection.cursor, { x: event.clientX, y: event.clientY });
    });
    this.#warnOnLeaving(signal);
    this.#setup.mount?.(signal);
    this.layOut();
    grid.focus({ preventScroll: true });
  }

  /** Takes a list of boxes for each item. */
  showAccepted(boxes) {
    this.#tiles.crops.forEach((crop, index) => crop.showAccepted(boxes[index]));
  }

  get gestures() {
    return [
      { shown: ["Click"], does: this.#setup.toggles },
      { shown: ["Drag"], does: "The same for a run of tiles" },
      { shown: ["Shift", "Click"], does: "Repeat the last answer up to here" },
      this.#tiles.hasTracks && { shown: ["Alt", "Click"], does: "One crop of a track alone" },
      { shown: ["Right click"], does: "All answers" },
      { shown: ["Point"], does: "Keys act on the tile under the pointer" },
    ].filter(Boolean);
  }

  get keys() {
    const [setup, selection] = [this.#setup, this.#selection];
    const moving = (move) => (event) => {
      move.call(selection, ARROWS[event.key]);
      this.#tiles.crops[selection.cursor].element.scrollIntoView({ block: "nearest" });
    };
    const chooseClass = ({ key }) => {
      const name = this.#app.project.classNames[key - 1];
      if (name) selection.markAndAdvance(markForClass(name, this.#item.class_name));
    };
    const undo = () => this.#work.undo() || (setup.isTask && this.#app.review.undo());
    return [
      bind(["Enter"], setup.submitLabel(this.#marks), () => this.#submit()),
      bind(Object.keys(ARROWS), "Move", moving(selection.step), {
        shown: ["Arrows"],
        repeats: true,
      }),
      bind(SHIFTED_ARROWS, "Carry this answer along", moving(selection.spread), {
        shown: ["Shift", "Arrows"],
        repeats: true,
      }),
      bind(["Space"], setup.toggles, () => selection.toggle()),
      ...setup.answers.map(({ key, mark, label }) =>
        bind([key.toLowerCase()], label, () => selection.markAndAdvance(mark)),
      ),
      this.#tiles.hasTracks &&
        bind(["x"], "Yes or no for one crop of a track", () => selection.markApart()),
      setup.allowsRelabel &&
        bind(DIGITS, "Another class, by its number", chooseClass, { shown: ["1…9"] }),
      bind(["m"], "All answers", () => this.#openMenu(selection.cursor)),
      setup.allowsUpTo &&
        bind(["u"], "Yes up to here, no after", () => selection.yesUpTo(selection.cursor)),
      ...(setup.forAll ?? []).map((all) => bind(all.keys, all.label, () => this.#markAll(all))),
      bind(["w", "Escape"], "Show or hide the whole image", ({ key }) =>
        this.#wholeImage.toggle(key === "Escape" ? false : undefined),
      ),
      bind(["e"], "Edit this image’s boxes", () => this.#edit()),
      bind(["z", "Mod+z"], `Undo a mark${setup.isTask ? ", or else the last answer" : ""}`, undo),
      ...(setup.keys ?? []),
    ].filter(Boolean);
  }

  get #item() {
    return this.#setup.items[this.#selection.cursor];
  }

  get #marks() {
    const { items, settle } = this.#setup;
    const isSeen = (index) => this.#tiles.crops[index].pictureState !== "failed";
    return this.#work.value.map((mark, index) => settle(mark, items[index], isSeen(index)));
  }

  #warnOnLeaving(signal) {
    const isUnsaved = () => !this.#isSubmitted && this.#setup.hasChanges?.(this.#marks);
    const warning = `${this.#setup.name}: you left marks unsaved. They wait for you on that page.`;
    if (isUnsaved()) dismiss("marks");
    signal.addEventListener("abort", () => isUnsaved() && notify("marks", warning));
  }

  #markAll({ change }) {
    this.#work.commit(change(this.#work.value));
  }

  #tools(isInTrack) {
    const tool = (symbol, title, run) => ({ symbol, title, run });
    const apart = (index) => {
      this.#selection.moveTo(index);
      this.#selection.markApart();
    };
    const upTo = (index) => this.#selection.yesUpTo(index);
    return [
      isInTrack && tool("apart", "Yes or no for this crop alone (X)", apart),
      !isInTrack && this.#setup.allowsUpTo && tool("upTo", "Yes up to here (U)", upTo),
      tool("more", "More answers (M)", (index) => this.#openMenu(index)),
    ].filter(Boolean);
  }

  #footer() {
    const { forAll = [], controls, hints } = this.#setup;
    const shown = [this.#tiles.hasTracks && ["X", "one crop of a track"], ...hints].filter(Boolean);
    return h(
      "footer.task-footer",
      {},
      controls,
      forAll.map((all) => button(all.label, () => this.#markAll(all))),
      h("p.key-hints", {}, ...shown.map(([key, text]) => h("span", {}, kbd(key), text))),
      this.#tally,
      this.#submitButton,
    );
  }

  #openMenu(index, at) {
    const [setup, selection] = [this.#setup, this.#selection];
    selection.moveTo(index);
    const { left, bottom } = this.#tiles.crops[index].element.getBoundingClientRect();
    const { class_name: ownClass, track } = this.#item;
    const item = (label, symbol, key, run) => ({ label, symbol, key, run });
    const answer = (label, key, mark) => item(label, mark.verdict, key, () => selection.mark(mark));
    const otherClasses = (setup.allowsRelabel ? this.#app.project.classNames : [])
      .map((name, place) => answer(name, DIGITS[place], markForClass(name, ownClass)))
      .filter(({ label }) => label !== ownClass);
    const others = [
      track && item("Yes or no for this crop alone", "apart", "X", () => selection.markApart()),
      setup.allowsUpTo && item("Yes up to here", "upTo", "U", () => selection.yesUpTo(index)),
      item("Whole image", "image", "W", () => this.#wholeImage.toggle(true)),
      item("Edit this image", "edit", "E", () => this.#edit()),
    ];
    const answers = setup.answers.map(({ label, key, mark }) => answer(label, key, mark));
    const groups = [answers, otherClasses, others.filter(Boolean)];
    openMenu("Answers for this tile", groups, at ?? { x: left, y: bottom + 4 });
  }

  #edit() {
    this.#app.goTo(this.#setup.editorHash?.(this.#item) ?? `#image/${this.#item.image.id}`);
  }

  #render() {
    const { items, describe, totals, submitLabel, onMarks } = this.#setup;
    const [marks, { cursor }] = [this.#marks, this.#selection];
    const words = marks.map((mark, index) => describe(mark, items[index]));
    this.#tiles.show(marks, words, cursor);
    this.#wholeImage.show(items, cursor, marks[cursor], words[cursor]);
    this.#submitButton.disabled = this.#tiles.someAre("loading");

    const [counts, label] = [tally(marks), submitLabel(marks)];
    if (this.#tally.dataset.state === `${counts} ${label}`) return;
    this.#tally.dataset.state = `${counts} ${label}`;
    fill(this.#tally, ...counts.map(([verdict, n]) => chip(verdict, `${n} ${totals[verdict]}`)));
    this.#submitButton.querySelector(".label").textContent = label;
    onMarks?.(marks);
  }

  #submit() {
    if (this.#submitButton.disabled) return;
    // Nothing is recorded for tiles that are out of sight, behind the image or below the fold.
    if (this.#wholeImage.isOpen) return this.#wholeImage.toggle(false);
    if (this.#tiles.revealMore()) return;
    this.#isSubmitted = true;
    this.#setup.submit(this.#marks);
  }
}

export function byId(items, marks) {
  return Object.fromEntries(items.map(({ id }, index) => [id, marks[index]]));
}

// A page of crops of one class. Every tile shows what Enter will record for it.

import { acceptedNear } from "../accepted.js";
import { button, count, fill, h, icon, kbd } from "../dom.js";
import { ARROWS, DIGITS, SHIFTED_ARROWS } from "../keys.js";
import { attempt } from "../notices.js";
import { Work } from "../work.js";
import { fitTiles, tileAspect } from "./layout.js";
import { guess, LOOSE, markForClass, NO, SKIP, tally, VERDICT_WORDS, YES } from "./marks.js";
import { openMenu } from "./menu.js";
import { Selection } from "./selection.js";
import { Tile } from "./tile.js";
import { WholeImage } from "./whole_image.js";

const GESTURES = [
  { shown: ["Click"], does: "Yes or no" },
  { shown: ["Drag"], does: "The same for a run of crops" },
  { shown: ["Shift", "Click"], does: "Repeat the last answer up to here" },
  { shown: ["Right click"], does: "All answers" },
  { shown: ["Point"], does: "Keys act on the crop under the pointer" },
];

const ANSWERS = [
  { key: "Y", mark: YES, label: "Yes" },
  { key: "N", mark: NO, label: "No" },
  { key: "L", mark: LOOSE, label: "Right object, loose box" },
  { key: "S", mark: SKIP, label: "Skip: cannot tell" },
];

export function gridView(app, page, draft) {
  return new GridView(app, page, draft);
}

class GridView {
  gestures = GESTURES;
  #app;
  #page;
  #submit;
  #work;
  #selection;
  #tiles;
  #aspect;
  #grid = h("div.grid", { role: "listbox", tabindex: 0, "aria-multiselectable": "true" });
  #well = h("div.grid-well", {}, this.#grid);
  #tally = h("p.tally", { role: "status" });
  #hint = h("p.hint", {}, "The marks are the model’s guess. Click those that are wrong.");
  #invitation = h("p.invitation");
  #submitButton = button("Record", () => this.#record(), { look: "primary", key: "Enter" });
  #wholeImage = new WholeImage({ onToggle: () => this.#render(), onEdit: () => this.#edit() });

  constructor(app, page, { saved, save, submit }) {
    this.#app = app;
    this.#page = page;
    this.#submit = submit;
    this.#aspect = tileAspect(page.crops);
    const marks = page.crops.map((crop) => saved?.[crop.id] ?? guess(crop));
    this.#work = new Work(marks, (value) => save(this.#byCropId(value)));
    this.#selection = new Selection(this.#work);
    const actions = {
      yesUpTo: (index) => this.#selection.yesUpTo(index),
      openMenu: (index) => this.#openMenu(index),
      pictureChanged: () => this.#render(),
    };
    this.#tiles = page.crops.map((crop, index) => new Tile(crop, index, this.#aspect, actions));
    this.#grid.ariaLabel = `Proposed boxes of ${page.class_name}`;
    this.#grid.append(...this.#tiles.map((tile) => tile.element));
    this.keys = this.#bindings();
    this.element = h(
      "div.task",
      {},
      this.#heading(),
      h("div.task-body", {}, this.#well, this.#wholeImage.element),
      this.#footer(),
    );
  }

  mount(signal) {
    const resizing = new ResizeObserver(() => this.#fit());
    resizing.observe(this.#well);
    signal.addEventListener("abort", () => resizing.disconnect());
    this.#work.addEventListener("change", () => this.#render());
    this.#selection.addEventListener("change", () => this.#render());
    this.#selection.watchPointer(this.#grid, signal);
    this.#grid.addEventListener("contextmenu", (event) => {
      event.preventDefault();
      this.#openMenu(this.#selection.cursor, { x: event.clientX, y: event.clientY });
    });
    this.#fit();
    this.#render();
    this.#grid.focus({ preventScroll: true });
    this.#showAccepted();
  }

  async #showAccepted() {
    const boxes = await acceptedNear(this.#page.crops, this.#app.outbox);
    this.#tiles.forEach((tile, index) => tile.showAccepted(boxes[index]));
    if (boxes.flat().length > 0) fill(this.#hint, "Dashed boxes are accepted: say no to a repeat.");
  }

  #heading() {
    const { queue, review } = this.#app;
    const stopUnlikely = attempt(async () => {
      await queue.releaseAll();
      queue.includesUnlikely = false;
      review.advance();
    });
    return h(
      "header.task-heading",
      {},
      h("h1", {}, "Is each box tight around one ", h("mark", {}, this.#page.class_name), "?"),
      this.#hint,
      this.#page.corrections_invited > 0 && this.#invitation,
      queue.includesUnlikely && button("Stop showing unlikely crops", stopUnlikely),
    );
  }

  #footer() {
    const last = this.#tiles.length - 1;
    const hint = (key, text) => h("span", {}, kbd(key), text);
    return h(
      "footer.task-footer",
      {},
      button("All yes", () => this.#selection.yesUpTo(last)),
      button("All no", () => this.#selection.yesUpTo(-1)),
      h(
        "p.key-hints",
        {},
        hint("U", "yes up to here"),
        hint("L", "loose"),
        this.#app.project.classNames.length > 1 && hint("M", "other class"),
        hint("S", "skip"),
        hint("W", "whole image"),
      ),
      this.#tally,
      this.#submitButton,
    );
  }

  #bindings() {
    const selection = this.#selection;
    const moving = (move) => (event) => {
      move(ARROWS[event.key]);
      this.#tiles[selection.cursor].element.scrollIntoView({ block: "nearest" });
    };
    const chooseClass = ({ key }) => {
      const name = this.#app.project.classNames[key - 1];
      if (name) selection.markAndAdvance(markForClass(name, this.#page.class_name));
    };
    const bind = (keys, does, run, more) => ({ keys, does, run, ...more });
    return [
      bind(["Enter"], "Record the page as shown", () => this.#record()),
      bind(Object.keys(ARROWS), "Move", moving(selection.step.bind(selection)), {
        shown: ["Arrows"],
        repeats: true,
      }),
      bind(SHIFTED_ARROWS, "Carry this answer along", moving(selection.spread.bind(selection)), {
        shown: ["Shift", "Arrows"],
        repeats: true,
      }),
      bind(["Space"], "Yes or no", () => selection.toggle()),
      ...ANSWERS.map(({ key, mark, label }) =>
        bind([key.toLowerCase()], label, () => selection.markAndAdvance(mark)),
      ),
      bind(DIGITS, "Another class, by its number", chooseClass, { shown: ["1…9"] }),
      bind(["m"], "All answers and classes", () => this.#openMenu(selection.cursor)),
      bind(["u"], "Yes up to here, no after", () => selection.yesUpTo(selection.cursor)),
      bind(["Shift+y"], "All yes", () => selection.yesUpTo(this.#tiles.length - 1)),
      bind(["Shift+n"], "All no", () => selection.yesUpTo(-1)),
      bind(["w", "Escape"], "Show or hide the whole image", ({ key }) =>
        this.#wholeImage.toggle(key === "Escape" ? false : undefined),
      ),
      bind(["e"], "Edit this crop’s image", () => this.#edit()),
      bind(["z", "Mod+z"], "Undo a mark, or else the last answer", () => {
        if (!this.#work.undo()) this.#app.review.undo();
      }),
    ];
  }

  #openMenu(index, at) {
    const selection = this.#selection;
    const { left, bottom } = this.#tiles[index].element.getBoundingClientRect();
    const item = (label, symbol, key, run) => ({ label, symbol, key, run });
    const answer = (label, key, mark) => item(label, mark.verdict, key, () => selection.mark(mark));
    const otherClasses = this.#app.project.classNames
      .map((name, place) => answer(name, DIGITS[place], markForClass(name, this.#page.class_name)))
      .filter(({ label }) => label !== this.#page.class_name);
    selection.moveTo(index);
    openMenu(
      [
        ANSWERS.map(({ label, key, mark }) => answer(label, key, mark)),
        otherClasses,
        [
          item("Yes up to here", "upTo", "U", () => selection.yesUpTo(index)),
          item("Whole image", "image", "W", () => this.#wholeImage.toggle(true)),
          item("Edit this image", "edit", "E", () => this.#edit()),
        ],
      ],
      at ?? { x: left, y: bottom + 4 },
    );
  }

  #edit() {
    this.#app.goTo(`#image/${this.#page.crops[this.#selection.cursor].image.id}`);
  }

  #fit() {
    const { paddingLeft, paddingTop } = getComputedStyle(this.#well);
    const width = this.#well.clientWidth - 2 * parseFloat(paddingLeft);
    const height = this.#well.clientHeight - 2 * parseFloat(paddingTop);
    const { columns, tileWidth } = fitTiles(this.#tiles.length, this.#aspect, width, height);
    this.#selection.columns = columns;
    this.#grid.style.gridTemplateColumns = `repeat(${columns}, ${tileWidth}px)`;
    this.#grid.style.setProperty("--aspect", this.#aspect);
  }

  /** A crop whose picture never came cannot have been judged. */
  get #marks() {
    const hasFailed = (index) => this.#tiles[index].pictureState === "failed";
    return this.#work.value.map((mark, index) => (hasFailed(index) ? SKIP : mark));
  }

  #byCropId(marks) {
    return Object.fromEntries(this.#page.crops.map((crop, index) => [crop.id, marks[index]]));
  }

  #render() {
    const marks = this.#marks;
    const { cursor } = this.#selection;
    this.#tiles.forEach((tile, index) => tile.show(marks[index], index === cursor));
    this.#grid.setAttribute("aria-activedescendant", `crop-${cursor}`);
    this.#wholeImage.show(this.#page.crops, cursor, marks[cursor]);
    this.#submitButton.disabled = this.#tiles.some((tile) => tile.pictureState === "loading");

    const totals = tally(marks);
    if (this.#tally.dataset.totals === String(totals)) return;
    const chip = ([verdict, n]) =>
      h("span.chip", { "data-verdict": verdict }, icon(verdict), `${n} ${VERDICT_WORDS[verdict]}`);
    fill(this.#tally, totals.map(chip)).dataset.totals = totals;
    const invited = this.#page.corrections_invited;
    const loose = Object.fromEntries(totals).loose ?? 0;
    fill(
      this.#invitation,
      icon("loose"),
      `Mark up to ${count(invited, "loose box", "loose boxes")} with `,
      kbd("L"),
      ` to tighten next: it teaches the model most. ${loose} marked.`,
    );
  }

  #record() {
    if (this.#submitButton.disabled) return;
    // Nothing is recorded for crops that are out of sight, behind the image or below the fold.
    if (this.#wholeImage.isOpen) return this.#wholeImage.toggle(false);
    const { scrollHeight, scrollTop, clientHeight } = this.#well;
    if (scrollHeight - scrollTop - clientHeight > 24) {
      return this.#well.scrollBy({ top: clientHeight * 0.8 });
    }
    const counts = tally(this.#marks).map(([verdict, n]) => `${n} ${VERDICT_WORDS[verdict]}`);
    const summary = `${this.#page.class_name}, ${counts.join(", ")}`;
    this.#submit({ answers: this.#byCropId(this.#marks) }, summary);
  }
}

// The editor's side panel: classes, the chosen one's guideline, possible misses, and box tools.

import { button, count, h, kbd, keepFocus, refill } from "../dom.js";
import { DIGITS } from "../keys.js";

const CLASS_COLOURS = ["#ffd60a", "#4cd7f6", "#ff8fd0", "#8cf07a", "#ffa552", "#b9a4ff", "#fff"];

export function coloured(element, className, project) {
  const position = Math.max(project.classNames.indexOf(className), 0);
  element.style.setProperty("--class-colour", CLASS_COLOURS[position % CLASS_COLOURS.length]);
  return element;
}

/** Returns the `element`, and `update()`, which rebuilds it only if it would look different. */
export function sidePanel(project, { boxes, hints, snapper, wantedClasses }) {
  const element = h("aside");
  let shown;

  function classRow(name, position) {
    const total = boxes.items.filter((item) => item.class_name === name).length;
    const isOptional = wantedClasses?.includes(name) === false;
    const row = h(
      "button.class-row",
      {
        role: "radio",
        "aria-checked": String(name === boxes.className),
        onmousedown: keepFocus,
        onclick: () => boxes.chooseClass(name),
      },
      h("i.swatch"),
      h("span.name", {}, name, isOptional && h("small", {}, " optional")),
      total > 0 && !boxes.isSingle && h("b", {}, String(total)),
      DIGITS[position] && kbd(DIGITS[position]),
    );
    return coloured(row, name, project);
  }

  function misses([first, ...others]) {
    const more = others.length > 0 && ` ${count(others.length, "more follows", "more follow")}.`;
    return h(
      "section.misses",
      {},
      h("h2", {}, "Possible miss"),
      h("p", {}, "Is the dotted box with the ? a ", h("b", {}, first.class_name), "?", more),
      button("Yes, add it", () => hints.accept(), { symbol: "yes", key: "Y" }),
      button("No", () => hints.dismiss(), { symbol: "no", key: "N" }),
    );
  }

  function tools() {
    const automatic = h("input", {
      type: "checkbox",
      checked: snapper.isAutomatic,
      onmousedown: keepFocus,
      onchange: () => (snapper.isAutomatic = automatic.checked),
    });
    const remove = () => boxes.removeSelected();
    const canSnap = Boolean(project.progress.model_version);
    return [
      button("Snap to object", () => snapper.snap(), {
        symbol: "snap",
        key: "G",
        disabled: !canSnap || !snapper.target,
        title: canSnap ? "The model tightens the box." : "This needs a trained model.",
      }),
      canSnap && h("label.check", { onmousedown: keepFocus }, automatic, "Snap as I draw"),
      !boxes.isSingle &&
        button("Delete box", remove, {
          symbol: "trash",
          key: "Del",
          disabled: !boxes.selectedItem,
        }),
    ];
  }

  function update() {
    const guideline = project.guidelineOf(boxes.className);
    const open = hints.open;
    const state = JSON.stringify([
      [project.classNames, project.progress.model_version, guideline, open],
      [boxes.className, boxes.items.map((item) => item.class_name), boxes.selected === null],
    ]);
    if (state === shown) return;
    shown = state;
    const rows = project.classNames.map(classRow);
    refill(
      element,
      h("h2", {}, "Class"),
      h("div.class-list", { role: "radiogroup", "aria-label": "Class" }, rows),
      guideline !== "" && [h("h2", {}, "Guideline"), h("p.prose", { tabindex: 0 }, guideline)],
      h("div.tools", {}, open.length > 0 && misses(open), tools()),
    );
    rows[project.classNames.indexOf(boxes.className)]?.scrollIntoView({ block: "nearest" });
  }

  return { element, update };
}

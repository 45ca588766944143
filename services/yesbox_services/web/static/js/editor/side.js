// The editor's side panel: classes, the chosen one's guideline, possible misses, and box tools.

import { loadPicture, pictureUrl } from "../api.js";
import { button, h, kbd, keepFocus, place, refill } from "../dom.js";
import { asPercentOf, regionAround } from "../grid/layout.js";
import { DIGITS } from "../keys.js";

const CLOSE_UP = { side: 320, aspect: 1.4 };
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

  function misses([{ box, class_name: name }, ...others]) {
    const region = regionAround(box, CLOSE_UP.aspect);
    const closeUp = h(
      "div.close-up",
      {},
      loadPicture(h("img", { alt: "" }), pictureUrl(boxes.image.id, CLOSE_UP.side, region)),
      place(h("div.proposal"), asPercentOf(region, box), "%"),
    );
    const answers = [
      button("Add", () => hints.accept(), { symbol: "yes", key: "Y" }),
      button("No", () => hints.dismiss(), { symbol: "no", key: "N" }),
    ];
    return h(
      "section.misses",
      {},
      h(
        "p",
        {},
        "A missed ",
        h("b", {}, name),
        "?",
        others.length > 0 && ` (${others.length} more)`,
      ),
      closeUp,
      h("div.choices", {}, answers),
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

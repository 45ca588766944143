// Shortcuts. One table drives both the keyboard and the overlay, so the two cannot disagree.
//
// A binding is `{ keys, does, run, shown?, repeats? }`. `keys` are names such as "y", "Shift+y",
// "Mod+z" or "ArrowLeft"; `shown` replaces them in the overlay.

import { dialogHeading, openDialog } from "./dialogs.js";
import { h, kbd } from "./dom.js";

export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
export const SHIFTED_ARROWS = Object.keys(ARROWS).map((arrow) => `Shift+${arrow}`);
export const DIGITS = [..."123456789"];

export function bind(keys, does, run, more) {
  return { keys, does, run, ...more };
}

function nameOf(event) {
  const isLetter = /^\p{L}$/u.test(event.key);
  // Shift is part of what makes a "?" or a "+", and differs between layouts.
  const shiftCounts = event.shiftKey && (isLetter || event.key.length > 1);
  const key = event.key === " " ? "Space" : isLetter ? event.key.toLowerCase() : event.key;
  return [
    (event.ctrlKey || event.metaKey) && "Mod",
    event.altKey && "Alt",
    shiftCounts && "Shift",
    key,
  ]
    .filter(Boolean)
    .join("+");
}

function belongsToBrowser(event) {
  const isIn = (selector) => event.target.closest(selector) !== null;
  if (document.querySelector("dialog:modal")) return true;
  if (isIn("input:not([type=checkbox]), textarea, select")) return true;
  return ["Enter", " "].includes(event.key) && isIn("button, a, input, summary");
}

export function listenForKeys(currentBindings) {
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || belongsToBrowser(event)) return;
    const name = nameOf(event);
    const binding = currentBindings().find(({ keys }) => keys.includes(name));
    if (!binding) return;
    event.preventDefault();
    if (!event.repeat || binding.repeats) binding.run(event);
  });
}

/** `sections` maps a heading to bindings, or to rows that have only `shown` and `does`. */
export function showKeys(sections) {
  const spelled = (key) => key.replace(/\b[a-z]$/, (letter) => letter.toUpperCase());
  const row = ({ keys, shown, does }) => [
    h("dt", {}, (shown ?? [spelled(keys[0])]).map(kbd)),
    h("dd", {}, does),
  ];
  const columns = Object.entries(sections)
    .filter(([, rows]) => rows?.length)
    .map(([title, rows]) => h("section", {}, h("h3", {}, title), h("dl", {}, rows.map(row))));
  const dialog = openDialog(
    ".keys",
    "Keys",
    dialogHeading("Keys and gestures"),
    h("div.columns", {}, columns),
  );
  dialog.addEventListener("keydown", (event) => {
    if (event.key !== "?") return;
    event.preventDefault();
    dialog.close();
  });
}

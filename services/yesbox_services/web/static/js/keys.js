// Shortcuts. One table drives both the keyboard and the overlay, so the two cannot disagree.
//
// A binding is `{ keys, does, run, shown?, repeats? }`. `keys` are names such as "y", "Shift+y",
// "Mod+z" or "ArrowLeft"; `shown` replaces them in the overlay.

import { button, h, kbd } from "./dom.js";

export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
export const SHIFTED_ARROWS = Object.keys(ARROWS).map((arrow) => `Shift+${arrow}`);
export const DIGITS = [..."123456789"];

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
  if (document.querySelector("dialog:modal") || event.target.closest("input")) return true;
  return ["Enter", " "].includes(event.key) && event.target.closest("button, a") !== null;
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

/** A modal dialog that goes away when it is closed, or when its backdrop is clicked. */
export function openDialog(selector, label, ...children) {
  const dialog = h(`dialog${selector}`, { "aria-label": label }, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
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
  const close = button("Close", () => dialog.close(), { look: "quiet", key: "Esc" });
  const dialog = openDialog(
    ".keys",
    "Keys",
    h("header", {}, h("h2", {}, "Keys and gestures"), close),
    h("div.columns", {}, columns),
  );
  dialog.addEventListener("keydown", (event) => {
    if (event.key !== "?") return;
    event.preventDefault();
    dialog.close();
  });
}

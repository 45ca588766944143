// Every answer for one crop, each with its key, so that the mouse teaches the keyboard.

import { button, clamp, h } from "../dom.js";
import { openDialog } from "../keys.js";

/** `groups` are arrays of `{ label, symbol, key?, run }`. */
export function openMenu(groups, { x, y }) {
  const choose = (item) => {
    menu.close();
    item.run();
  };
  const entry = (item) =>
    button(item.label, () => choose(item), {
      look: "quiet",
      symbol: item.symbol,
      key: item.key,
      role: "menuitem",
    });
  const sections = groups.filter((items) => items.length > 0);
  const menu = openDialog(
    ".menu",
    "Answers for this crop",
    h("div", { role: "menu" }, ...sections.map((items) => h("section", {}, items.map(entry)))),
  );
  menu.style.left = `${clamp(x, 8, innerWidth - menu.offsetWidth - 8)}px`;
  menu.style.top = `${clamp(y, 8, innerHeight - menu.offsetHeight - 8)}px`;

  menu.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const item = sections.flat().find(({ key }) => key === event.key.toUpperCase());
    if (!step && !item) return;
    event.preventDefault();
    if (item) return choose(item);
    const entries = [...menu.querySelectorAll("button")];
    entries.at((entries.indexOf(document.activeElement) + step) % entries.length).focus();
  });
}

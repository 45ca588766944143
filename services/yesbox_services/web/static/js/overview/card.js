// The overview's two containers.

import { h } from "../dom.js";

/** `aside` sits opposite the title. */
export function card(title, aside, ...children) {
  return h("section.card", {}, h("header", {}, h("h2", {}, title), aside), ...children);
}

export function table(headings, rows, whenEmpty) {
  if (rows.length === 0) return h("p.hint", {}, whenEmpty);
  const row = (tag, cells) => h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)));
  const body = rows.map((cells) => row("td", cells));
  return h("table", {}, h("thead", {}, row("th", headings)), h("tbody", {}, body));
}

// Builds elements. Strings only ever become text nodes, so no name can turn into markup.

const ICONS = {
  yes: "M3 8.5l3.5 3.5L13 4.5",
  no: "M4 4l8 8M12 4l-8 8",
  loose: "M2 5V2h3M11 2h3v3M14 11v3h-3M5 14H2v-3M6.5 6.5h3v3h-3z",
  relabel: "M2.5 8h10M9 4l4 4-4 4",
  skip: "M4 8h8",
  upTo: "M2 8h8M7 4.5L10.5 8 7 11.5M13.5 3v10",
  more: "M3 8h.5M7.75 8h.5M12.5 8h.5",
  image: "M2 3h12v10H2zM2 11l4-4 3 3 2-1.5 3 2.5",
  edit: "M2.5 13.5l.8-3.2 7.7-7.8 2.5 2.5-7.8 7.7z",
  undo: "M5.5 3L2.5 6l3 3M3 6h6.5a3.7 3.7 0 010 7.4H7",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M2.5 13.5h11",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  clock: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 5v3l2 1.5",
  theme: "M13.5 9.5a6 6 0 01-7-7 6 6 0 107 7z",
  plus: "M8 3v10M3 8h10",
  link: "M6.5 9.5l3-3M7 4.5l1-1a3.2 3.2 0 014.5 4.5l-1 1M9 11.5l-1 1A3.2 3.2 0 013.5 8l1-1",
  apart: "M1.5 3.5v9M5 3.5h6v9H5zM14.5 3.5v9",
  snap: "M5.5 2v3.5H2M10.5 2v3.5H14M10.5 14v-3.5H14M5.5 14v-3.5H2",
  upload: "M8 10.5v-8M4.5 5.5L8 2l3.5 3.5M2.5 13.5h11",
  folder: "M2 3.5h4l1.5 2H14v7H2z",
  camera: "M1.5 4.5h9v7h-9zM10.5 7l4-2v6l-4-2",
  tag: "M2.5 2.5h5.5l6 6-5.5 5.5-6-6zM5.5 5.5h.01",
  note: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 7.5V11M8 5.2v.01",
  audit: "M8 1.8l5 2v4c0 3-2 5.2-5 6.4-3-1.2-5-3.4-5-6.4v-4zM5.8 8l1.6 1.6 3-3.2",
  down: "M4.5 6.5L8 10l3.5-3.5",
  trash: "M3 4.5h10M6 4.5v-2h4v2M4.5 4.5l.5 9h6l.5-9",
};

/** `h("p.hint", { title: "…" }, "text", child)`. Children that are false or null are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

/** Like `fill`, for a part that is rebuilt while the keyboard may be in it. */
export function refill(element, ...children) {
  const controls = () => [...element.querySelectorAll("button, a, input, summary")];
  const focused = controls().indexOf(document.activeElement);
  fill(element, ...children);
  controls()[focused]?.focus({ preventScroll: true });
  return element;
}

function isPresent(value) {
  return value !== false && value !== null && value !== undefined;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

export function icon(name) {
  const attributes = { viewBox: "0 0 16 16", class: "icon", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: ICONS[name] }));
}

/** A state in words, with an icon, in the colours of a verdict. */
export function chip(verdict, text, symbol = verdict) {
  return h("span.chip", { "data-verdict": verdict }, icon(symbol), text);
}

export function kbd(key) {
  return h("kbd", {}, key);
}

/** `look` is "primary", "danger", "quiet" or nothing; `key` is the shortcut to show on it. */
export function button(label, onclick, { look, symbol, key, ...attributes } = {}) {
  return h(
    look ? `button.button.${look}` : "button.button",
    { type: "button", onclick, onmousedown: keepFocus, ...attributes },
    symbol && icon(symbol),
    label !== "" && h("span.label", {}, label),
    key && h("kbd", { "aria-hidden": "true" }, key),
  );
}

/** A clicked button must not take the focus, or the next Enter would press it again. */
export function keepFocus(event) {
  event.preventDefault();
}

/** Positions an element over a box, with both measured in `unit`. */
export function place(element, [x1, y1, x2, y2], unit = "px") {
  element.style.left = x1 + unit;
  element.style.top = y1 + unit;
  element.style.width = x2 - x1 + unit;
  element.style.height = y2 - y1 + unit;
  return element;
}

export function number(value) {
  return Math.round(value).toLocaleString("en");
}

export function count(value, one, many = `${one}s`) {
  return `${number(value)} ${Math.round(value) === 1 ? one : many}`;
}

/** Takes a share from 0 to 1. */
export function percent(share, digits = 0) {
  return `${Number((100 * share).toFixed(digits))}%`;
}

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

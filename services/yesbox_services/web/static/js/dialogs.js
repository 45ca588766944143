// Modal dialogs: the bare one, a form, and a menu.

import { button, clamp, fill, h, icon } from "./dom.js";

/** It goes away when it is closed, or when its backdrop is pressed. */
export function openDialog(selector, label, ...children) {
  const dialog = h(`dialog${selector}`, { "aria-label": label }, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("pointerdown", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

const closeOwnDialog = ({ target }) => target.closest("dialog").close();

export function dialogHeading(title) {
  const close = button("Close", closeOwnDialog, { look: "quiet", key: "Esc" });
  return h("header", {}, h("h2", {}, title), close);
}

export function openSheet(title, ...children) {
  return openDialog(".sheet", title, dialogHeading(title), h("div.body", {}, ...children));
}

/** A labelled control, with a line of explanation under it. */
export function field(label, control, note) {
  return h("label.field", {}, h("b", {}, label), control, note && h("span.hint", {}, note));
}

/**
 * Asks before doing something. `run` gets the named controls' values; if it fails, the form stays
 * and says why. With `isFinal` the keyboard starts on Cancel, so a stray Enter destroys nothing.
 */
export function ask({ title, label, isFinal = false, run }, ...children) {
  const problem = h("p.problem", { role: "alert" });
  const cancel = button("Cancel", closeOwnDialog);
  const confirm = button(label, null, { look: isFinal ? "danger" : "primary", type: "submit" });
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await run(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      fill(problem, icon("warning"), error.message);
      confirm.disabled = false;
    }
  }
  const form = h("form", { onsubmit }, ...children, problem, h("footer", {}, cancel, confirm));
  const dialog = openSheet(title, form);
  (form.querySelector("input, select, textarea") ?? (isFinal ? cancel : confirm)).focus();
}

/** `groups` are arrays of `{ label, symbol?, key?, run }`. Entries show their keys. */
export function openMenu(label, groups, { x, y }) {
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
    label,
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

/** A button that shows the choice made, and opens the others. `options` are `[value, text]`. */
export function chooser(label, options, chosen, choose, key) {
  const text = options.find(([value]) => value === chosen)[1];
  const items = options.map(([value, name], place) => ({
    label: name,
    key: place < 9 && String(place + 1),
    run: () => choose(value),
  }));
  const control = button([h("span.hint", {}, `${label} `), text], open, {
    symbol: "down",
    key,
    "aria-haspopup": "menu",
  });
  function open() {
    const { left, bottom } = control.getBoundingClientRect();
    openMenu(label, [items], { x: left, y: bottom + 4 });
  }
  return control;
}

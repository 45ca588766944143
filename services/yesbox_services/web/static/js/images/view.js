// The project's images, a page at a time: add some, delete some, or open one in the editor.

import { pictureUrl } from "../api.js";
import { ask } from "../dialogs.js";
import { button, clamp, count, h, place } from "../dom.js";
import { asPercentOf, boxOf } from "../grid/layout.js";
import { ARROWS, bind } from "../keys.js";
import { announce } from "../notices.js";
import { Pager } from "../pager.js";
import { dropZone } from "./drop_zone.js";

const THUMBNAIL_SIDE = 320;
const COLUMN_WIDTH = 210;
const ROWS = 6;

export async function imagesView(app) {
  const { project, uploader } = app;
  const { may_manage: mayManage } = project.person;
  const pager = new Pager(app, "images");
  const columns = clamp(Math.round(innerWidth / COLUMN_WIDTH), 2, 12);
  const limit = columns * ROWS;
  const [{ items }] = await Promise.all([pager.load("images", { limit }), project.refresh()]);
  const cards = items.map((item) => thumbnail(item, mayManage));
  const list = h("div.thumbnails", {}, cards);
  list.style.setProperty("--columns", columns);
  const zone = mayManage && dropZone(uploader);
  const selection = mayManage && selectionTools(app, items, list);
  const hint = items.length > 0 ? "Open one to draw, change or delete its boxes." : "";
  const heading = [h("h1", {}, count(project.info.image_count, "image")), h("p.hint", {}, hint)];

  function move({ key }) {
    const [across, down] = ARROWS[key];
    const at = cards.findIndex((card) => card.contains(document.activeElement));
    cards[at < 0 ? 0 : at + across + down * columns]?.querySelector("a").focus();
  }

  return {
    element: h(
      "div.task",
      {},
      h("header.task-heading", {}, heading),
      h("div.scroller", {}, zone && zone.element, list),
      h("footer.task-footer", {}, pager.controls(), selection && selection.element),
    ),
    keys: [
      bind(Object.keys(ARROWS), "Move; Enter opens", move, { shown: ["Arrows"], repeats: true }),
      ...pager.keys,
      ...(mayManage ? [...selection.keys, ...zone.keys] : []),
    ],
    mount: (signal) => uploader.addEventListener("done", () => app.redraw(), { signal }),
  };
}

function thumbnail({ image, labels, state }, isSelectable) {
  const frame = h(
    "div.frame",
    {},
    h("img", { alt: "", loading: "lazy", src: pictureUrl(image.id, THUMBNAIL_SIDE) }),
    labels.map(({ box }) => place(h("div.proposal"), asPercentOf(boxOf({ image }), box), "%")),
  );
  frame.style.setProperty("--aspect", image.width / image.height);
  return h(
    "div.thumbnail",
    {},
    h(
      "a",
      { href: `#image/${image.id}`, title: image.names.join(", ") },
      h("div.well", {}, frame),
      h("span", {}, image.names[0]),
      h("span.hint", {}, `${count(labels.length, "box", "boxes")} · ${state}`),
    ),
    isSelectable && h("input", { type: "checkbox", "aria-label": `Select ${image.names[0]}` }),
  );
}

function selectionTools(app, items, list) {
  const checks = [...list.querySelectorAll("input")];
  const chosen = () => items.filter((_, index) => checks[index].checked);
  const remove = () => chosen().length > 0 && confirmDeletion(app, chosen());
  const deleteButton = button("Delete", remove, { symbol: "trash", key: "Del" });
  function update() {
    const total = chosen().length;
    deleteButton.disabled = total === 0;
    const label = total > 0 ? `Delete ${count(total, "image")}` : "Delete";
    deleteButton.querySelector(".label").textContent = label;
  }
  function selectAll() {
    const isWanted = checks.some((check) => !check.checked);
    for (const check of checks) check.checked = isWanted;
    update();
  }
  const selectFocused = () =>
    document.activeElement.closest(".thumbnail")?.querySelector("input").click();
  list.addEventListener("change", update);
  update();
  return {
    element: h("div.actions", {}, button("Select all", selectAll, { key: "A" }), deleteButton),
    keys: [
      bind(["x"], "Select this image", selectFocused),
      bind(["a"], "Select all on this page, or none", selectAll),
      bind(["Delete", "Backspace"], "Delete those selected", remove),
    ],
  };
}

function confirmDeletion(app, doomed) {
  const images = count(doomed.length, "image");
  const boxes = count(
    doomed.flatMap(({ labels }) => labels).length,
    "accepted box",
    "accepted boxes",
  );
  async function run() {
    await app.outbox.caughtUp();
    // A task that is held might show one of them.
    await Promise.all(Object.values(app.queues).map((queue) => queue.release()));
    await app.project.change("images/delete", { image_ids: doomed.map(({ image }) => image.id) });
    announce("images", `Deleted ${images}.`);
    app.redraw();
  }
  const warning = `This also deletes ${boxes} and all other answers there. There is no way back.`;
  ask({ title: `Delete ${images}?`, label: "Delete", isFinal: true, run }, h("p", {}, warning));
}

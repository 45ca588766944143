// The project's images, a page at a time, as the way into the editor.

import { get, pictureUrl, sleep } from "../api.js";
import { button, count, fill, h, number, place } from "../dom.js";
import { asPercentOf } from "../grid/layout.js";
import { card } from "./card.js";

const PAGE_SIZE = 18;
const THUMBNAIL_SIDE = 360;

export function imagesCard({ project, storage, outbox }) {
  const list = h("div.thumbnails");
  const range = h("span.hint");
  const previous = button("Previous", () => show(offset - PAGE_SIZE));
  const next = button("Next", () => show(offset + PAGE_SIZE));
  // Kept, so that coming back from the editor shows the same images.
  let offset = storage.get("imageOffset", 0);

  async function show(wanted) {
    const total = project.info.image_count;
    offset = wanted < total ? wanted : 0;
    storage.set("imageOffset", offset);
    previous.disabled = offset === 0;
    next.disabled = offset + PAGE_SIZE >= total;
    const last = Math.min(offset + PAGE_SIZE, total);
    range.textContent = total ? `${number(offset + 1)}–${number(last)} of ${number(total)}` : "";
    const asked = offset;
    await Promise.race([outbox.emptied(), sleep(2000)]);
    const content = await get(`images?offset=${asked}&limit=${PAGE_SIZE}`).then(
      ({ images }) => images.map(thumbnail),
      (error) => h("p.hint", {}, error.message),
    );
    if (asked === offset) fill(list, content);
  }

  show(offset);
  const hint = h("p.hint", {}, "Open an image to draw, change or delete its boxes.");
  return card("Images", [hint, h("div.pager", {}, range, previous, next)], list);
}

function thumbnail({ image, labels, state }) {
  const whole = [0, 0, image.width, image.height];
  const frame = h(
    "div.frame",
    {},
    h("img", { alt: "", loading: "lazy", src: pictureUrl(image.id, THUMBNAIL_SIDE) }),
    labels.map(({ box }) => place(h("div.proposal"), asPercentOf(whole, box), "%")),
  );
  frame.style.setProperty("--aspect", image.width / image.height);
  return h(
    "a.thumbnail",
    { href: `#image/${image.id}`, title: image.names.join(", ") },
    h("div.well", {}, frame),
    h("span", {}, image.names[0]),
    h("span.hint", {}, `${count(labels.length, "box", "boxes")} · ${state}`),
  );
}

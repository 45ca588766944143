// Pieces that the overview and the status views share.

import { download } from "../api.js";
import { button, h, icon, number } from "../dom.js";
import { attempt } from "../notices.js";

const FORMATS = { coco: "COCO", yolo: "YOLO", voc: "Pascal VOC", mot: "MOT (video frames)" };

export function panel(emblem, title, ...children) {
  return h("div.status", {}, h("section", {}, emblem, h("h1", {}, title), ...children));
}

export function emblem(symbol) {
  return h("div.emblem", { "data-symbol": symbol }, icon(symbol));
}

export function figure(value, caption) {
  const text = typeof value === "number" ? number(value) : value;
  return h("div.figure", {}, h("b", {}, text), h("span", {}, caption));
}

export function addClassesForm(project, { label, placeholder, look }) {
  const input = h("input", {
    type: "text",
    placeholder,
    required: true,
    autocomplete: "off",
    "aria-label": "Class names, separated by commas",
  });
  const add = attempt(async () => {
    const names = input.value.split(",").map((name) => name.trim());
    await project.change("classes", { names: names.filter(Boolean) });
    input.value = "";
  });
  const onsubmit = (event) => {
    event.preventDefault();
    add();
  };
  return h("form.inline", { onsubmit }, input, button(label, null, { look, type: "submit" }));
}

/** The two downloads. Each says why while it has nothing to offer. */
export function downloads({ project, outbox }, signal) {
  if (!project.person.may_manage) return h("p.hint", {}, "An admin downloads the results.");
  const offer = (label, pathOf) => {
    const save = attempt(async () => {
      await outbox.caughtUp();
      await download(`downloads/${pathOf()}`, project.info.name);
    });
    return { control: button(label, save, { look: "primary", symbol: "download" }), note: h("p") };
  };
  const options = Object.entries(FORMATS).map(([value, name]) => h("option", { value }, name));
  const format = h("select", { "aria-label": "Format" }, options);
  const onlyComplete = h("input", { type: "checkbox" });
  const dataset = offer(
    "Download the dataset",
    () => `dataset.zip?format=${format.value}&only_complete=${onlyComplete.checked}`,
  );
  const model = offer("Download the model", () => "model");

  function update() {
    const { images_reviewed, images_complete, model_version: version } = project.progress;
    const hasImages = images_reviewed + images_complete > 0;
    dataset.control.disabled = !hasImages || dataset.control.ariaBusy === "true";
    dataset.note.textContent = hasImages
      ? `A zip of ${number(images_complete)} complete and ${number(images_reviewed)} reviewed images.`
      : "Ready once an image has been reviewed.";
    model.control.disabled = !version || model.control.ariaBusy === "true";
    model.note.textContent = version
      ? `Version ${version}, as one file: an image in, boxes out.`
      : "Ready once the first model has been trained.";
  }

  project.addEventListener("change", update, { signal });
  update();
  const choices = h("div.choices", {}, format, h("label.check", {}, onlyComplete, "Only complete"));
  return h(
    "div.downloads",
    {},
    h("div", {}, dataset.control, choices, dataset.note),
    h("div", {}, model.control, model.note),
  );
}

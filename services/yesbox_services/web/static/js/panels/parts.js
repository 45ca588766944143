// Pieces that the overview and the status views share.

import { download } from "../api.js";
import { button, h, number } from "../dom.js";
import { attempt } from "../notices.js";

export function figure(value, caption) {
  const text = typeof value === "number" ? number(value) : value;
  return h("div.figure", {}, h("b", {}, text), h("span", {}, caption));
}

export function addClassesForm(project, { label, placeholder, look, onAdded }) {
  const input = h("input", {
    type: "text",
    placeholder,
    required: true,
    autocomplete: "off",
    "aria-label": "Class names, separated by commas",
  });
  const add = attempt(async () => {
    const names = input.value.split(",").map((name) => name.trim());
    await project.addClasses(names.filter(Boolean));
    input.value = "";
    onAdded?.();
  });
  const onsubmit = (event) => {
    event.preventDefault();
    add();
  };
  return h("form.inline", { onsubmit }, input, button(label, null, { look, type: "submit" }));
}

/** The two downloads. Each says why while it has nothing to offer. */
export function downloads(project, signal) {
  const offer = (label, path, suffix) => {
    const save = attempt(() => download(`downloads/${path}`, project.info.name + suffix));
    return { control: button(label, save, { look: "primary", symbol: "download" }), note: h("p") };
  };
  const dataset = offer("Download the dataset", "dataset.zip", "-coco.zip");
  const model = offer("Download the model", "model.onnx", ".onnx");

  function update() {
    const { images_reviewed, images_complete, model_version: version } = project.progress;
    const hasImages = images_reviewed + images_complete > 0;
    dataset.control.disabled = !hasImages || dataset.control.ariaBusy === "true";
    dataset.note.textContent = hasImages
      ? "Reviewed and complete images with their boxes, as COCO in a zip."
      : "Ready once an image has been reviewed.";
    model.control.disabled = !version || model.control.ariaBusy === "true";
    model.note.textContent = version
      ? `Version ${version}, as one ONNX file: an image in, boxes out.`
      : "Ready once the first model has been trained.";
  }

  project.addEventListener("change", update, { signal });
  update();
  const cells = [dataset, model].map(({ control, note }) => h("div", {}, control, note));
  return h("div.downloads", {}, cells);
}

// A class's guideline: one line above the tiles, and the whole of it on request.

import { openSheet } from "../dialogs.js";
import { button, h, icon } from "../dom.js";
import { bind } from "../keys.js";

export function guidelineStrip(project, className) {
  const text = h("p");
  const showAll = () => {
    const guideline = project.guidelineOf(className);
    if (guideline) openSheet(`Guideline for ${className}`, h("p.prose", {}, guideline));
  };
  const more = button("Guideline", showAll, { look: "quiet", key: "G" });
  const element = h("div.strip.guideline", {}, icon("note"), text, more);
  const update = () => {
    const guideline = project.guidelineOf(className);
    if (text.textContent !== guideline) text.textContent = guideline;
    element.hidden = guideline === "";
  };
  update();
  return {
    element,
    binding: bind(["g"], "The class’s guideline", showAll),
    mount(signal) {
      project.addEventListener("change", update, { signal });
      update();
    },
  };
}

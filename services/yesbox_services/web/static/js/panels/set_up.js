// A newcomer's first two steps: naming classes, and adding images.

import { h } from "../dom.js";
import { dropZone } from "../images/drop_zone.js";
import { addClassesForm, emblem, panel } from "./parts.js";

const STEPS = [
  ["Name the classes", "The kinds of object to find."],
  ["Add images", "Photos, or frames from cameras."],
  ["Say yes or no", "Draw a few examples, then judge what the model proposes."],
  ["Download", "A labelled dataset, and a detector."],
];

/** For a project that lacks classes or images. It moves on by itself once it has them. */
export function setUpView(app) {
  const { project } = app;
  const lack = () =>
    !project.classNames.length ? "classes" : !project.info.image_count && "images";
  const lacked = lack();
  const view = !project.person.may_manage
    ? waitForAdminView(lacked)
    : (lacked === "classes" ? welcomeView : noImagesView)(app);
  return {
    ...view,
    mount(signal) {
      project.addEventListener("change", () => lack() !== lacked && app.redraw(), { signal });
      view.mount?.();
    },
  };
}

function steps(current) {
  const step = ([title, text], index) =>
    h("li", { "aria-current": index === current && "step" }, h("b", {}, title), text);
  return h("ol.steps", {}, STEPS.map(step));
}

function welcomeView({ project }) {
  const placeholder = "person, forklift, pallet";
  const form = addClassesForm(project, { label: "Start", placeholder, look: "primary" });
  return {
    element: panel(
      h("img.emblem", { src: "icon.svg", alt: "" }),
      "What do you want to find?",
      h("p", {}, "Name each kind of object, with commas between. You can add more later."),
      form,
      steps(0),
    ),
    mount: () => form.querySelector("input").focus(),
  };
}

function noImagesView({ uploader }) {
  const zone = dropZone(uploader);
  const others = h(
    "p.hint",
    {},
    "Or ",
    h("a", { href: "#cameras" }, "add a camera"),
    ". For videos, zips and labelled sets, run ",
    h("code", {}, "yesbox import PATH"),
    ".",
  );
  return {
    element: panel(emblem("image"), "Add your images", zone.element, others, steps(1)),
    keys: zone.keys,
  };
}

function waitForAdminView(lacked) {
  const text = `An admin must add ${lacked || "images"} first. This page then moves on by itself.`;
  return { element: panel(emblem("clock"), "Nothing to review yet", h("p", {}, text)) };
}

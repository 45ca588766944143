// The bar on top: where you are, how far the project has come, and whether all is saved.

import { button, count, fill, h, icon, keepFocus, number } from "./dom.js";
import { PLACES } from "./places.js";

const THEME_KEY = "yesbox:theme";

export function restoreTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_KEY) ?? "";
}

export function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  // Toggling back drops the choice, so that the page follows the system again.
  if (localStorage.getItem(THEME_KEY)) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, system === "dark" ? "light" : "dark");
  restoreTheme();
}

/** Fills the header, and returns a function that brings it up to date. */
export function mountHeader(app, { undo, showKeys, showProjects }) {
  const { project, outbox } = app;
  const link = ({ hash, label }) => h("a", { href: hash, onmousedown: keepFocus }, label);
  const links = PLACES.map(link);
  // On a server, each project's page lies below the list of all, where one also signs out.
  const wayOut = project.person.has_signed_in && link({ hash: "/", label: "Projects" });
  const switcher = button(project.info.name, showProjects, {
    look: "quiet",
    symbol: "down",
    title: "Switch or add a project (P)",
  });
  switcher.classList.add("project-name");
  const counts = h("p.counts");
  const saveState = h("p.save-state", { role: "status" });
  const undoButton = button("Take back", undo, { look: "quiet", symbol: "undo", key: "B" });
  fill(
    document.getElementById("header"),
    h("img.logo", { src: "icon.svg", alt: "yesbox" }),
    switcher,
    h("nav", {}, links, wayOut),
    counts,
    saveState,
    undoButton,
    button("Keys", showKeys, { look: "quiet", key: "?" }),
    button("", toggleTheme, { look: "quiet", symbol: "theme", "aria-label": "Light or dark" }),
  );

  function update() {
    for (const a of links) a.ariaCurrent = a.hash === app.place.hash ? "page" : null;
    fill(counts, describeProgress(project.progress));
    const [state, symbol, text] = describeSaving(outbox);
    if (saveState.textContent !== text) fill(saveState, icon(symbol), text).dataset.state = state;
    const latest = app.queue.history.at(-1);
    undoButton.disabled = !latest;
    undoButton.title = latest ? `Take back your last answer: ${latest.summary}` : "";
  }

  project.addEventListener("change", update);
  outbox.addEventListener("change", update);
  return update;
}

function describeProgress({ boxes, likely_candidates: likely, model_version: version }) {
  return [
    h("span", {}, h("b", {}, number(boxes)), boxes === 1 ? " box" : " boxes"),
    likely > 0 && h("span", {}, h("b", {}, number(likely)), " queued"),
    version && h("span", {}, "model ", h("b", {}, `v${version}`)),
  ];
}

function describeSaving({ size, problem }) {
  if (problem) return ["unsaved", "warning", `${count(size, "answer")} not saved`];
  return size > 0 ? ["saving", "clock", "Saving…"] : ["saved", "yes", "All saved"];
}

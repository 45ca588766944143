// Starts the app, and holds the one view that is on screen.
//
// A view is `{ element, keys?, gestures?, mount?(signal) }`. The signal aborts when it is replaced.

import { sleep } from "./api.js";
import { fill } from "./dom.js";
import { imageView } from "./editor/views.js";
import { pageSizeForWindow } from "./grid/layout.js";
import { mountHeader, restoreTheme, toggleTheme } from "./header.js";
import { listenForKeys, showKeys } from "./keys.js";
import { notify, reportOn } from "./notices.js";
import { Outbox } from "./outbox.js";
import { overviewView } from "./panels/overview.js";
import { otherTabView, unreachableView } from "./panels/status.js";
import { Project } from "./project.js";
import { Review } from "./review.js";
import { Storage } from "./storage.js";
import { TaskQueue } from "./task_queue.js";

const main = document.getElementById("main");

class App {
  view = {};
  #viewLifetime = new AbortController();
  #updateHeader;
  #isRetired = false;
  /** Where the editor of a single image returns to. */
  #lastPlace = "#review";
  #everywhere = [
    { keys: ["b"], does: "Take back your last answer", run: () => this.review.undo() },
    { keys: ["o"], does: "Overview", run: () => this.goTo("#overview") },
    { keys: ["r"], does: "Review", run: () => this.goTo("#review") },
    { keys: ["t"], does: "Light or dark", run: toggleTheme },
    { keys: ["?"], does: "This list", run: () => this.#showKeys() },
  ];

  constructor(project) {
    this.project = project;
    this.storage = new Storage(project.info.id);
    this.outbox = new Outbox(this.storage);
    this.queue = new TaskQueue(this.storage, this.outbox, pageSizeForWindow);
    this.review = new Review(this);
  }

  start() {
    const { outbox, project, queue } = this;
    document.title = `${project.info.name} · yesbox`;
    this.#updateHeader = mountHeader(this, {
      undo: () => this.review.undo(),
      showKeys: () => this.#showKeys(),
    });
    reportOn(outbox);
    outbox.addEventListener("change", () => outbox.size === 0 && project.refresh());
    outbox.addEventListener("refused", ({ detail }) => queue.forgetAnswer(detail.entry.taskId));
    listenForKeys(() => this.#bindings());
    addEventListener("popstate", () => this.#route());
    outbox.flush();
    this.#route();
  }

  /** Returns the signal that aborts when the view is replaced. */
  show(view) {
    this.#viewLifetime.abort();
    this.#viewLifetime = new AbortController();
    this.view = view;
    fill(main, view.element).inert = false;
    view.mount?.(this.#viewLifetime.signal);
    this.#updateHeader();
    return this.#viewLifetime.signal;
  }

  /** Leaves the view in sight but deaf, until the next one is ready. */
  freeze() {
    main.inert = true;
  }

  goTo(hash) {
    if (location.hash !== hash) history.pushState(null, "", hash);
    this.#route();
  }

  leaveImage() {
    this.goTo(this.#lastPlace);
  }

  retire() {
    this.review.stop();
    this.outbox.handOver();
    this.show(otherTabView());
    this.#isRetired = true;
    document.getElementById("header").inert = true;
  }

  async #route() {
    if (this.#isRetired) return;
    const { hash } = location;
    const imageId = hash.match(/^#image\/([0-9a-f]+)$/)?.[1];
    this.review.stop();
    if (!imageId) this.#lastPlace = hash || "#review";
    if (hash === "#overview") return this.show(overviewView(this));
    if (!imageId) return this.review.advance();
    this.freeze();
    try {
      const view = await imageView(this, imageId);
      if (location.hash === hash) this.show(view);
    } catch (error) {
      notify("action", error.message);
      this.leaveImage();
    }
  }

  #bindings() {
    if (this.#isRetired) return [];
    return [...((!main.inert && this.view.keys) || []), ...this.#everywhere];
  }

  #showKeys() {
    showKeys({ Keys: this.view.keys, Mouse: this.view.gestures, Everywhere: this.#everywhere });
  }
}

async function loadProject() {
  for (;;) {
    try {
      return await Project.load();
    } catch (error) {
      fill(main, unreachableView(error).element);
      await sleep(1000);
    }
  }
}

restoreTheme();
const project = await loadProject();
// Two tabs would be one reviewer with the same task twice, so the newest tab takes over.
let app;
navigator.locks
  .request(`yesbox:${project.info.id}`, { steal: true }, () => {
    app = new App(project);
    app.start();
    return new Promise(() => {});
  })
  .catch((error) => (error.name === "AbortError" ? app.retire() : reportError(error)));

// Starts the app, and holds the one view that is on screen.
//
// A view is `{ element, keys?, gestures?, layOut?(), mount?(signal) }`. The signal aborts when it is
// replaced.

import { sleep } from "./api.js";
import { fill } from "./dom.js";
import { imageView } from "./editor/views.js";
import { pageSizeForWindow } from "./grid/layout.js";
import { mountHeader, restoreTheme, toggleTheme } from "./header.js";
import { Uploader } from "./images/uploader.js";
import { bind, listenForKeys, showKeys } from "./keys.js";
import { attempt, notify, reportOn } from "./notices.js";
import { Outbox } from "./outbox.js";
import { failedView, otherTabView, unreachableView } from "./panels/trouble.js";
import { PLACES } from "./places.js";
import { Project } from "./project.js";
import { showProjects } from "./projects.js";
import { Review } from "./review.js";
import { Storage } from "./storage.js";
import { TaskQueue } from "./task_queue.js";

const main = document.getElementById("main");

class App {
  view = {};
  /** The editor of a single image is no place of its own: it returns to this one. */
  place = PLACES[0];
  #viewLifetime = new AbortController();
  #updateHeader;
  #isRetired = false;
  /** Counts the changes of view, so that a slow one that has been overtaken gives up. */
  #turn = 0;
  #showProjects = attempt(() => showProjects(this.project));
  #everywhere = [
    bind(["b"], "Take back your last answer", () => this.review.undo()),
    ...PLACES.map(({ hash, label, key }) => bind([key], label, () => this.goTo(hash))),
    bind(["p"], "Projects", () => this.#showProjects()),
    bind(["t"], "Light or dark", toggleTheme),
    bind(["?"], "This list", () => this.#showKeys()),
  ];

  constructor(project) {
    this.project = project;
    this.storage = new Storage(project.info.id);
    this.outbox = new Outbox(this.storage, project);
    const queue = (isSweep) =>
      new TaskQueue(this.storage, this.outbox, { pageSize: pageSizeForWindow, isSweep });
    this.queues = { review: queue(false), sweep: queue(true) };
    this.review = new Review(this);
    this.uploader = new Uploader(project);
  }

  get queue() {
    return this.place.hash === "#sweep" ? this.queues.sweep : this.queues.review;
  }

  start() {
    const { outbox, project, queue } = this;
    document.title = `${project.info.name} · yesbox`;
    this.#updateHeader = mountHeader(this, {
      undo: () => this.review.undo(),
      showKeys: () => this.#showKeys(),
      showProjects: () => this.#showProjects(),
    });
    reportOn(outbox);
    outbox.addEventListener("change", () => outbox.size === 0 && project.refresh());
    outbox.addEventListener("refused", ({ detail }) => queue.forgetAnswer(detail.entry.taskId));
    project.addEventListener("renamed", () => {
      this.invalidateTasks();
      // The overview follows the project by itself, and would lose its scrolling.
      if (location.hash !== "#overview") this.redraw();
    });
    listenForKeys(() => this.#bindings());
    addEventListener("popstate", () => this.redraw());
    this.uploader.watchDrops();
    outbox.flush();
    this.redraw();
  }

  /** Returns the signal that aborts when the view is replaced. */
  show(view) {
    this.#viewLifetime.abort();
    this.#viewLifetime = new AbortController();
    this.view = view;
    this.#keepOnly(view);
    main.inert = view.element.inert = false;
    this.#updateHeader();
    view.mount?.(this.#viewLifetime.signal);
    return this.#viewLifetime.signal;
  }

  /** Has the browser lay out and draw a view unseen, so that showing it later takes one frame. */
  rehearse(view) {
    view.element.inert = true;
    this.#keepOnly(this.view, view);
    view.layOut();
  }

  #keepOnly(...views) {
    const wanted = views.map(({ element }) => element);
    for (const child of [...main.children]) if (!wanted.includes(child)) child.remove();
    main.append(...wanted.filter((element) => !element.isConnected));
  }

  /** Leaves the view in sight but deaf, until the next one is ready. */
  freeze() {
    main.inert = true;
  }

  goTo(hash) {
    if (location.hash !== hash) history.pushState(null, "", hash);
    this.redraw();
  }

  leaveImage() {
    this.goTo(this.place.hash);
  }

  invalidateTasks() {
    for (const queue of Object.values(this.queues)) queue.invalidate();
  }

  retire() {
    this.#turn++;
    this.review.stop();
    this.outbox.handOver();
    this.show(otherTabView());
    this.#isRetired = true;
    document.getElementById("header").inert = true;
  }

  /** Shows what the address names, loaded afresh. */
  async redraw() {
    if (this.#isRetired) return;
    const turn = ++this.#turn;
    const [, imageId, labelId] = location.hash.match(/^#image\/([0-9a-f]+)(?:\/(\w+))?$/) ?? [];
    this.review.stop();
    if (!imageId) this.#enter(PLACES.find(({ hash }) => hash === location.hash) ?? PLACES[0]);
    if (!imageId && !this.place.view) return this.review.advance();
    this.freeze();
    try {
      const view = await (imageId ? imageView(this, imageId, labelId) : this.place.view(this));
      if (turn === this.#turn) this.show(view);
    } catch (error) {
      if (turn !== this.#turn) return;
      if (!imageId) return this.show(failedView(error, () => this.redraw()));
      notify("action", error.message);
      this.leaveImage();
    }
  }

  #enter(place) {
    // A sweep task shows the boxes of the moment it was handed out, and others may follow now.
    const isLeavingSweep = this.queue.isSweep && place !== this.place;
    if (isLeavingSweep) this.queue.release({ keepsBegun: true }).catch(() => {});
    this.place = place;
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

// The project's classes and progress, kept fresh for whichever views are listening.

import { get, post } from "./api.js";

const REFRESH_MS = 2500;

/** Fires "change". */
export class Project extends EventTarget {
  info;
  progress;
  #latestRequest = 0;

  static async load() {
    const project = new Project();
    await project.#read();
    setInterval(() => document.hidden || project.refresh(), REFRESH_MS);
    return project;
  }

  get classNames() {
    return this.info.classes.map(({ name }) => name);
  }

  /** Stale counts do no harm, and whatever the reviewer is doing reports its own failure. */
  refresh() {
    return this.#read().catch(() => {});
  }

  async addClasses(names) {
    await post("classes", { names });
    await this.#read();
  }

  async #read() {
    const request = ++this.#latestRequest;
    const { info, progress } = await get("project");
    if (request < this.#latestRequest && this.info) return;
    if (JSON.stringify([info, progress]) === JSON.stringify([this.info, this.progress])) return;
    Object.assign(this, { info, progress });
    this.dispatchEvent(new Event("change"));
  }
}

// The project's classes and progress, kept fresh for whichever views are listening.

import { get, post } from "./api.js";
import { Storage } from "./storage.js";

const REFRESH_MS = 2500;

/** Fires "change", and after it "renamed" if a class has been renamed or merged. */
export class Project extends EventTarget {
  info;
  progress;
  /** Who is at the page, and what they may do. */
  person;
  #latestRequest = 0;
  /** By every name that this browser has seen a class under. */
  #classIds;

  static async load() {
    const project = new Project();
    [project.person] = await Promise.all([get("person"), project.#read()]);
    setInterval(() => document.hidden || project.refresh(), REFRESH_MS);
    return project;
  }

  get classNames() {
    return this.info.classes.map(({ name }) => name);
  }

  guidelineOf(className) {
    return this.info.classes.find(({ name }) => name === className)?.guideline ?? "";
  }

  /** A copy in which every `class_name` is up to date, so that a rename loses no unsent work. */
  withCurrentNames(value) {
    const current = (name) => {
      const id = this.#classIds.get(name);
      const keptId = this.info.merged_into[id] ?? id;
      return this.info.classes.find((each) => each.id === keptId)?.name ?? name;
    };
    const revive = (key, part) => (key === "class_name" ? current(part) : part);
    return value && JSON.parse(JSON.stringify(value), revive);
  }

  /** Stale counts do no harm, and whatever the reviewer is doing reports its own failure. */
  refresh() {
    return this.#read().catch(() => {});
  }

  /** Posts a change, and resolves to its reply once the project shows it. */
  async change(path, body) {
    const reply = await post(path, body);
    await this.refresh();
    return reply;
  }

  async #read() {
    const request = ++this.#latestRequest;
    const { info, progress } = await get("project");
    if (request < this.#latestRequest && this.info) return;
    if (JSON.stringify([info, progress]) === JSON.stringify([this.info, this.progress])) return;
    const namesBefore = this.info ? this.classNames : [];
    Object.assign(this, { info, progress });
    this.#rememberNames();
    this.dispatchEvent(new Event("change"));
    const names = new Set(this.classNames);
    if (namesBefore.some((name) => !names.has(name))) this.dispatchEvent(new Event("renamed"));
  }

  #rememberNames() {
    const storage = new Storage(this.info.id);
    const current = this.info.classes.map(({ name, id }) => [name, id]);
    this.#classIds = new Map([...storage.get("classIds", []), ...current]);
    storage.set("classIds", [...this.#classIds]);
  }
}

// Answers wait here, on disk, until the server has acknowledged them. They go out in order.
// The server ignores a repeat, so an answer whose acknowledgement was lost is simply sent again.

import { painted, post, sleep } from "./api.js";

const RETRY_MS = [300, 1000, 2000, 4000];

/** Fires "change" whenever its state does, and "refused" with an answer that was turned down. */
export class Outbox extends EventTarget {
  /** Why the oldest answer has not gone out, or null. */
  problem = null;
  #storage;
  #project;
  #entries;
  #isSending = false;
  #failures = 0;
  #retryTimer;

  constructor(storage, project) {
    super();
    this.#storage = storage;
    this.#project = project;
    this.#entries = storage.get("outbox", []);
    addEventListener("online", () => this.flush());
  }

  get size() {
    return this.#entries.length;
  }

  get taskIds() {
    return this.#entries.map((entry) => entry.taskId).filter(Boolean);
  }

  /** Takes `{ path, body, summary, taskId }`; an edit to an image or to tags has no task id. */
  add(entry) {
    this.#keep([...this.#entries, entry]);
    // On a laptop the server shares the processor, and the next task goes first.
    painted().then(() => this.flush());
  }

  async flush() {
    if (this.#isSending) return;
    this.#isSending = true;
    clearTimeout(this.#retryTimer);
    while (this.size > 0 && (await this.#send(this.#entries[0])));
    this.#isSending = false;
  }

  /** Leaves what is stored to another tab, which this one must not overwrite. */
  handOver() {
    this.#storage = null;
    this.problem = null;
    this.#keep([]);
  }

  /** The way out when the server fails on one answer every time. */
  discardOldest() {
    this.#settle(this.#entries[0]);
    this.flush();
  }

  /** Resolves once nothing is waiting. */
  async emptied() {
    while (this.size > 0) {
      await new Promise((resolve) => this.addEventListener("change", resolve, { once: true }));
    }
  }

  /** Resolves once nothing is waiting, or after a while: what is read next should show it all. */
  caughtUp(milliseconds = 2000) {
    return Promise.race([this.emptied(), sleep(milliseconds)]);
  }

  /** Returns whether to go on to the next. */
  async #send(entry) {
    try {
      await post(entry.path, this.#project.withCurrentNames(entry.body));
    } catch (error) {
      if (!error.isRefusal) {
        this.#retryLater(error);
        return false;
      }
      this.dispatchEvent(new CustomEvent("refused", { detail: { entry, error } }));
    }
    this.#settle(entry);
    return true;
  }

  #retryLater(error) {
    const delay = RETRY_MS[Math.min(this.#failures++, RETRY_MS.length - 1)];
    this.#retryTimer = setTimeout(() => this.flush(), delay);
    this.problem = error;
    this.dispatchEvent(new Event("change"));
  }

  #settle(entry) {
    this.problem = null;
    this.#failures = 0;
    this.#keep(this.#entries.filter((other) => other !== entry));
  }

  #keep(entries) {
    this.#entries = entries;
    this.#storage?.set("outbox", entries);
    this.dispatchEvent(new Event("change"));
  }
}

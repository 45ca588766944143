// The tasks that this browser holds: the one on screen, then the one fetched ahead.
//
// Only their ids are stored. The server hands a reviewer's unanswered task out again unless it is
// listed as held, so listing all but one id fetches that very task, if it still stands.

import { post } from "./api.js";

const UNDO_DEPTH = 50;
/** Begins the id of a place that is kept for a task that the server has yet to hand out. */
const RESERVED = "reserved-";

export class TaskQueue {
  #storage;
  #outbox;
  #pageSize;
  #idsKey;
  #ids;
  #tasks = new Map();
  #lastCall = Promise.resolve();

  /** The sweep has a queue of its own. The history of answers is one for both. */
  constructor(storage, outbox, { pageSize, isSweep = false }) {
    this.isSweep = isSweep;
    this.#idsKey = isSweep ? "sweepTasks" : "tasks";
    this.#storage = storage;
    this.#outbox = outbox;
    this.#pageSize = pageSize;
    this.#ids = storage.get(this.#idsKey, []);
  }

  /** The task to show, if it is here already. */
  get ready() {
    return this.#tasks.get(this.#ids[0]);
  }

  /** Answered tasks as `{ taskId, summary, isSweep }`, oldest first. */
  get history() {
    return this.#storage.get("history", []);
  }

  get includesUnlikely() {
    return this.#storage.get("unlikely", false);
  }

  set includesUnlikely(value) {
    this.#storage.set("unlikely", value);
  }

  /** Resolves to `{ task }`, or to `{ progress }` if there is none. */
  current() {
    return this.#inTurn(() => this.#load(0));
  }

  ahead() {
    return this.#inTurn(() => this.#load(1));
  }

  answer(task, body, summary) {
    const taskId = task.id;
    const entry = { taskId, summary, isSweep: this.isSweep };
    this.#storage.set("history", [...this.history, entry].slice(-UNDO_DEPTH));
    this.#tasks.delete(taskId);
    this.#outbox.add({ path: `tasks/${taskId}/${task.kind}`, body, summary, taskId });
    // Corrections go before the page fetched ahead, while the loose boxes are fresh in mind.
    const corrections = Object.entries(body.answers ?? {})
      .filter(([, mark]) => mark.verdict === "loose")
      .map(([cropId]) => RESERVED + cropId);
    this.#keep([...corrections, ...this.#ids.filter((id) => id !== taskId)]);
  }

  forgetAnswer(taskId) {
    const others = this.history.filter((entry) => entry.taskId !== taskId);
    this.#storage.set("history", others);
  }

  /** Takes back the latest answer. Its task comes first again, with the marks that it had. */
  undo() {
    return this.#inTurn(async () => {
      const { taskId } = this.history.at(-1);
      const { task } = await post(`tasks/${taskId}/undo`).catch((error) => {
        if (error.isRefusal) this.forgetAnswer(taskId);
        throw error;
      });
      this.forgetAnswer(taskId);
      this.#storage.updateDraft(task.id, { work: this.#storage.draft(taskId).work });
      // The others are fetched afresh: a correction, say, may have gone with the answer.
      this.#tasks = new Map([[task.id, task]]);
      this.#keep([task.id, ...this.#leasedIds.filter((id) => id !== task.id)]);
    });
  }

  /** Has the tasks fetched afresh, after a change that may have overtaken them. */
  invalidate() {
    this.#tasks.clear();
  }

  /** Hands back tasks unanswered: all, or with `keepsBegun` those on which no work was done. */
  release({ keepsBegun = false } = {}) {
    this.invalidate();
    return this.#inTurn(async () => {
      const kept = this.#leasedIds.filter((id) => keepsBegun && this.#storage.draft(id).work);
      const others = this.#leasedIds.filter((id) => !kept.includes(id));
      await Promise.all(others.map((id) => post(`tasks/${id}/release`)));
      this.invalidate();
      this.#keep(kept);
    });
  }

  get #leasedIds() {
    return this.#ids.filter((id) => !id.startsWith(RESERVED));
  }

  /** Two leases at once would name the same held tasks, and so could get the same new one. */
  #inTurn(call) {
    this.#lastCall = this.#lastCall.then(call, call);
    return this.#lastCall;
  }

  async #load(position) {
    const wanted = this.#ids[position];
    if (this.#tasks.has(wanted)) return { task: this.#tasks.get(wanted) };
    const reply = await post("tasks/next", {
      held: [...this.#leasedIds.filter((id) => id !== wanted), ...this.#outbox.taskIds],
      max_crops: this.#pageSize(),
      sweep: this.isSweep,
      include_unlikely: this.includesUnlikely,
    });
    if (reply.task) {
      const { id } = reply.task;
      this.#tasks.set(id, reply.task);
      this.#keep(wanted ? this.#ids.map((old) => (old === wanted ? id : old)) : [...this.#ids, id]);
    } else if (wanted) {
      this.#keep(this.#ids.filter((id) => id !== wanted));
      return this.#load(position);
    }
    return reply;
  }

  #keep(ids) {
    this.#ids = ids;
    this.#storage.set(this.#idsKey, ids);
  }
}

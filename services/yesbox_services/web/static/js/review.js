// The loop as the reviewer sees it: a task, then the next, or the reason that there is none.

import { painted, sleep } from "./api.js";
import { correctionView, drawingView, prefetchImage } from "./editor/views.js";
import { MIN_PAGE_SIZE } from "./grid/layout.js";
import { pageView } from "./grid/page.js";
import { notify } from "./notices.js";
import { statusView } from "./panels/status.js";
import { Stopwatch } from "./stopwatch.js";

const VIEWS = { page: pageView, drawing: drawingView, correction: correctionView };
const POLL_MS = { finished: 3000, swept: 3000, blocked: 3000, otherwise: 600 };
const PREFETCH_AGAIN_MS = 1500;
// Nobody judges a task this fast: it is the second half of a double press.
const SHORTEST_LOOK_MS = 250;

export class Review {
  #app;
  /** Counts the calls of `advance` and `stop`, so that an overtaken one gives up. */
  #turn = 0;
  #isUndoing = false;
  /** Runs for the task on screen. */
  #stopwatch;
  /** The task fetched ahead, with its whole `view` if it is a page, or else its `picture`. */
  #next = {};

  constructor(app) {
    this.#app = app;
  }

  stop() {
    this.#turn++;
  }

  async advance() {
    const { queue, outbox, project } = this.#app;
    const turn = ++this.#turn;
    if (queue.ready) return this.#showTask(queue.ready);
    this.#app.freeze();
    // What comes next depends on the last answer, so give that a moment to arrive.
    await outbox.caughtUp(600);
    for (let shownKey; turn === this.#turn;) {
      const wasSaving = outbox.size > 0;
      const { task, progress, error } = await queue.current().catch((error) => ({ error }));
      if (task && !knowsClassesOf(task, project)) await project.refresh();
      if (turn !== this.#turn) return;
      if (task) return this.#showTask(task);
      const phase = error ? "unreachable" : wasSaving ? "saving" : phaseOf(progress, queue);
      const key = [phase, !project.classNames.length, !progress?.images, progress?.problem].join();
      if (key !== shownKey) this.#app.show(statusView(this.#app, phase, progress ?? error));
      else this.#app.view.update?.(progress ?? error);
      shownKey = key;
      await sleep(POLL_MS[phase] ?? POLL_MS.otherwise);
    }
  }

  async undo() {
    const { queues, outbox } = this.#app;
    if (this.#isUndoing) return;
    this.#isUndoing = true;
    try {
      await outbox.caughtUp();
      if (outbox.size > 0) throw new Error("it has not been saved yet.");
      const latest = queues.review.history.at(-1);
      if (!latest) return;
      await (latest.isSweep ? queues.sweep : queues.review).undo();
      this.#app.project.refresh();
      this.#app.goTo(latest.isSweep ? "#sweep" : "#review");
    } catch (error) {
      notify("action", `Cannot take back the answer: ${error.message}`);
    } finally {
      this.#isUndoing = false;
    }
  }

  #showTask(task) {
    const prepared = this.#next.task === task && this.#next.view;
    const view = prepared && !prepared.hasFailedPictures ? prepared : this.#viewOf(task);
    if (prepared) this.#next = {};
    const stopwatch = new Stopwatch(this.#app.storage.draft(task.id).seconds);
    this.#stopwatch = stopwatch;
    this.#app.show(view).addEventListener("abort", () => stopwatch.stop());
    this.#prefetchPast(task);
  }

  #viewOf(task) {
    const { storage, queue, project } = this.#app;
    const view = VIEWS[task.kind](this.#app, task, {
      saved: project.withCurrentNames(storage.draft(task.id).work),
      save: (work) => storage.updateDraft(task.id, { work, seconds: this.#stopwatch.read() }),
      submit: (answer, summary) => {
        if (this.#stopwatch.millisecondsToLastInput < SHORTEST_LOOK_MS || this.#isUndoing) return;
        queue.answer(task, { ...answer, seconds_spent: this.#stopwatch.read() }, summary);
        this.advance();
      },
    });
    view.element.dataset.task = task.id;
    return view;
  }

  async #prefetchPast(shown) {
    const { queue, project } = this.#app;
    const turn = this.#turn;
    for (await painted(); turn === this.#turn; await sleep(PREFETCH_AGAIN_MS)) {
      if (!isWorthFetchingPast(shown, project.progress)) continue;
      // A failure here costs only time: the task is asked for again when it is needed.
      const { task } = await queue.ahead().catch(() => ({}));
      if (!task) continue;
      if (turn === this.#turn) this.#prepare(task);
      return;
    }
  }

  #prepare(task) {
    if (task.kind !== "page") {
      this.#next = { picture: prefetchImage(task) };
      return;
    }
    if (task !== this.#next.task) this.#next = { task, view: this.#viewOf(task) };
    this.#app.rehearse(this.#next.view);
  }
}

/** The sweep does not wait for the loop, so only an empty project holds it up. */
function phaseOf(progress, queue) {
  const hasBegun = progress.images > 0 && progress.classes.length > 0;
  return queue.isSweep && (hasBegun || progress.phase !== "empty") ? "swept" : progress.phase;
}

/**
 * Whether another example must be drawn depends on this one. And a short page with nothing behind
 * it means a thin queue, which makes a fuller page if it is left to fill.
 */
function isWorthFetchingPast(task, { likely_candidates: likely }) {
  if (task.kind !== "page") return task.kind === "correction" || task.sweep;
  return task.crops.length >= MIN_PAGE_SIZE || likely > task.crops.length;
}

function knowsClassesOf(task, project) {
  const names = task.class_names ?? [task.class_name ?? task.crop.class_name];
  return names.every((name) => project.classNames.includes(name));
}

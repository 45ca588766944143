// The loop as the reviewer sees it: a task, then the next, or the reason that there is none.

import { sleep } from "./api.js";
import { correctionView, drawingView, prefetchImage } from "./editor/views.js";
import { MIN_PAGE_SIZE } from "./grid/layout.js";
import { prefetchCrops } from "./grid/tile.js";
import { gridView } from "./grid/view.js";
import { notify } from "./notices.js";
import { statusView } from "./panels/status.js";
import { Stopwatch } from "./stopwatch.js";

const VIEWS = { page: gridView, drawing: drawingView, correction: correctionView };
const POLL_MS = { finished: 3000, blocked: 3000, otherwise: 600 };
// Nobody judges a task this fast: it is the second half of a double press.
const SHORTEST_LOOK_MS = 250;

export class Review {
  #app;
  /** Counts the calls of `advance` and `stop`, so that an overtaken one gives up. */
  #turn = 0;
  #isUndoing = false;
  /** Referenced only so that the browser keeps them decoded. */
  #prefetchedPictures;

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
    await Promise.race([outbox.emptied(), sleep(500)]);
    for (let shownKey; turn === this.#turn; ) {
      const wasSaving = outbox.size > 0;
      const { task, progress, error } = await queue.current().catch((error) => ({ error }));
      if (task && !knowsClassesOf(task, project)) await project.refresh();
      if (turn !== this.#turn) return;
      if (task) return this.#showTask(task);
      const phase = error ? "unreachable" : wasSaving ? "saving" : progress.phase;
      const key = [phase, project.classNames.length === 0, progress?.problem].join();
      if (key !== shownKey) this.#app.show(statusView(this.#app, phase, progress ?? error));
      else this.#app.view.update?.(progress ?? error);
      shownKey = key;
      await sleep(POLL_MS[phase] ?? POLL_MS.otherwise);
    }
  }

  async undo() {
    const { queue, outbox } = this.#app;
    if (this.#isUndoing) return;
    this.#isUndoing = true;
    try {
      await Promise.race([outbox.emptied(), sleep(2000)]);
      if (outbox.size > 0) throw new Error("it has not been saved yet.");
      if (queue.history.length === 0) return;
      await queue.undo();
      this.#app.project.refresh();
      this.#app.goTo("#review");
    } catch (error) {
      notify("action", `Cannot take back the answer: ${error.message}`);
    } finally {
      this.#isUndoing = false;
    }
  }

  #showTask(task) {
    const { storage, queue } = this.#app;
    const draft = storage.draft(task.id);
    const stopwatch = new Stopwatch(draft.seconds);
    const view = VIEWS[task.kind](this.#app, task, {
      saved: draft.work,
      save: (work) => storage.updateDraft(task.id, { work, seconds: stopwatch.read() }),
      submit: (answer, summary) => {
        if (stopwatch.millisecondsToLastInput < SHORTEST_LOOK_MS || this.#isUndoing) return;
        queue.answer(task, { ...answer, seconds_spent: stopwatch.read() }, summary);
        this.advance();
      },
    });
    view.element.dataset.task = task.id;
    this.#app.show(view).addEventListener("abort", () => stopwatch.stop());
    if (isWorthFetchingPast(task)) this.#prefetch();
  }

  async #prefetch() {
    const turn = this.#turn;
    // A failure here costs only time: the task is asked for again when it is needed.
    const { task } = await this.#app.queue.ahead().catch(() => ({}));
    if (task) {
      this.#prefetchedPictures = task.kind === "page" ? prefetchCrops(task) : prefetchImage(task);
    } else {
      await sleep(3000);
      if (turn === this.#turn) this.#prefetch();
    }
  }
}

/**
 * Whether another image must be drawn on depends on this one. And a short page means a thin queue,
 * which makes a fuller page if it is left to fill.
 */
function isWorthFetchingPast(task) {
  return task.kind === "page" ? task.crops.length >= MIN_PAGE_SIZE : task.kind !== "drawing";
}

function knowsClassesOf(task, project) {
  const names = task.class_names ?? [task.class_name ?? task.crop.class_name];
  return names.every((name) => project.classNames.includes(name));
}

// What the browser keeps for one project, so that a reload loses nothing.

const DRAFTS_KEPT = 60;

export class Storage {
  #prefix;

  constructor(projectId) {
    this.#prefix = `yesbox:${projectId}:`;
  }

  get(name, otherwise) {
    return JSON.parse(localStorage.getItem(this.#prefix + name)) ?? otherwise;
  }

  set(name, value) {
    localStorage.setItem(this.#prefix + name, JSON.stringify(value));
  }

  /** Work on a task or an image. It outlives the answer, because an undo brings it back. */
  draft(id) {
    return this.get(`draft:${id}`, {});
  }

  updateDraft(id, changes) {
    const ids = [...this.get("drafts", []).filter((other) => other !== id), id];
    for (const oldest of ids.splice(0, ids.length - DRAFTS_KEPT)) this.dropDraft(oldest);
    this.set("drafts", ids);
    this.set(`draft:${id}`, { ...this.draft(id), ...changes });
  }

  dropDraft(id) {
    localStorage.removeItem(`${this.#prefix}draft:${id}`);
  }
}

// Sends dropped or chosen files to the project, a few at a time, and says how that went.

import { get, upload } from "../api.js";
import { openSheet } from "../dialogs.js";
import { button, count, h, number } from "../dom.js";
import { announce, dismissButton, notify } from "../notices.js";

export const MAX_FILES = 50_000;
// A browser has six connections to a host, and the review needs some of them meanwhile.
const AT_ONCE = 3;
const MOST_LISTED = 500;

/** Fires "done". A file is `{ name, read() }`, with its path as the name. */
export class Uploader extends EventTarget {
  #project;
  #running = null;

  constructor(project) {
    super();
    this.#project = project;
    addEventListener("beforeunload", (event) => this.#running && event.preventDefault());
  }

  /** Files may be dropped on any view. Left alone, the browser would open them in its place. */
  watchDrops() {
    const hasFiles = ({ dataTransfer }) => dataTransfer?.types.includes("Files");
    const highlight = (isOn) => document.body.classList.toggle("dropping", isOn);
    addEventListener("dragover", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      highlight(this.#project.person.may_manage);
    });
    addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || highlight(false));
    addEventListener("drop", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      highlight(false);
      // The items can be read only during the event.
      const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
      this.add(items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile()));
    });
  }

  /** Takes `File`s, and the entries of dropped files and folders. */
  async add(sources) {
    if (!this.#project.person.may_manage) return notify("action", "Only an admin adds images.");
    if (this.#running) return notify("action", "Wait for this upload to end, then add more.");
    this.#running = new AbortController();
    const outcome = { added: 0, known: 0, leftOut: [] };
    try {
      await this.#send(await listFiles(sources), outcome);
    } catch (error) {
      outcome.problem = this.#running.signal.aborted ? "The upload was stopped." : error.message;
      this.#running.abort();
    }
    this.#running = null;
    report(outcome);
    await this.#project.refresh();
    this.dispatchEvent(new Event("done"));
  }

  async #send(files, outcome) {
    const running = this.#running;
    const { suffixes, max_bytes: maxBytes } = await get("uploads");
    const bar = h("progress", { max: files.length, value: 0, "aria-label": "Upload" });
    const stop = button("Stop", () => running.abort());
    const text = notify("upload", "Uploading…", { symbol: "upload", actions: [bar, stop] });
    // A screen reader would read out every step.
    text.ariaLive = "off";

    async function send({ name, read }) {
      const leaveOut = (cause) => outcome.leftOut.push([name, cause]);
      if (!suffixes.some((suffix) => name.toLowerCase().endsWith(suffix))) {
        return leaveOut("not an image; `yesbox import` takes videos, zips and label files");
      }
      const file = await read().catch(() => null);
      if (!file) return leaveOut("the file cannot be read");
      if (file.size > maxBytes) return leaveOut(`larger than the limit of ${maxBytes / 1e6} MB`);
      try {
        outcome[(await upload(name, file, running.signal)).known ? "known" : "added"]++;
      } catch (error) {
        if (error.status !== 400) throw error;
        leaveOut(error.message);
      }
    }

    const waiting = files.values();
    async function work() {
      for (const file of waiting) {
        await send(file);
        text.textContent = `Uploading: ${number(++bar.value)} of ${count(files.length, "file")}`;
      }
    }
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  }
}

async function listFiles(sources) {
  const files = [];
  async function visit(source) {
    const name = source.fullPath?.slice(1) ?? (source.webkitRelativePath || source.name);
    if (name.split("/").some((part) => part.startsWith("."))) return;
    if (!source.isDirectory) {
      const read = async () => (source.isFile ? new Promise(source.file.bind(source)) : source);
      if (files.push({ name, read }) <= MAX_FILES) return;
      throw new Error(
        `That is over ${number(MAX_FILES)} files; use \`yesbox import\` for so many.`,
      );
    }
    const reader = source.createReader();
    // A folder comes in batches, and an empty one ends it.
    for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length > 0;) {
      for (const entry of batch) await visit(entry);
    }
  }
  for (const source of sources) await visit(source);
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  return files.sort((a, b) => compare(a.name, b.name));
}

function report({ added, known, leftOut, problem }) {
  const sentences = [
    problem,
    `Added ${count(added, "image")}.`,
    known > 0 && `${count(known, "was", "were")} here already.`,
    leftOut.length > 0 && `Left out ${count(leftOut.length, "file")}.`,
  ];
  const message = sentences.filter(Boolean).join(" ");
  if (!problem && leftOut.length === 0) return announce("upload", message);
  const row = ([name, cause]) => h("li", {}, h("b", {}, name), h("span.hint", {}, cause));
  const list = () => h("ul.rows", {}, leftOut.slice(0, MOST_LISTED).map(row));
  const why = leftOut.length > 0 && button("See why", () => openSheet("Files left out", list()));
  notify("upload", message, { actions: [why, dismissButton("upload")] });
}

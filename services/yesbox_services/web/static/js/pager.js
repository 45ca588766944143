// Walks a listing a page at a time. The place is kept, so that a trip to the editor returns to it.

import { get } from "./api.js";
import { button, h } from "./dom.js";
import { bind } from "./keys.js";

export class Pager {
  #app;
  #key;
  #nextToken = "";

  constructor(app, name) {
    this.#app = app;
    this.#key = `pages:${name}`;
  }

  /** The token of each page after the first, up to this one. */
  get #tokens() {
    return this.#app.storage.get(this.#key, []);
  }

  get hasNext() {
    return this.#nextToken !== "";
  }

  /** Resolves to the reply, which has `items`. Falls back if the page has gone meanwhile. */
  async load(path, query) {
    await this.#app.outbox.caughtUp();
    const token = this.#tokens.at(-1) ?? "";
    const reply = await get(path, { ...query, page_token: token }).catch((error) => {
      if (token && error.isRefusal) return { items: [] };
      throw error;
    });
    if (token && reply.items.length === 0) {
      this.#app.storage.set(this.#key, this.#tokens.slice(0, -1));
      return this.load(path, query);
    }
    this.#nextToken = reply.next_page_token;
    return reply;
  }

  rewind() {
    this.#turnTo([]);
  }

  next() {
    if (this.hasNext) this.#turnTo([...this.#tokens, this.#nextToken]);
  }

  previous() {
    if (this.#tokens.length > 0) this.#turnTo(this.#tokens.slice(0, -1));
  }

  get keys() {
    return [
      bind(["]", "PageDown"], "Next page", () => this.next()),
      bind(["[", "PageUp"], "Previous page", () => this.previous()),
      bind(["Home"], "First page", () => this.rewind()),
    ];
  }

  controls() {
    const number = this.#tokens.length + 1;
    return h(
      "div.pager",
      {},
      button("Previous", () => this.previous(), { key: "[", disabled: number === 1 }),
      h("span.hint", {}, `Page ${number}`),
      button("Next", () => this.next(), { key: "]", disabled: !this.hasNext }),
    );
  }

  #turnTo(tokens) {
    this.#app.storage.set(this.#key, tokens);
    this.#app.redraw();
  }
}

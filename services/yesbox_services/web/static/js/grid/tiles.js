// All the tiles of a board, sized to fit its well. The crops of a track share one frame.

import { h } from "../dom.js";
import { cellsOf, fitTiles, spansOf, tileAspect } from "./layout.js";
import { isSame, tally } from "./marks.js";
import { Tile } from "./tile.js";

// Mirrored in grid.css.
const PADDING = [16, 10];

export class Tiles {
  grid = h("div.grid", { role: "listbox", tabindex: 0, "aria-multiselectable": "true" });
  well = h("div.grid-well", {}, this.grid);
  #aspect;
  /** `{ element, first, last }` for each tile of several crops. */
  #tracks = [];

  /** `toolsFor(isInTrack)` gives the tools in a crop's caption. */
  constructor(items, { toolsFor, onPictureChange }) {
    this.spans = spansOf(items);
    this.crops = [];
    this.#aspect = tileAspect(items);
    this.grid.style.setProperty("--aspect", this.#aspect);
    for (const [first, last] of this.spans) {
      const options = { tools: toolsFor(last > first), onPictureChange };
      const crops = items
        .slice(first, last + 1)
        .map((item, offset) => new Tile(item, first + offset, this.#aspect, options));
      this.crops.push(...crops);
      if (last === first) this.grid.append(crops[0].element);
      else this.#addTrack(crops, first, last);
    }
  }

  get hasTracks() {
    return this.#tracks.length > 0;
  }

  someAre(pictureState) {
    return this.crops.some((crop) => crop.pictureState === pictureState);
  }

  /** Returns the `[row, column]` of each crop. */
  fit() {
    const room = [this.well.clientWidth - 2 * PADDING[0], this.well.clientHeight - 2 * PADDING[1]];
    const { columns, tileWidth } = fitTiles(this.spans, this.#aspect, ...room);
    this.grid.style.gridTemplateColumns = `repeat(${columns}, ${tileWidth}px)`;
    for (const { element, first, last } of this.#tracks) {
      element.style.gridColumn = `span ${Math.min(last - first + 1, columns)}`;
    }
    return cellsOf(this.spans, columns);
  }

  show(marks, words, cursor) {
    for (const [first, last] of this.spans) {
      for (let index = first; index <= last; index++) {
        const continues = index > first && isSame(marks[index], marks[index - 1]);
        const state = { hasCursor: index === cursor, continues };
        this.crops[index].show(marks[index], words[index], state);
      }
    }
    for (const { element, first, last } of this.#tracks) {
      const [commonest] = tally(marks.slice(first, last + 1)).sort((a, b) => b[1] - a[1]);
      element.dataset.verdict = commonest[0];
    }
    this.grid.setAttribute("aria-activedescendant", this.crops[cursor].element.id);
  }

  /** Scrolls on if some are below the fold, and returns whether it had to. */
  revealMore() {
    const { scrollHeight, scrollTop, clientHeight } = this.well;
    const hasMore = scrollHeight - scrollTop - clientHeight > 24;
    if (hasMore) this.well.scrollBy({ top: clientHeight * 0.8 });
    return hasMore;
  }

  #addTrack(crops, first, last) {
    const label = `One object in ${crops.length} frames`;
    const element = h("div.track", { role: "group", "aria-label": label, "data-index": first });
    element.append(...crops.map((crop) => crop.element));
    this.#tracks.push({ element, first, last });
    this.grid.append(element);
  }
}

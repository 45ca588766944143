// Sizes the tiles so that the whole page is in sight at once, and frames each crop.

import { clamp } from "../dom.js";

// These three are mirrored in grid.css.
const GAP = 8;
const BORDER = 3;
const CAPTION_HEIGHT = 22;

export const MIN_PAGE_SIZE = 12;
const MAX_PAGE_SIZE = 60;
const MIN_TILE_WIDTH = 84;
const MAX_PICTURE_SIDE = 340;
const COMFORTABLE_TILE_AREA = 165 * 185;
const BARS_HEIGHT = 190;
/** The share of a box's width or height that is shown beyond each of its sides. */
const CONTEXT = 0.2;
const MIN_CONTEXT_PIXELS = 8;

/** As many crops as this window shows at a size that can be judged at a glance. */
export function pageSizeForWindow(tileArea = COMFORTABLE_TILE_AREA) {
  const fitting = (innerWidth * (innerHeight - BARS_HEIGHT)) / tileArea;
  return clamp(Math.floor(fitting / 6) * 6, MIN_PAGE_SIZE, MAX_PAGE_SIZE);
}

/** An item with no box is its whole image. */
export function boxOf({ box, image }) {
  return box ?? [0, 0, image.width, image.height];
}

/** Width over height. It follows the page's boxes, so that people get tall tiles and cars wide. */
export function tileAspect(items) {
  const aspects = items.map(boxOf).map(([x1, y1, x2, y2]) => (x2 - x1) / (y2 - y1));
  const median = aspects.sort((a, b) => a - b)[Math.floor(aspects.length / 2)];
  return clamp(median, 0.62, 1.4);
}

/** The `[first, last]` index of each tile. The crops of a track make one tile. */
export function spansOf(items) {
  const spans = [];
  items.forEach(({ track }, index) => {
    if (track && track === items[index - 1]?.track) spans.at(-1)[1] = index;
    else spans.push([index, index]);
  });
  return spans;
}

/** The `[row, column]` of each crop. A tile is never split, unless it is longer than a row. */
export function cellsOf(spans, columns) {
  const cells = [];
  let next = 0;
  const endRow = () => (next = Math.ceil(next / columns) * columns);
  for (const [first, last] of spans) {
    const length = last - first + 1;
    if ((next % columns) + length > columns) endRow();
    for (const end = next + length; next < end; next++) {
      cells.push([Math.floor(next / columns), next % columns]);
    }
    if (length > columns) endRow();
  }
  return cells;
}

/** The number of columns that gives the largest crops, and their width. */
export function fitTiles(spans, aspect, width, height) {
  const largest = MAX_PICTURE_SIDE * Math.min(aspect, 1);
  let best = { columns: 1, tileWidth: 0 };
  for (let columns = 1; columns <= spans.at(-1)[1] + 1; columns++) {
    const rows = cellsOf(spans, columns).at(-1)[0] + 1;
    const byWidth = (width + GAP) / columns - GAP;
    const pictureHeight = (height + GAP) / rows - GAP - CAPTION_HEIGHT - 2 * BORDER;
    const tileWidth = Math.floor(Math.min(byWidth, pictureHeight * aspect + 2 * BORDER, largest));
    if (tileWidth > best.tileWidth) best = { columns, tileWidth };
  }
  if (best.tileWidth >= MIN_TILE_WIDTH) return best;
  const columns = Math.max(Math.floor((width + GAP) / (MIN_TILE_WIDTH + GAP)), 1);
  return { columns, tileWidth: MIN_TILE_WIDTH };
}

/** The part of the image to show. The box is always central, so the eye need not hunt for it. */
export function regionAround([x1, y1, x2, y2], aspect) {
  const padded = (side) => side + 2 * Math.max(side * CONTEXT, MIN_CONTEXT_PIXELS);
  const width = Math.max(padded(x2 - x1), padded(y2 - y1) * aspect);
  const height = width / aspect;
  const [x, y] = [(x1 + x2) / 2, (y1 + y2) / 2];
  return [x - width / 2, y - height / 2, x + width / 2, y + height / 2];
}

export function asPercentOf([left, top, right, bottom], [x1, y1, x2, y2]) {
  const across = (x) => (100 * (x - left)) / (right - left);
  const down = (y) => (100 * (y - top)) / (bottom - top);
  return [across(x1), down(y1), across(x2), down(y2)];
}

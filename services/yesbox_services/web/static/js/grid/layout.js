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
export function pageSizeForWindow() {
  const fitting = (innerWidth * (innerHeight - BARS_HEIGHT)) / COMFORTABLE_TILE_AREA;
  return clamp(Math.floor(fitting / 6) * 6, MIN_PAGE_SIZE, MAX_PAGE_SIZE);
}

/** Width over height. It follows the page's boxes, so that people get tall tiles and cars wide. */
export function tileAspect(crops) {
  const aspects = crops.map(({ box: [x1, y1, x2, y2] }) => (x2 - x1) / (y2 - y1));
  const median = aspects.sort((a, b) => a - b)[Math.floor(aspects.length / 2)];
  return clamp(median, 0.62, 1.4);
}

/** The number of columns that gives the largest tiles, and their width. */
export function fitTiles(tileCount, aspect, width, height) {
  const largest = MAX_PICTURE_SIDE * Math.min(aspect, 1);
  let best = { columns: 1, tileWidth: 0 };
  for (let columns = 1; columns <= tileCount; columns++) {
    const rows = Math.ceil(tileCount / columns);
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

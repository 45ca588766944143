// Boxes are `[x1, y1, x2, y2]` and points `[x, y]`, in the image's pixels.

import { clamp } from "../dom.js";

const MIN_SIDE = 1;

/** The box with its corners in order and inside the image. */
export function tidied([x1, y1, x2, y2], { width, height }) {
  const span = (a, b, limit) => {
    const low = clamp(Math.min(a, b), 0, limit - MIN_SIDE);
    return [low, clamp(Math.max(a, b), low + MIN_SIDE, limit)];
  };
  const [[left, right], [top, bottom]] = [span(x1, x2, width), span(y1, y2, height)];
  return [left, top, right, bottom].map((value) => Math.round(value * 100) / 100);
}

/** Stops at the image's edge, keeping its size. */
export function moved([x1, y1, x2, y2], [across, down], image) {
  const dx = clamp(across, -x1, image.width - x2);
  const dy = clamp(down, -y1, image.height - y2);
  return tidied([x1 + dx, y1 + dy, x2 + dx, y2 + dy], image);
}

/** `edges` names the sides that move by compass point, such as "n" or "se". */
export function resized([x1, y1, x2, y2], edges, [across, down], image) {
  const by = (edge, distance) => (edges.includes(edge) ? distance : 0);
  return tidied(
    [x1 + by("w", across), y1 + by("n", down), x2 + by("e", across), y2 + by("s", down)],
    image,
  );
}

export function area([x1, y1, x2, y2]) {
  return Math.max(x2 - x1, 0) * Math.max(y2 - y1, 0);
}

export function sharedArea(first, second) {
  return area(first.map((value, index) => (index < 2 ? Math.max : Math.min)(value, second[index])));
}

export function iou(first, second) {
  const shared = sharedArea(first, second);
  return shared / (area(first) + area(second) - shared);
}

export function contains([x1, y1, x2, y2], [x, y], margin = 0) {
  return x >= x1 - margin && x <= x2 + margin && y >= y1 - margin && y <= y2 + margin;
}

/** The sides within `reach` of a point; empty if there are none. */
export function edgesNear(box, point, reach) {
  if (!contains(box, point, reach)) return "";
  const side = (value, low, high, [lowName, highName]) => {
    // Inside a small box the reach shrinks, so that its middle can still be grabbed.
    const inner = Math.min(reach, (high - low) / 4);
    return value <= low + inner ? lowName : value >= high - inner ? highName : "";
  };
  return side(point[1], box[1], box[3], "ns") + side(point[0], box[0], box[2], "we");
}

/** The index of the smallest box around a point, so that one inside another can be picked. */
export function smallestAround(boxes, point, margin) {
  const around = [...boxes.keys()].filter((index) => contains(boxes[index], point, margin));
  return around.sort((a, b) => area(boxes[a]) - area(boxes[b]))[0] ?? null;
}

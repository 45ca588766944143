// A line plot in SVG, which takes its colours from the theme.

import { svg } from "../dom.js";

const [WIDTH, HEIGHT] = [560, 170];
const [LEFT, RIGHT, TOP, BOTTOM] = [46, 14, 10, 24];
const MOST_DOTS = 40;

/** Round numbers from 0 to at least `top`. */
function ticksUpTo(top) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(top / 4, 1)));
  const step = [1, 2, 2.5, 5, 10]
    .map((factor) => factor * unit)
    .find((each) => Number.isInteger(each) && each * 4 >= top);
  return Array.from({ length: Math.max(Math.ceil(top / step), 1) + 1 }, (_, n) => n * step);
}

/**
 * `points` are `{ x, y, text, isMarked? }` in order of x, and `xTicks` are `[x, text]`.
 * `top` fixes the highest value of the other axis. `summary` is for those who cannot see it.
 */
export function linePlot(points, { xTicks, top, summary }) {
  const yTicks = ticksUpTo(top ?? Math.max(...points.map(({ y }) => y)));
  const [first, last] = [xTicks[0][0], xTicks.at(-1)[0]];
  const shareOf = (x) => (last > first ? (x - first) / (last - first) : 0.5);
  const across = (x) => LEFT + shareOf(x) * (WIDTH - LEFT - RIGHT);
  const down = (y) => HEIGHT - BOTTOM - (y / yTicks.at(-1)) * (HEIGHT - TOP - BOTTOM);
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  const anchorOf = (x) => ({ 0: "start", 1: "end" })[shareOf(x)] ?? "middle";
  const line = points.map(({ x, y }) => `${across(x)},${down(y)}`).join(" ");
  const feet = [points.at(-1), points[0]].map(({ x }) => `${across(x)},${down(0)}`).join(" ");
  const dot = ({ x, y, text, isMarked }) => {
    const look = isMarked ? "marked" : points.length > MOST_DOTS ? "faint" : "";
    const attributes = { cx: across(x), cy: down(y), r: isMarked ? 5.5 : 3, class: look };
    return svg("circle", attributes, svg("title", {}, text));
  };
  return svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
    yTicks.map((y) => [
      svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: down(y), y2: down(y) }),
      label(LEFT - 8, down(y) + 4, "end", y.toLocaleString("en", { notation: "compact" })),
    ]),
    xTicks.map(([x, text]) => label(across(x), HEIGHT - 5, anchorOf(x), text)),
    svg("polygon", { points: `${line} ${feet}` }),
    svg("polyline", { points: line }),
    points.map(dot),
  );
}

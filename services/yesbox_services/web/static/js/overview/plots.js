// The overview's two plots.

import { count, h } from "../dom.js";
import { linePlot } from "./plot.js";

const DAY_MS = 24 * 3600 * 1000;
const MOST_VERSION_TICKS = 10;

const blank = (text) => h("p.hint.no-plot", {}, text);

export function boxesPlot(history) {
  if (history.length === 0) return blank("The line starts with the first accepted box.");
  const [start, end] = [history[0], history.at(-1)].map(({ time }) => Date.parse(time));
  const clock = { hour: "2-digit", minute: "2-digit" };
  const style =
    end - start > DAY_MS / 2
      ? { month: "short", day: "numeric", ...clock }
      : { ...clock, second: end - start < 600_000 ? "2-digit" : undefined };
  const when = (time) => new Date(time).toLocaleString([], style);
  const points = history.map(({ time, boxes }) => {
    return {
      x: Date.parse(time),
      y: boxes,
      text: `${when(time)}: ${count(boxes, "box", "boxes")}`,
    };
  });
  const ticks = end - start > 2000 ? [start, (start + end) / 2, end] : [...new Set([start, end])];
  return linePlot(points, {
    xTicks: ticks.map((time) => [time, when(time)]),
    summary: `Boxes over time, from ${points[0].text} to ${points.at(-1).text}`,
  });
}

export function qualityPlot(models) {
  const points = models
    .filter(({ held_out_ap50: score }) => score !== null)
    .map(({ version, held_out_ap50: score, in_use: isMarked }) => {
      const text = `v${version}: ${score.toFixed(1)} AP50${isMarked ? ", in use" : ""}`;
      return { x: version, y: score, text, isMarked };
    })
    .sort((a, b) => a.x - b.x);
  if (points.length === 0) {
    const wanted =
      models.length > 0 ? "enough verdicts are held out to score one" : "one is trained";
    return blank(`Models appear here once ${wanted}.`);
  }
  const every = Math.ceil(points.length / MOST_VERSION_TICKS);
  const isLabelled = (_, n) =>
    n === points.length - 1 || (n % every === 0 && n + every < points.length);
  return linePlot(points, {
    xTicks: points.filter(isLabelled).map(({ x }) => [x, `v${x}`]),
    top: 100,
    summary: `Model quality by round, from ${points[0].text} to ${points.at(-1).text}`,
  });
}

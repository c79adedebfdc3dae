// Ratings over time: a line for the share of good answers, over bars for how many there were.

import { DAY_MS, day, number, percent } from "../format.js";
import { element } from "../lib/dom.js";
import { words } from "../text/words.js";

/** @import { Group } from "../lib/protocol.js" */

/** @typedef {{start: Date, positive: number, negative: number}} Step */

const MIN_STEPS = 7;
const MAX_STEPS = 45;

/** @param {Group[]} days In order, and at least one. Those without ratings are missing. */
export function trend(days) {
  const { steps, daysEach } = stepsOf(days);
  const tallest = Math.max(...steps.map(({ positive, negative }) => positive + negative));
  const title = words.stats.trend(daysEach);
  const scale = [1, 0.5, 0].map((share) => element("span", {}, percent(share)));
  return element(
    "figure",
    { class: "trend" },
    element("figcaption", {}, title),
    element("div", { class: "scale", "aria-hidden": "true" }, ...scale),
    element(
      "div",
      { class: "plot", role: "img", "aria-label": title },
      line(steps),
      ...steps.map((step) => bar(step, tallest)),
    ),
    element(
      "div",
      { class: "dates" },
      ...[steps[0], steps[steps.length - 1]].map(({ start }) => element("span", {}, day(start))),
    ),
  );
}

/** @param {Group[]} days */
function stepsOf(days) {
  // Counted in UTC, where every day is as long as the next.
  const numbers = days.map(({ key }) => Date.parse(`${key}T00:00Z`) / DAY_MS);
  const last = numbers[numbers.length - 1];
  const first = Math.min(numbers[0], last + 1 - MIN_STEPS);
  const span = last - first + 1;
  const daysEach = span <= MAX_STEPS ? 1 : 7 * Math.ceil(span / MAX_STEPS / 7);
  const steps = Array.from({ length: Math.ceil(span / daysEach) }, (_, at) => {
    const start = new Date(`${days[0].key}T00:00`);
    start.setDate(start.getDate() + first - numbers[0] + at * daysEach);
    return { start, positive: 0, negative: 0 };
  });
  for (const [at, { positive, negative }] of days.entries()) {
    const step = steps[Math.floor((numbers[at] - first) / daysEach)];
    step.positive += positive;
    step.negative += negative;
  }
  return { steps, daysEach };
}

/** @param {Step[]} steps */
function line(steps) {
  const points = steps.flatMap(({ positive, negative }, at) =>
    positive + negative ? `${at + 0.5},${negative / (positive + negative)}` : [],
  );
  const SVG = "http://www.w3.org/2000/svg";
  const drawing = document.createElementNS(SVG, "svg");
  drawing.setAttribute("viewBox", `0 0 ${steps.length} 1`);
  drawing.setAttribute("preserveAspectRatio", "none");
  const polyline = drawing.appendChild(document.createElementNS(SVG, "polyline"));
  polyline.setAttribute("points", points.join(" "));
  return drawing;
}

/**
 * @param {Step} step
 * @param {number} tallest
 */
function bar({ start, positive, negative }, tallest) {
  const { up, down } = words.stats;
  const total = positive + negative;
  const counts = `${up} ${number(positive)} · ${down} ${number(negative)}`;
  const title = [day(start), total && percent(positive / total), counts]
    .filter(Boolean)
    .join(" · ");
  const parts = ["point", "negative", "positive"].map((kind) => element("span", { class: kind }));
  const column = element("div", { title }, ...(total ? parts : []));
  const sizes = { share: positive / total, up: positive / tallest, down: negative / tallest };
  for (const [name, size] of Object.entries(sizes))
    column.style.setProperty(`--${name}`, `${size}`);
  return column;
}

// A small bar chart of a check's matches and stops, with a line where the lesson was added.

import { element } from "./dom.js";
import { DAY_MS, day } from "./format.js";
import { lessonWords } from "./lessons-text.js";

/** @import { Day } from "./protocol.js" */

/** @typedef {{since: number, until: number}} Period */

const BARS = 30;

/**
 * Draws the days from the first match until today. A bar covers as many days as that needs.
 * @param {Day[]} days
 * @param {number} addedAt
 * @param {(period: Period) => void} onClick
 */
export function matchChart(days, addedAt, onClick) {
  const words = lessonWords();
  const first = Math.min(addedAt, ...days.map(({ start }) => start));
  const bars = periodsSince(first).map((period) => {
    const inside = days.filter(({ start }) => start >= period.since && start < period.until);
    const matches = inside.reduce((sum, each) => sum + each.matches, 0);
    return { period, matches, stopped: inside.reduce((sum, each) => sum + each.stopped, 0) };
  });
  const tallest = Math.max(1, ...bars.map(({ matches }) => matches));
  const columns = bars.map(({ period, matches, stopped }) => {
    const dates = [...new Set([day(period.since), day(period.until - 1)])].join(" – ");
    const added = addedAt >= period.since && addedAt < period.until;
    const title = [dates, words.bar(matches, stopped), added && words.added].filter(Boolean);
    const column = element(
      "span",
      { title: title.join("\n"), onclick: matches > 0 && (() => onClick(period)) },
      matches > stopped && segment("ran", (matches - stopped) / tallest),
      stopped > 0 && segment("stopped", stopped / tallest),
    );
    column.classList.toggle("after", addedAt < period.until);
    if (added) column.dataset.added = words.actions.added;
    return column;
  });
  return element(
    "figure",
    { class: "matches" },
    element("div", { role: "img", "aria-label": words.chart }, ...columns),
    element(
      "figcaption",
      {},
      element("span", {}, day(bars[0].period.since)),
      element("span", {}, words.today),
    ),
  );
}

/**
 * Divides the time from `first` to the end of today into periods of whole days.
 * @param {number} first
 * @returns {Period[]}
 */
function periodsSince(first) {
  /** @param {number} daysAgo By the calendar, since a day may have 23 or 25 hours. */
  const endOf = (daysAgo) => new Date().setHours(24 * (1 - daysAgo), 0, 0, 0);
  const daysEach = Math.max(1, Math.ceil((endOf(0) - first) / DAY_MS / BARS));
  return Array.from({ length: BARS }, (_, at) => ({
    since: endOf((BARS - at) * daysEach),
    until: endOf((BARS - at - 1) * daysEach),
  }));
}

/**
 * @param {string} kind
 * @param {number} share Of the chart's height.
 */
function segment(kind, share) {
  const part = element("i", { class: kind });
  part.style.height = `${100 * share}%`;
  return part;
}

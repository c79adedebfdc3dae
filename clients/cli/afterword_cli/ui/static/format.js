// Small pieces that several views show.

import { element } from "./lib/dom.js";
import { AGENT_NAMES } from "./lib/protocol.js";
import { causeOf } from "./lib/rating-text.js";
import { thumbIcon } from "./lib/rating-thumb.js";
import { language, ratingWords, words } from "./text/words.js";

/** @import { Rating } from "./lib/protocol.js" */

export const DAY_MS = 86_400_000;

const AGENTS = new Map(Object.entries(AGENT_NAMES));
const TIME = new Intl.DateTimeFormat(language, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(language, { month: "short", day: "numeric" });
const DATE = new Intl.DateTimeFormat(language, { dateStyle: "medium" });
const PERCENT = new Intl.NumberFormat(language, { style: "percent" });

/** @param {number | Date} time It has a year unless that is this one. */
export function day(time) {
  return (new Date(time).getFullYear() === new Date().getFullYear() ? DAY : DATE).format(time);
}

/** @param {number} time */
export function when(time) {
  const date = new Date(time);
  // A log may hold any number as its time.
  if (Number.isNaN(date.getTime())) return undefined;
  const text = date.toDateString() === new Date().toDateString() ? TIME.format(date) : day(date);
  return element("time", { title: date.toLocaleString(language) }, text);
}

/** @param {number} count */
export function number(count) {
  return count.toLocaleString(language);
}

/** @param {number} share */
export function percent(share) {
  return PERCENT.format(share);
}

/**
 * @param {string | null | undefined} path
 * @param {number} [folders] How many of its last folders name it.
 */
export function projectName(path, folders = 1) {
  if (!path) return words.none.project;
  return path.split(/[/\\]/).filter(Boolean).slice(-folders).join("/") || path;
}

/** @param {string | null | undefined} agent */
export function agentName(agent) {
  return agent ? (AGENTS.get(agent) ?? agent) : words.none.agent;
}

/**
 * Nothing for Afterword's own logs, which come from many programs.
 * @param {string | null | undefined} agent
 */
export function otherAgent(agent) {
  return agent && agent !== "afterword" ? agentName(agent) : undefined;
}

/**
 * A row of `feedback.stats` in words.
 * @param {keyof typeof words.none} by
 * @param {string | null} key
 */
export function groupName(by, key) {
  if (key === null) return words.none[by];
  if (by === "agent") return agentName(key);
  return by === "category" ? (ratingWords.categories[key] ?? key) : key;
}

/** @param {...(Node | string | false | undefined)} parts */
export function facts(...parts) {
  const each = parts.map((part) =>
    typeof part === "string" ? part && element("span", {}, part) : part,
  );
  return element("span", { class: "facts" }, ...each);
}

/**
 * @param {Rating} rating
 * @param {number} [count]
 */
export function verdict(rating, count) {
  const label = [words.ratings[rating], count].filter(Boolean).join(": ");
  const attributes = { class: `verdict ${rating}`, role: "img", "aria-label": label };
  return element("span", attributes, thumbIcon(rating), count !== undefined && number(count));
}

/** @param {string} text The start of an answer, whose marks of Markdown would only be noise. */
export function withoutMarks(text) {
  return text.replace(/\*\*|`+|^#+ /gm, "");
}

/** @param {unknown} error */
export function problem(error) {
  const cause = causeOf(error, ratingWords);
  return element("p", { class: "problem", role: "alert" }, words.failed, " ", ...cause);
}

/** @param {string} text One of our own, in which backticks mark code. */
export function quiet(text) {
  const parts = text.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));
  return element("p", { class: "quiet" }, ...parts);
}

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {string} [kind]
 */
export function button(label, onclick, kind) {
  return element("button", { type: "button", class: kind, onclick }, label);
}

/**
 * The column of a view that has a title, which is also the tab's.
 * @param {HTMLElement} view
 * @param {string} title
 * @param {...(Node | undefined)} content
 */
export function showColumn(view, title, ...content) {
  document.title = `${title} · Afterword`;
  view.replaceChildren(element("div", { class: "sheet" }, element("h1", {}, title), ...content));
}

// Formats dates, numbers, paths and our own messages, in the language of the document.

import { element } from "./dom.js";
import { languageOf } from "./language.js";

export const DAY_MS = 86_400_000;

/** @type {Record<string, Intl.DateTimeFormatOptions>} */
const DATE_STYLES = {
  time: { timeStyle: "short" },
  day: { month: "short", day: "numeric" },
  date: { dateStyle: "medium" },
};

/** @type {Map<string, Intl.DateTimeFormat>} A formatter is slow to create. */
const formatters = new Map();

/**
 * @param {number | Date} time
 * @param {keyof typeof DATE_STYLES} style
 */
function formatDate(time, style) {
  const language = languageOf(document.documentElement);
  const key = `${language} ${style}`;
  const formatter = formatters.get(key) ?? new Intl.DateTimeFormat(language, DATE_STYLES[style]);
  formatters.set(key, formatter);
  return formatter.format(time);
}

/**
 * Formats a date, with its year unless that is the current one.
 * @param {number | Date} time
 */
export function day(time) {
  const thisYear = new Date(time).getFullYear() === new Date().getFullYear();
  return formatDate(time, thisYear ? "day" : "date");
}

/**
 * Creates a `<time>` that shows the time of day if it is today, and otherwise the date.
 * @param {number} time
 */
export function when(time) {
  const date = new Date(time);
  // A log may hold any number as its time.
  if (Number.isNaN(date.getTime())) return undefined;
  const today = date.toDateString() === new Date().toDateString();
  const title = `${formatDate(date, "date")} ${formatDate(date, "time")}`;
  return element("time", { title }, today ? formatDate(date, "time") : day(date));
}

/** @param {number} count */
export function number(count) {
  return count.toLocaleString(languageOf(document.documentElement));
}

/**
 * Formats an English count, such as "1 call" or "2 calls".
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Returns the last `folders` parts of a path.
 * @param {string} path
 */
export function folderName(path, folders = 1) {
  return path.split(/[/\\]/).filter(Boolean).slice(-folders).join("/") || path;
}

/**
 * Splits one of Afterword's own messages into text and, where it has backticks, `<code>`.
 * @param {string} text
 */
export function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part));
}

/**
 * Creates a paragraph of secondary text.
 * @param {string} text Backticks mark code.
 */
export function quiet(text) {
  return element("p", { class: "quiet" }, ...withCode(text));
}

/**
 * Creates a line of short details. Empty ones are left out.
 * @param {...(Node | string | false | null | undefined)} parts
 */
export function facts(...parts) {
  const each = parts.map((part) =>
    typeof part === "string" ? part && element("span", {}, part) : part,
  );
  return element("span", { class: "facts" }, ...each);
}

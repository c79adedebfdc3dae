// Small pieces that several views show.

import { element } from "./lib/dom.js";
import { CATEGORY_LABELS } from "./lib/protocol.js";

/** @type {Record<string, string>} */
export const CATEGORIES = Object.fromEntries(
  Object.entries(CATEGORY_LABELS).map(([key, label]) => [key, label.en]),
);

/** @param {number} milliseconds */
export function when(milliseconds) {
  const date = new Date(milliseconds);
  const today = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], today ? { timeStyle: "short" } : { dateStyle: "medium" });
  return element("time", { title: date.toLocaleString() }, text);
}

/** @param {string | undefined} path */
export function project(path) {
  return path?.split(/[/\\]/).findLast(Boolean) ?? path ?? "No project";
}

/**
 * @param {string} sessionId
 * @param {number} [seq] Opens the transcript at this event instead of at its end.
 */
export function sessionLink(sessionId, seq) {
  return `#/session?${new URLSearchParams({ id: sessionId, ...(seq ? { at: `${seq}` } : {}) })}`;
}

/** @param {unknown} error */
export function problem(error) {
  const text = error instanceof Error ? error.message : String(error);
  return element("p", { class: "problem", role: "alert" }, text);
}

/** @param {string} text */
export function quiet(text) {
  return element("p", { class: "quiet" }, text);
}

/**
 * @param {string} name
 * @param {string} label
 * @param {Record<string, string>} options Labels by value.
 * @param {string | null} [chosen]
 */
export function choice(name, label, options, chosen) {
  const each = Object.entries(options).map(([value, text]) =>
    element("option", { value, selected: value === chosen }, text),
  );
  return element("select", { name, "aria-label": label }, ...each);
}

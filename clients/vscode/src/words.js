// How conversations and ratings are named, and how people's text is kept from acting as markup.

import { AGENT_NAMES, CATEGORY_LABELS } from "afterword/protocol";

/** @import { Item, Summary } from "afterword/protocol" */

export const THUMBS = { positive: "👍", negative: "👎" };

/** @type {Record<string, string>} */
const AGENTS = AGENT_NAMES;

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
];

/**
 * @param {string} text
 * @param {number} [most]
 */
export function excerpt(text, most = 80) {
  const letters = [
    ...text
      .trim()
      .slice(0, most * 8)
      .replace(/[\s\p{Cc}]+/gu, " "),
  ];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : letters.join("");
}

/**
 * The start of an answer, without the Markdown that would crowd it.
 * @param {string} answer
 * @param {number} [most]
 */
export function gist(answer, most) {
  return excerpt(answer.replace(/^ *(```.*|#+ )|\*\*|`/gm, ""), most);
}

/**
 * A notification or a prompt would make a link of `[…](command:…)`, and a list an icon of `$(…)`.
 * A zero-width space breaks both.
 * @param {string} text
 */
export function inert(text) {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}

/** @param {string} agent */
export function agentName(agent) {
  return AGENTS[agent] ?? agent;
}

/**
 * Afterword's own logs come from many programs, so there the model says more than the agent.
 * @param {{agent?: string, model?: string}} source
 */
export function whoAnswered({ agent = "afterword", model = "unknown" }) {
  if (agent !== "afterword") return agentName(agent);
  return model === "unknown" ? "Unknown model" : excerpt(model, 30);
}

/**
 * @param {Summary} summary
 * @param {number} [most]
 */
export function titleOf(summary, most) {
  return excerpt(summary.title ?? summary.header.id, most);
}

/** @param {Partial<Pick<Item, "rating" | "category" | "note">>} item */
export function verdictOf({ rating, category, note }) {
  const label = category && `[${CATEGORY_LABELS[category].en}]`;
  return [rating && THUMBS[rating], label, note && excerpt(note)].filter(Boolean).join(" ");
}

/** @param {number} time */
export function ago(time) {
  const passed = Date.now() - time;
  const [unit, length] = UNITS.find(([, length]) => passed >= length) ?? [];
  if (!unit || !length) return "just now";
  const format = new Intl.RelativeTimeFormat("en", { style: "narrow" });
  return format.format(-Math.floor(passed / length), unit);
}

/** @param {unknown} error */
export function reasonOf(error) {
  return inert(error instanceof Error ? error.message : String(error));
}

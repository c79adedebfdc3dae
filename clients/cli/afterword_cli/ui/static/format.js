// Small pieces that several views show.

import { element } from "./lib/dom.js";
import { folderName, number } from "./lib/format.js";
import { AGENT_NAMES } from "./lib/protocol.js";
import { thumbIcon } from "./lib/rating-thumb.js";
import { language, ratingWords, words } from "./text/words.js";

/** @import { Rating } from "./lib/protocol.js" */

export { button } from "./lib/dom.js";
export { DAY_MS, day, facts, number, quiet, when } from "./lib/format.js";
export { problem } from "./lib/lessons-text.js";

const AGENTS = new Map(Object.entries(AGENT_NAMES));
const PERCENT = new Intl.NumberFormat(language, { style: "percent" });
// A snippet has lost its line breaks, so the marks that start a line may be anywhere.
const MARKDOWN = /\*\*|~~|`{3}\w*|`+|(?<=^|\s)(?:#{1,6} |\|? ?:?-{3,}[-:| ]*)|\| /g;
// Each half by itself, since a highlight or the end of a snippet may lie between them.
const LINK = /!?\[(?=[^\]]*\]\()|\]\([^)\s]*\)?/g;

/** @param {number} share */
export function percent(share) {
  return PERCENT.format(share);
}

/**
 * @param {string | null | undefined} path
 * @param {number} [folders] How many of its last folders name it.
 */
export function projectName(path, folders = 1) {
  return path ? folderName(path, folders) : words.none.project;
}

/**
 * Returns the folder that names a session's project. All checkouts of a repository share one.
 * @param {import("./lib/protocol.js").Summary} summary
 */
export function projectOf({ repository, header }) {
  return repository ?? header.cwd;
}

/** @param {string | null | undefined} agent */
export function agentName(agent) {
  return agent ? (AGENTS.get(agent) ?? agent) : words.none.agent;
}

/**
 * Names an agent, but not for Afterword's own logs, which come from many programs.
 * @param {string | null | undefined} agent
 */
export function otherAgent(agent) {
  return agent && agent !== "afterword" ? agentName(agent) : undefined;
}

/**
 * Names a row of `feedback.stats`.
 * @param {keyof typeof words.none} by
 * @param {string | null} key
 */
export function groupName(by, key) {
  if (key === null) return words.none[by];
  if (by === "agent") return agentName(key);
  return by === "category" ? (ratingWords.categories[key] ?? key) : key;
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

/**
 * Removes Markdown's marks from a short part of an answer.
 * @param {string} text
 */
export function withoutMarks(text) {
  return text.replace(LINK, "").replace(MARKDOWN, "");
}

/**
 * Shows a view as one column under a title, and gives the tab that title.
 * @param {HTMLElement} view
 * @param {string} title
 * @param {...(Node | undefined)} content
 */
export function showColumn(view, title, ...content) {
  document.title = `${title} · Afterword`;
  view.replaceChildren(element("div", { class: "sheet" }, element("h1", {}, title), ...content));
}

// One result of a search, as a link to where it was said.

import { entryLink, sessionLink } from "../address.js";
import { facts, otherAgent, projectName, verdict, when, withoutMarks } from "../format.js";
import { marked, rangesOf } from "../highlight.js";
import { element } from "../lib/dom.js";
import { knownModel } from "../lib/messages.js";
import { ratingWords, words } from "../text/words.js";

/** @import { Entry, Hit } from "../lib/protocol.js" */

const said = words.search;
const LEAD_CHARS = 20;
const EXCERPT_CHARS = 300;

/**
 * @param {Entry} entry
 * @param {string} [query]
 */
export function entryCard(entry, query = "") {
  const { kind, rating, category, note, better, model, agent, prompt, answer, cwd, ts } = entry;
  return element(
    "a",
    // An observation may belong to no session.
    { class: "card", href: entry.sessionId ? entryLink(entry, query) : undefined },
    facts(
      rating && verdict(rating),
      kind !== "rating" && element("span", { class: "tag" }, said[kind]),
      category && element("span", { class: "tag" }, ratingWords.categories[category]),
      ...origin(cwd, agent),
      knownModel(model),
      when(ts),
    ),
    note && element("span", { class: "note" }, ...marked(note, rangesOf(note, query))),
    excerpt(said.asked, prompt),
    excerpt(said.answered, answer && withoutMarks(answer)),
    better && correction(better, query),
  );
}

/**
 * @param {Hit} hit
 * @param {string} query
 */
export function hitCard(hit, query) {
  const { sessionId, seq, title, role, snippet, highlights, cwd, agent, time } = hit;
  const parts = marked([...snippet], /** @type {[number, number][]} */ (highlights));
  // A prompt is shown as it was typed.
  const plain = (/** @type {Node | string} */ part) =>
    role === "assistant" && typeof part === "string" ? withoutMarks(part) : part;
  return element(
    "a",
    { class: "card", href: sessionLink(sessionId, seq, query) },
    facts(element("b", {}, title || sessionId), ...origin(cwd, agent), when(time)),
    element(
      "span",
      { class: "note" },
      element("b", {}, role === "user" ? said.asked : said.answered),
      " ",
      ...parts.map(plain),
    ),
  );
}

/**
 * Shows a corrected answer from just before the first word that was searched for.
 * @param {string} better
 * @param {string} query
 */
function correction(better, query) {
  const start = Math.max(0, (rangesOf(better, query)[0]?.[0] ?? 0) - LEAD_CHARS);
  const text =
    (start ? "…" : "") +
    withoutMarks(better.slice(start, start + EXCERPT_CHARS).replace(/^[\udc00-\udfff]/, ""));
  const label = element("b", {}, ratingWords.better);
  return element("span", { class: "excerpt" }, label, " ", ...marked(text, rangesOf(text, query)));
}

/**
 * @param {string | undefined} cwd
 * @param {string | undefined} agent
 */
function origin(cwd, agent) {
  return [cwd && projectName(cwd), otherAgent(agent)];
}

/**
 * @param {string} label
 * @param {string | undefined} text
 */
function excerpt(label, text) {
  return text && element("span", { class: "excerpt" }, element("b", {}, label), " ", text);
}

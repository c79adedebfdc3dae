// One result of a search, as a link to where it was said.

import { entryLink, sessionLink } from "../address.js";
import { facts, otherAgent, projectName, verdict, when, withoutMarks } from "../format.js";
import { marked, rangesOf } from "../highlight.js";
import { element } from "../lib/dom.js";
import { knownModel } from "../lib/messages.js";
import { ratingWords, words } from "../text/words.js";

/** @import { Entry, Hit } from "../lib/protocol.js" */

const said = words.search;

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
    excerpt(ratingWords.better, better),
  );
}

/**
 * @param {Hit} hit
 * @param {string} query
 */
export function hitCard(hit, query) {
  const { sessionId, seq, title, role, snippet, highlights, cwd, agent, time } = hit;
  const ranges = /** @type {[number, number][]} */ (highlights);
  return element(
    "a",
    { class: "card", href: sessionLink(sessionId, seq, query) },
    facts(element("b", {}, title || sessionId), ...origin(cwd, agent), when(time)),
    element(
      "span",
      { class: "note" },
      element("b", {}, role === "user" ? said.asked : said.answered),
      " ",
      ...marked([...snippet], ranges),
    ),
  );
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
  return (
    text && element("span", { class: "excerpt" }, element("b", {}, label), " ", text.slice(0, 300))
  );
}

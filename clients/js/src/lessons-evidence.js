// What lies behind a lesson's numbers: matching calls and people's words. Each opens its conversation.

import { button, element, redraw } from "./dom.js";
import { facts, quiet, when } from "./format.js";
import { lessonWords, problem } from "./lessons-text.js";
import { AGENT_NAMES } from "./protocol.js";

/** @import { Host } from "./lessons.js" */
/** @import { CheckHit, Entry, Quote, RatingLink, Replay, TryParams } from "./protocol.js" */

const AGENTS = new Map(Object.entries(AGENT_NAMES));
const MORE_HITS = 50;

/** The past calls that a check matches, a page at a time. */
export class CallList {
  #host;
  #firstPage;
  /** Counts requests, so that a late reply cannot replace a newer one. */
  #latest = 0;
  /** @type {{query: string, count: number} | undefined} What is shown. */
  #shown;

  element = element("div", { class: "calls" });

  /**
   * @param {Host} host
   * @param {number} firstPage How many calls to show at first.
   */
  constructor(host, firstPage) {
    this.#host = host;
    this.#firstPage = firstPage;
  }

  /**
   * Replays a check and shows the result. The same check again keeps as many calls as were shown.
   * @param {TryParams} params
   * @param {number} [more] How many further calls to show.
   */
  async show(params, more = 0) {
    const request = ++this.#latest;
    const query = JSON.stringify(params);
    const count = (this.#shown?.query === query ? this.#shown.count : this.#firstPage) + more;
    this.element.ariaBusy = "true";
    const content = await this.#replay(params, count).then(
      (replay) => this.#content(replay, () => this.show(params, MORE_HITS)),
      (error) => [problem(error, "")],
    );
    if (request !== this.#latest) return;
    this.#shown = { query, count };
    this.element.ariaBusy = null;
    redraw(this.element, ...content);
  }

  /**
   * @param {TryParams} params
   * @param {number} count
   */
  async #replay(params, count) {
    const { client } = this.#host;
    const replay = await client.call("lesson.try", { ...params, limit: Math.min(count, 500) });
    while (replay.nextCursor && replay.hits.length < count) {
      const paging = { cursor: replay.nextCursor, limit: MORE_HITS };
      const { hits, nextCursor } = await client.call("lesson.try", { ...params, ...paging });
      Object.assign(replay, { hits: [...replay.hits, ...hits], nextCursor });
    }
    return replay;
  }

  /**
   * @param {Replay} replay
   * @param {() => unknown} showMore
   */
  #content({ total, sessions, ofSessions, hits, nextCursor, indexing }, showMore) {
    const words = lessonWords();
    const count = total ? words.matches(total, sessions, ofSessions) : words.noMatches(ofSessions);
    const more = button(words.more, showMore, "link");
    more.dataset.focus = "more";
    return [
      element("p", { class: "total", role: "status" }, count),
      element("ul", {}, ...hits.map((hit, at) => this.#item(hit, at))),
      nextCursor && more,
      indexing && quiet(words.indexing),
    ];
  }

  /**
   * @param {CheckHit} hit
   * @param {number} at
   */
  #item({ sessionId, seq, callId, kind, text, path, outcome, title, agent, time }, at) {
    const words = lessonWords();
    const call = element(
      "code",
      { title: text },
      kind === "finish" && `${words.finished} `,
      text || path,
    );
    const badge = element("span", { class: `badge ${outcome}` }, words.outcomes[outcome]);
    const content = [
      element("span", { class: "line" }, call, outcome !== "ran" && badge),
      facts(text && path, title || sessionId, AGENTS.get(agent), when(time)),
    ];
    const link = button("", () => this.#host.open({ sessionId, seq, callId }), "row");
    link.dataset.focus = `call ${at}`;
    link.append(...content);
    return element("li", {}, link);
  }
}

/**
 * Creates a list item with a person's words, which opens their conversation if they have one.
 * @param {Host} host
 * @param {Quote} quote
 * @param {Node} [action] A button to put beside it.
 */
export function quoteItem(host, { text, sessionId, seq, time, path }, action) {
  const row = sessionId
    ? button("", () => host.open({ sessionId, seq }), "row")
    : element("span", { class: "row" });
  row.append(element("q", {}, text), facts(path, time !== undefined && when(time)));
  return element("li", { class: "quote" }, row, action);
}

/**
 * Converts a rating or an observation to a quote.
 * @param {Entry} entry
 * @returns {Quote}
 */
export function quoteOf({ note, sessionId, branch, seq, ts }) {
  return { text: note ?? lessonWords().noNote, sessionId: branch ?? sessionId, seq, time: ts };
}

/**
 * Fetches the entries of these ratings, in their order. Those that are gone are left out.
 * @param {Host["client"]} client
 * @param {RatingLink[]} ratings
 */
export async function entriesOf(client, ratings) {
  const sessions = [...new Set(ratings.map(({ sessionId }) => sessionId))];
  const found = await Promise.all(
    sessions.map((sessionId) => allEntries(client, { sessionId, kind: "rating" })),
  );
  return ratings.flatMap(({ sessionId, messageId }) =>
    found[sessions.indexOf(sessionId)].filter((entry) => entry.messageId === messageId),
  );
}

/**
 * Fetches every match of `feedback.search`, however many pages that takes.
 * @param {Host["client"]} client
 * @param {import("./protocol.js").SearchParams} filters
 */
export async function allEntries(client, filters) {
  /** @type {Entry[]} */
  let found = [];
  for await (const { entries } of client.pages("feedback.search", { ...filters, limit: 1000 })) {
    found = found.concat(entries);
  }
  return found;
}

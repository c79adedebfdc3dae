// The last answers that have no rating, newest first. One that gets a rating stays in its place,
// so that a note can follow and a slip can be undone.

import { sessionLink } from "../address.js";
import { catalog } from "../catalog.js";
import { daemon, render } from "../daemon.js";
import { chosenIn, facet, filterForm, matcher } from "../filters.js";
import {
  button,
  facts,
  otherAgent,
  problem,
  projectName,
  quiet,
  showColumn,
  when,
} from "../format.js";
import { giveKeys } from "../keys.js";
import { AnswerCursor } from "../lib/answer-cursor.js";
import { element } from "../lib/dom.js";
import { hasCode } from "../lib/errors.js";
import { isAnswer, speakerOf, textOf } from "../lib/messages.js";
import { RatingStore } from "../lib/rating-store.js";
import { RowViews } from "../lib/transcript-views.js";
import { words } from "../text/words.js";

/** @import { Message, Summary } from "../lib/protocol.js" */

const said = words.queue;
const BATCH = 8;
// How far back a prompt is looked for. The session's title stands in for one that is further.
const MAX_MESSAGES = 200;

/** @type {import("../address.js").View} */
export async function showQueue(view, { query, shown, place }) {
  const facets = /** @type {const} */ (["project", "agent", "period"]);
  const form = filterForm(
    facets.map((kind) => facet(kind, query, shown)),
    () => {
      place.seen = undefined;
      start();
    },
  );
  const body = element("div");
  const cursor = new AnswerCursor(view);
  /** @type {Queue} */
  let queue;
  const keys = /** @type {const} */ ([
    ["j", "next"],
    ["u", "up"],
    ["d", "down"],
    ["n", "note"],
  ]).map(([key, does]) => element("span", {}, element("kbd", {}, key), " ", words.keys[does]));
  showColumn(
    view,
    said.title,
    quiet(said.hint),
    form,
    element("p", { class: "hints" }, ...keys),
    body,
  );

  async function start() {
    const sessions = catalog.sessions.filter(matcher(chosenIn(form)));
    queue = new Queue(sessions, (place.seen ??= new Set()), shown);
    body.replaceChildren(queue.element);
    await queue.extend();
  }

  /** @param {1 | -1} step */
  async function move(step) {
    if (!cursor.move(step) && step > 0 && (await queue.extend())) cursor.move(step);
  }

  await catalog.listed;
  if (shown.aborted) return;
  await start();
  const first = view.querySelector("article.answer");
  if (first instanceof HTMLElement && !place.scrollTop) cursor.mark(first);
  giveKeys(
    {
      move,
      rate: (rating) => cursor.rate(rating),
      note: () => cursor.note(),
      undo: () => cursor.undo(),
    },
    shown,
  );
}

class Queue {
  #waiting;
  #seen;
  #shown;
  #cards = element("div", { class: "transcript queue" });
  #end = element("div", { class: "end" }, quiet(said.looking));
  /** @type {Promise<boolean> | undefined} */
  #extending;

  element = element("div", {}, this.#cards, this.#end);

  /**
   * @param {Summary[]} sessions
   * @param {Set<string>} seen The sessions that this visit has shown, and shows again after Back.
   * @param {AbortSignal} shown
   */
  constructor(sessions, seen, shown) {
    this.#waiting = sessions.filter(({ header }) => header.origin !== "subagent");
    this.#seen = seen;
    this.#shown = shown;
  }

  /** Adds a few more, and resolves to whether there were any. */
  extend() {
    return (this.#extending ??= this.#add().finally(() => (this.#extending = undefined)));
  }

  async #add() {
    const before = this.#cards.childElementCount;
    const wanted = Math.max(before + BATCH, this.#seen.size);
    const more = button(words.more, () => this.extend());
    try {
      while (this.#waiting.length && this.#cards.childElementCount < wanted) {
        const cards = await Promise.all(this.#waiting.slice(0, BATCH).map((s) => this.#card(s)));
        this.#waiting.splice(0, BATCH);
        this.#cards.append(...cards.flatMap((card) => card ?? []));
      }
      this.#end.replaceChildren(this.#waiting.length ? more : quiet(said.done));
    } catch (error) {
      this.#end.replaceChildren(problem(error), more);
    }
    return this.#cards.childElementCount > before;
  }

  /** @param {Summary} summary */
  async #card({ header: { id: sessionId, cwd }, title, agent, updatedAt }) {
    const { prompt, answer } = await lastExchange(sessionId);
    if (!answer) return undefined;
    const ratings = await daemon.ratings(sessionId);
    const rated = ratings.some(({ messageId }) => messageId === answer.message.id);
    if (rated && !this.#seen.has(sessionId)) return undefined;
    this.#seen.add(sessionId);
    await RatingStore.preload(daemon, sessionId, this.#shown);
    const views = new RowViews({ client: daemon, render, sessionId, cwd });
    const open = element(
      "a",
      { href: sessionLink(sessionId, answer.seq), title: said.open },
      title || sessionId,
    );
    const about = facts(projectName(cwd), otherAgent(agent), when(updatedAt));
    const isNews = prompt && textOf(prompt.message) !== title;
    return element(
      "div",
      { class: "exchange" },
      element("div", { class: "spread" }, element("h2", {}, open), about),
      ...(await views.of(isNews ? [prompt, answer] : [answer])),
    );
  }
}

/**
 * A session that has gone or cannot be read has nothing to review, and hides no other.
 * @param {string} sessionId
 * @returns {Promise<{prompt?: Message, answer?: Message}>}
 */
async function lastExchange(sessionId) {
  let answer;
  let read = 0;
  try {
    for await (const { messages } of daemon.pages("session.messages", {
      sessionId,
      order: "desc",
      limit: 25,
    })) {
      for (const entry of messages) {
        if (answer && speakerOf(entry.message) === "user") return { prompt: entry, answer };
        if (!answer && isAnswer(entry.message) && entry.message.id) answer = entry;
      }
      if ((read += messages.length) >= MAX_MESSAGES) break;
    }
  } catch (error) {
    if (!hasCode(error, "session-not-found", "log-corrupt", "format-unsupported")) throw error;
  }
  return { answer };
}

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
import { element, setText } from "../lib/dom.js";
import { hasCode } from "../lib/errors.js";
import { isAnswer, speakerOf, textOf } from "../lib/messages.js";
import { RatingStore } from "../lib/rating-store.js";
import { RowViews } from "../lib/transcript-views.js";
import { words } from "../text/words.js";

/** @import { Message, Summary } from "../lib/protocol.js" */

/** @typedef {{sessionId: string, messageId: string, view: HTMLElement}} Card */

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
  /** @type {Queue | undefined} */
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
    queue?.stop();
    const started = (queue = new Queue(matcher(chosenIn(form)), (place.seen ??= new Set())));
    body.replaceChildren(queue.element);
    await queue.extend();
    const first = view.querySelector("article.answer");
    if (started === queue && first && !view.querySelector("article.current")) cursor.mark(first);
  }

  /** @param {1 | -1} step */
  async function move(step) {
    await cursor.move(step, () => (step > 0 && queue?.hasMore ? queue.extend() : undefined));
    // Loading ahead lets the next move happen at once.
    if (view.querySelector(".exchange:nth-last-child(-n + 2) .current")) queue?.extend();
  }

  await catalog.listed;
  if (shown.aborted) return;
  shown.addEventListener("abort", () => queue?.stop());
  giveKeys(
    {
      move,
      rate: (rating) => cursor.rate(rating),
      note: () => cursor.note(),
      undo: () => cursor.undo(),
    },
    shown,
  );
  await start();
}

class Queue {
  #matches;
  #seen;
  #stopped = new AbortController();
  /** @type {Map<string, number>} The `updatedAt` at which each session was last looked at. */
  #checked = new Map();
  /** @type {Card[]} */
  #cards = [];
  #list = element("div", { class: "transcript queue" });
  #progress = element("p", { role: "status" }, said.looking);
  #more = button(words.more, () => this.extend());
  #failure = element("div");
  /** @type {Promise<void> | undefined} */
  #extending;
  #exhausted = false;

  element = element(
    "div",
    {},
    this.#list,
    element("div", { class: "end" }, this.#failure, this.#progress, this.#more),
  );

  /**
   * @param {(summary: Summary) => boolean} matches
   * @param {Set<string>} seen The sessions that this visit has shown, and shows again after Back.
   */
  constructor(matches, seen) {
    this.#matches = matches;
    this.#seen = seen;
    this.#more.hidden = true;
    catalog.addEventListener("change", () => this.#follow(), { signal: this.#stopped.signal });
  }

  /** Whether `extend` can add cards now. */
  get hasMore() {
    return !this.#failure.hasChildNodes() && this.#waiting().length > 0;
  }

  /** Adds a few more cards. */
  extend() {
    return (this.#extending ??= this.#add().finally(() => (this.#extending = undefined)));
  }

  stop() {
    this.#stopped.abort();
  }

  /** Lists the sessions that are new, or have changed since they were looked at. */
  #waiting() {
    if (this.#stopped.signal.aborted) return [];
    return catalog.sessions.filter(
      (summary) =>
        summary.header.origin !== "subagent" &&
        this.#checked.get(summary.header.id) !== summary.updatedAt &&
        this.#matches(summary),
    );
  }

  /** Drops the cards of removed sessions. New answers go to the end, where they move no card. */
  #follow() {
    this.#remove(({ sessionId }) => !catalog.get(sessionId));
    if (this.#exhausted && this.hasMore) this.extend();
    else if (!this.#extending) this.#showProgress();
  }

  async #add() {
    const wanted = Math.max(this.#cards.length + BATCH, this.#seen.size);
    this.#failure.replaceChildren();
    try {
      for (
        let batch;
        this.#cards.length < wanted && (batch = this.#waiting().slice(0, BATCH))[0];

      ) {
        const cards = await Promise.all(batch.map((summary) => this.#card(summary)));
        for (const { header, updatedAt } of batch) this.#checked.set(header.id, updatedAt);
        for (const card of cards) if (card) this.#append(card);
      }
    } catch (error) {
      this.#failure.replaceChildren(problem(error));
    }
    this.#exhausted = !this.#waiting().length;
    this.#showProgress();
  }

  /**
   * Adds a card. It replaces its session's earlier one, unless that is rated or in view.
   * @param {Card} card
   */
  #append(card) {
    const ratings = RatingStore.of(daemon, card.sessionId);
    this.#remove(
      (each) => each.sessionId === card.sessionId && !isRated(each) && !isInView(each.view),
    );
    this.#stopped.signal.addEventListener(
      "abort",
      ratings.listen(() => this.#showProgress()),
    );
    this.#cards.push(card);
    this.#list.append(card.view);
  }

  /** @param {(card: Card) => boolean} unwanted */
  #remove(unwanted) {
    for (const card of this.#cards.filter(unwanted)) {
      card.view.remove();
      this.#cards.splice(this.#cards.indexOf(card), 1);
      if (!catalog.get(card.sessionId)) this.#checked.delete(card.sessionId);
    }
  }

  #showProgress() {
    const [rated, all] = [this.#cards.filter(isRated).length, this.#cards.length];
    this.#more.hidden = !this.#waiting().length;
    const finished = this.#more.hidden && rated === all;
    setText(this.#progress, finished ? said.done(rated) : said.progress(rated, all));
    this.#progress.className = finished ? "finished" : "quiet";
  }

  /**
   * @param {Summary} summary
   * @returns {Promise<Card | undefined>}
   */
  async #card({ header: { id: sessionId, cwd }, title, agent, updatedAt }) {
    const { prompt, answer } = await lastExchange(sessionId);
    const messageId = answer?.message.id;
    const shown = this.#cards.some((c) => c.sessionId === sessionId && c.messageId === messageId);
    if (!answer || shown) return undefined;
    const ratings = await daemon.ratings(sessionId);
    const rated = ratings.some((item) => item.messageId === messageId);
    if (rated && !this.#seen.has(sessionId)) return undefined;
    this.#seen.add(sessionId);
    await RatingStore.preload(daemon, sessionId, this.#stopped.signal);
    const views = new RowViews({ client: daemon, render, sessionId, cwd });
    const open = element(
      "a",
      { href: sessionLink(sessionId, answer.seq), title: said.open },
      title || sessionId,
    );
    const about = facts(projectName(cwd), otherAgent(agent), when(updatedAt));
    const isNews = prompt && textOf(prompt.message) !== title;
    const view = element(
      "div",
      { class: "exchange" },
      element("div", { class: "spread" }, element("h2", {}, open), about),
      ...(await views.of(isNews ? [prompt, answer] : [answer])),
    );
    return { sessionId, messageId, view };
  }
}

/** @param {Card} card */
function isRated({ sessionId, messageId }) {
  return RatingStore.of(daemon, sessionId).items.has(messageId);
}

/** @param {HTMLElement} view */
function isInView(view) {
  const { top, bottom } = view.getBoundingClientRect();
  return top < innerHeight && bottom > 0;
}

/**
 * Finds a session's last answer and its prompt. A missing or damaged session has neither.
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

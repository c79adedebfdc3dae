// The workspace's conversations, their ratings and their latest answers, kept up to date.
//
// With no folder open, every conversation counts as the workspace's.

import * as vscode from "vscode";

import { workspaceFolders } from "./workspace.js";

/** @import { Client } from "afterword" */
/** @import { Entry, Summary } from "afterword/protocol" */

/** @typedef {import("afterword/protocol").Answer & {summary: Summary}} Answer */

const LISTED = 200;
/** Answers closer together than this could each be the one that the user means. */
const JUST_NOW_MS = 120_000;
/** A streaming answer changes its session many times a second. */
const SETTLE_MS = 150;

export class Conversations {
  /** @type {Map<string, Summary>} */
  #summaries = new Map();
  /** @type {Map<string, Entry[]>} */
  #ratings = new Map();
  /** @type {WeakMap<Summary, Answer | undefined>} A session that changes has a new summary. */
  #answers = new WeakMap();
  /** @type {Client | undefined} */
  #client;
  #following = new AbortController();
  #isSettling = false;
  #announcements = 0;
  #announced = 0;
  #changed = new vscode.EventEmitter();

  /** @type {Answer[]} What `latest` last gave. */
  recent = [];
  onDidChange = this.#changed.event;

  /** Newest first. */
  get summaries() {
    const all = [...this.#summaries.values()];
    return all.sort((a, b) => b.updatedAt - a.updatedAt).slice(0, LISTED);
  }

  /** @param {string} sessionId */
  has(sessionId) {
    return this.#summaries.has(sessionId);
  }

  /** @param {string} sessionId */
  ratingsOf(sessionId) {
    return this.#ratings.get(sessionId) ?? [];
  }

  /** @param {Answer} answer */
  ratingOf({ summary, messageId }) {
    return this.ratingsOf(summary.header.id).find((entry) => entry.messageId === messageId);
  }

  /**
   * Starts afresh, on another connection or other folders.
   * @param {Client | undefined} client
   */
  async follow(client) {
    this.dispose();
    const { signal } = (this.#following = new AbortController());
    this.#client = client;
    this.#summaries = new Map();
    this.#announce();
    if (!client) return;
    const folders = await workspaceFolders();
    const filters = folders.length ? folders.map((cwd) => ({ cwd })) : [{}];
    const load = () => this.#load(client, filters, signal);
    const subscriptions = await Promise.all([
      client.subscribeFeedback({}, ({ row }) => this.#loadRatings(row.sessionId).catch(passOver)),
      ...filters.map((filter) =>
        client.watch(filter, ({ sessionId, summary }) => this.#put(sessionId, summary), {
          onResume: () => load().catch(passOver),
        }),
      ),
    ]);
    const cancel = () => subscriptions.forEach((subscription) => subscription.cancel());
    if (signal.aborted) return cancel();
    signal.addEventListener("abort", cancel);
    await load();
  }

  /** The latest answer, then those that other conversations gave at about the same time. */
  async latest() {
    /** @type {Answer[]} */
    const found = [];
    let since = -Infinity;
    for (const summary of this.summaries) {
      if (summary.updatedAt < since) break;
      const answer = await this.#lastAnswerOf(summary);
      if (!answer) continue;
      found.push(answer);
      since = Math.max(since, answer.time - JUST_NOW_MS);
    }
    return found.filter(({ time }) => time >= since).sort((a, b) => b.time - a.time);
  }

  dispose() {
    this.#following.abort();
  }

  /**
   * @param {Client} client
   * @param {{cwd?: string}[]} filters
   * @param {AbortSignal} signal
   */
  async #load(client, filters, signal) {
    const before = new Map(this.#summaries);
    const [summaries, ratings] = [new Map(), new Map()];
    let indexing = false;
    for (const filter of filters) {
      const page = await client.call("session.list", {
        ...filter,
        subagents: false,
        limit: LISTED,
      });
      for (const summary of page.sessions) summaries.set(summary.header.id, summary);
      indexing ||= Boolean(page.indexing);
      const entries = await ratingEntries(client, filter);
      for (const id of summaries.keys()) {
        const own = entries.filter((entry) => entry.sessionId === id);
        if (own.length) ratings.set(id, own);
      }
    }
    if (signal.aborted) return;
    // What a notice has brought meanwhile is newer than the list.
    for (const [id, now] of this.#summaries) if (now !== before.get(id)) summaries.set(id, now);
    [this.#summaries, this.#ratings] = [summaries, ratings];
    this.#announce();
    if (indexing) setTimeout(() => this.#load(client, filters, signal).catch(passOver), 2000);
  }

  /**
   * @param {string} sessionId
   * @param {Summary | null} summary
   */
  #put(sessionId, summary) {
    const isNew = !this.#summaries.has(sessionId);
    if (summary && summary.header.origin !== "subagent") this.#summaries.set(sessionId, summary);
    else this.#summaries.delete(sessionId);
    if (isNew) this.#loadRatings(sessionId).catch(passOver);
    this.#announce();
  }

  /** @param {string} sessionId */
  async #loadRatings(sessionId) {
    if (!this.#client || !this.#summaries.has(sessionId)) return;
    this.#ratings.set(sessionId, await ratingEntries(this.#client, { sessionId }));
    this.#announce();
  }

  /** @param {Summary} summary */
  async #lastAnswerOf(summary) {
    if (this.#client && !this.#answers.has(summary)) {
      this.#answers.set(summary, await lastAnswer(this.#client, summary));
    }
    return this.#answers.get(summary);
  }

  #announce() {
    if (this.#isSettling) return;
    this.#isSettling = true;
    setTimeout(async () => {
      this.#isSettling = false;
      const turn = ++this.#announcements;
      const recent = await this.latest().catch(() => this.recent);
      // A look that began later has ended sooner.
      if (turn < this.#announced) return;
      this.#announced = turn;
      this.recent = recent;
      this.#changed.fire(undefined);
    }, SETTLE_MS);
  }
}

/** The daemon has gone. Everything is loaded again when it is back. */
function passOver() {}

/**
 * @param {Client} client
 * @param {{cwd?: string, sessionId?: string}} filter
 */
async function ratingEntries(client, filter) {
  const found = [];
  for await (const page of client.pages("feedback.search", {
    ...filter,
    kind: "rating",
    limit: 2000,
  })) {
    found.push(...page.entries);
  }
  return found;
}

/**
 * @param {Client} client
 * @param {Summary} summary
 * @returns {Promise<Answer | undefined>}
 */
async function lastAnswer(client, summary) {
  const sessionId = summary.header.id;
  try {
    const { answer } = await client.call("feedback.latestAnswer", { sessionId });
    return answer && { ...answer, summary };
  } catch (error) {
    // One unreadable conversation must not keep the others from being rated.
    const { code } = /** @type {{code: string}} */ (error);
    if (!["session-not-found", "log-corrupt", "format-unsupported"].includes(code)) throw error;
  }
}

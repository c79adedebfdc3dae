// Every session's summary and its count of ratings, kept current. It dispatches `change`.

import { daemon, withFeedback } from "./daemon.js";
import { coalesced } from "./lib/live.js";

/** @import { Group, Problem, Summary } from "./lib/protocol.js" */

// The first page is small so that the list shows at once.
const FIRST_PAGE = 200;
const PAGE = 5000;
const AGAIN_MS = 2000;

class Catalog extends EventTarget {
  /** @type {Map<string, Summary>} */
  #sessions = new Map();
  /** @type {Map<string, Summary | null>} What has changed since a listing began. */
  #changes = new Map();
  /** @type {Summary[] | undefined} */
  #sorted;
  #announce = coalesced(() => this.dispatchEvent(new Event("change")));
  #relist = coalesced(() => this.#list().catch(() => setTimeout(this.#relist, AGAIN_MS)));
  // A count that fails is made again when the connection is back.
  #recount = coalesced(() => this.#count().catch(() => {}));
  #markListed = () => {};

  /** @type {Map<string | null, Group>} By session id. */
  ratings = new Map();
  /** @type {string[]} A summary names only the model that answered last. */
  ratedModels = [];
  /** @type {Problem[]} */
  problems = [];
  indexing = false;
  /** @type {Promise<void>} Resolves when the first listing is complete. */
  listed = new Promise((resolve) => (this.#markListed = resolve));

  /** Newest activity first. */
  get sessions() {
    return (this.#sorted ??= [...this.#sessions.values()].sort(
      (a, b) => b.updatedAt - a.updatedAt,
    ));
  }

  /** @param {string | undefined} sessionId */
  get(sessionId) {
    return this.#sessions.get(sessionId ?? "");
  }

  /** Keeps trying, since the page says by itself why the daemon cannot be reached. */
  async follow() {
    try {
      await daemon.watch({}, ({ sessionId, summary }) => this.#change(sessionId, summary), {
        onResume: this.#relist,
      });
    } catch {
      return void setTimeout(() => this.follow(), AGAIN_MS);
    }
    this.#relist();
    await withFeedback(new AbortController().signal, async () => this.#recount());
  }

  /**
   * @param {string} sessionId
   * @param {Summary | null} summary
   */
  #change(sessionId, summary) {
    // An attached session brings its ratings, and takes them away, without a row in the journal.
    if (!summary || !this.#sessions.has(sessionId)) this.#recount();
    this.#changes.set(sessionId, summary);
    if (summary) this.#sessions.set(sessionId, summary);
    else this.#sessions.delete(sessionId);
    this.#sorted = undefined;
    this.#announce();
  }

  async #list() {
    /** @type {Map<string, Summary>} */
    const listed = new Map();
    this.#changes.clear();
    let cursor;
    do {
      /** @type {import("./lib/protocol.js").SessionPage} */
      const page = await daemon.call("session.list", { cursor, limit: cursor ? PAGE : FIRST_PAGE });
      for (const summary of page.sessions) listed.set(summary.header.id, summary);
      if (!cursor)
        Object.assign(this, { problems: page.problems, indexing: Boolean(page.indexing) });
      cursor = page.nextCursor;
      this.#adopt(cursor ? new Map([...this.#sessions, ...listed]) : listed);
    } while (cursor);
    this.#markListed();
    if (!this.indexing) return;
    // Meanwhile sessions arrive as changes. Only a listing tells when all have, and what failed.
    await this.#untilIndexed();
    this.#relist();
  }

  async #untilIndexed() {
    do await new Promise((resolve) => setTimeout(resolve, AGAIN_MS));
    while ((await daemon.call("session.list", { limit: 1 })).indexing);
  }

  /** @param {Map<string, Summary>} sessions A page may be older than a change that came before it. */
  #adopt(sessions) {
    for (const [sessionId, summary] of this.#changes) {
      if (summary) sessions.set(sessionId, summary);
      else sessions.delete(sessionId);
    }
    this.#sessions = sessions;
    this.#sorted = undefined;
    this.dispatchEvent(new Event("change"));
  }

  async #count() {
    const [sessions, models] = await Promise.all([
      daemon.call("feedback.stats", { groupBy: "session" }),
      daemon.call("feedback.stats", { groupBy: "model" }),
    ]);
    this.ratings = new Map(sessions.groups.map((group) => [group.key, group]));
    this.ratedModels = models.groups.flatMap(({ key }) => key ?? []);
    this.#announce();
  }
}

export const catalog = new Catalog();

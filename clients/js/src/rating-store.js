// The ratings of one session, shared by all of its thumbs on a page.

import { sameValue } from "./rating-value.js";

/** @import { Item, Rating } from "./protocol.js" */
/** @import { Value } from "./rating-value.js" */

/**
 * Anything that reaches the daemon: a function like `call`, or an object such as a `Client`.
 * `call` resolves to the JSON-RPC result. With `subscribeFeedback`, the thumbs are live.
 * @typedef {(method: any, params: any) => Promise<any>} Call
 * @typedef {Call | {
 *   call: Call,
 *   subscribeFeedback?(params: {sessionId: string}, onRow: (notice: any) => void):
 *     Promise<{cancel(): void}>,
 * }} Transport
 */

/**
 * `error` is a refusal or an `Error`. Unless `certain`, the change may have been stored after all.
 * @typedef {{error: any, certain: boolean}} Failure
 */

// These errors say that the request had no effect. After any other, its reply may have been lost.
const REFUSED = [
  "daemon-unavailable",
  "shutting-down",
  "storage-failed",
  "target-not-found",
  "too-large",
];

/** @type {WeakMap<Transport, Map<string, RatingStore>>} */
const stores = new WeakMap();

export class RatingStore {
  #transport;
  #sessionId;
  /** @type {Set<() => void>} */
  #listeners = new Set();
  /** @type {Promise<{cancel(): void} | undefined> | undefined} */
  #following;
  /** @type {Promise<void> | undefined} */
  #loading;
  #stale = false;

  /** @type {Map<string, Item>} */
  items = new Map();
  loaded = false;
  /** @type {unknown} Why the last list failed. */
  loadError;
  /** @type {{messageId: string, message: string} | undefined} About the last saved rating. */
  warning;

  /**
   * @param {Transport} transport
   * @param {string} sessionId
   */
  constructor(transport, sessionId) {
    this.#transport = transport;
    this.#sessionId = sessionId;
  }

  /**
   * @param {Transport} transport
   * @param {string} sessionId
   */
  static of(transport, sessionId) {
    const known = stores.get(transport) ?? new Map();
    const store = known.get(sessionId) ?? new RatingStore(transport, sessionId);
    stores.set(transport, known.set(sessionId, store));
    return /** @type {RatingStore} */ (store);
  }

  /**
   * Loads the ratings before a host with shortcuts shows thumbs. A dialog opens only once they are
   * known, and until then the letters of a note would be shortcuts. A failure is left to the thumbs.
   * @param {Transport} transport
   * @param {string} sessionId
   * @param {AbortSignal} [signal] Until when they are kept.
   */
  static async preload(transport, sessionId, signal) {
    if (signal?.aborted) return;
    const store = RatingStore.of(transport, sessionId);
    const leave = store.listen(() => {});
    signal?.addEventListener("abort", leave);
    await store.ready().catch(() => {});
  }

  /**
   * Returns the function that stops listening.
   * @param {() => void} listener
   */
  listen(listener) {
    this.#listeners.add(listener);
    if (!this.loaded && !this.#loading) this.#loadQuietly();
    return () => {
      this.#listeners.delete(listener);
      // A host that renders its thumbs afresh has put them back by then.
      setTimeout(() => {
        const known = stores.get(this.#transport);
        if (this.#listeners.size || known?.get(this.#sessionId) !== this) return;
        known.delete(this.#sessionId);
        this.#following?.then(
          (subscription) => subscription?.cancel(),
          () => {},
        );
      });
    };
  }

  /** Lists the ratings, again if anything changed while that was under way. */
  load() {
    this.#stale = true;
    return (this.#loading ??= this.#list()
      .catch((error) => {
        this.loadError = error;
        this.#announce();
        throw error;
      })
      .finally(() => (this.#loading = undefined)));
  }

  /** Resolves once the ratings are known. */
  async ready() {
    if (!this.loaded) await (this.#loading ?? this.load());
  }

  /**
   * Sets a thumb. The daemon decides which reasons stay or come back.
   * @param {string} messageId
   * @param {Rating} rating
   * @param {string | undefined} ifVersion
   */
  rate(messageId, rating, ifVersion) {
    const params = { messageId, rating, ifVersion: ifVersion ?? "" };
    return this.#byRule("feedback.rate", params, () =>
      this.change(messageId, { rating }, ifVersion, (_, stored) => stored?.rating === rating),
    );
  }

  /**
   * Takes back the answer's latest change, unless the rating is no longer at `ifVersion`.
   * @param {string} messageId
   * @param {string | undefined} ifVersion
   * @param {Value | null | undefined} before What the page knows that change to have replaced.
   * @returns {Promise<Failure | undefined>}
   */
  async undo(messageId, ifVersion, before) {
    if (!(await this.#loadQuietly())) return { error: this.loadError, certain: true };
    if (this.items.get(messageId)?.version !== ifVersion) {
      return { error: { code: "version-conflict" }, certain: true };
    }
    return this.#byRule("feedback.undo", { messageId }, async (error) =>
      before === undefined ? { error, certain: false } : this.change(messageId, before, ifVersion),
    );
  }

  /**
   * Calls `feedback.rate` or `feedback.undo`. A host may relay only `messageFeedback.*`, and may
   * answer other methods in any way, so without a reply of the daemon's the fallback runs. That is
   * safe even if the call did arrive, because the fallback names the version that it replaces.
   * @param {"feedback.rate" | "feedback.undo"} method
   * @param {{messageId: string}} params
   * @param {(error: unknown) => Promise<Failure | undefined>} fallback
   * @returns {Promise<Failure | undefined>}
   */
  async #byRule(method, params, fallback) {
    /** @type {any} */
    let error = { code: "method-not-found" };
    try {
      const change = await this.call(method, { sessionId: this.#sessionId, ...params });
      if (change?.item || change?.replaced) {
        this.warning = change.warning && { messageId: params.messageId, message: change.warning };
        return void this.#note(params.messageId, change.item);
      }
    } catch (thrown) {
      error = thrown;
    }
    return REFUSED.includes(error?.code) ? { error, certain: true } : fallback(error);
  }

  /**
   * Puts a whole value, or with null withdraws. A failure is reported only if that value is not
   * stored: a request whose reply was lost has succeeded, and sent again conflicts with itself.
   * @param {string} messageId
   * @param {Value | null} value
   * @param {string | undefined} ifVersion
   * @param {typeof sameValue} [same] Decides whether what is stored is that value.
   * @returns {Promise<Failure | undefined>}
   */
  async change(messageId, value, ifVersion, same = sameValue) {
    const params = { sessionId: this.#sessionId, messageId, ...value, ifVersion };
    /** @type {Failure | undefined} */
    let failure;
    try {
      const outcome = await this.call(`messageFeedback.${value ? "put" : "delete"}`, params);
      failure = outcome.ok ? undefined : { error: outcome.error, certain: true };
      if (failure && failure.error.code !== "version-conflict") return failure;
      this.#note(messageId, failure ? failure.error.current : value && outcome.value);
    } catch (error) {
      failure = { error, certain: true };
      if (REFUSED.includes(failure.error?.code)) return failure;
      if (!(await this.#loadQuietly())) return { error, certain: false };
    }
    return same(value, this.items.get(messageId)) ? undefined : failure;
  }

  /** @type {Call} */
  call(method, params) {
    const transport = this.#transport;
    if (typeof transport === "function") return transport(method, params);
    return transport.call(method, params);
  }

  /**
   * @param {string} messageId
   * @param {Item | null | undefined} item
   */
  #note(messageId, item) {
    if (item) this.items.set(messageId, item);
    else this.items.delete(messageId);
    // A list that is under way may be older than this.
    this.#stale = true;
    this.#announce();
  }

  async #list() {
    await (this.#following ??= this.#follow()).catch((error) => {
      this.#following = undefined;
      throw error;
    });
    while (this.#stale) {
      this.#stale = false;
      const outcome = await this.call("messageFeedback.list", { sessionId: this.#sessionId });
      if (this.#stale) continue;
      const items = /** @type {Item[]} */ (outcome.value?.items ?? []);
      this.items = new Map(items.map((item) => [item.messageId, item]));
    }
    this.loaded = true;
    this.#announce();
  }

  /** Lists again on each journal row. A row from DSH may not have changed the item. */
  async #follow() {
    if (typeof this.#transport === "function") return undefined;
    return this.#transport.subscribeFeedback?.({ sessionId: this.#sessionId }, ({ row }) => {
      const known = this.items.get(row.messageId);
      const news =
        row.kind === "rating" ? known?.version !== row.version : row.kind.endsWith("deleted");
      if (news) this.#loadQuietly();
    });
  }

  /** Lists the ratings, and resolves to whether that worked. */
  #loadQuietly() {
    return this.load().then(
      () => true,
      () => false,
    );
  }

  #announce() {
    for (const listener of this.#listeners) listener();
  }
}

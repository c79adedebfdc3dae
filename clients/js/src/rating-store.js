// The ratings of one session, shared by all of its thumbs on a page.

import { sameValue } from "./rating-value.js";

/** @import { Item } from "./protocol.js" */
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
const NOT_RUN = ["daemon-unavailable", "shutting-down", "storage-failed", "too-large"];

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
   * For a host with shortcuts, before it shows thumbs. A dialog opens only once the ratings are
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
    return (this.#loading ??= this.#list().finally(() => (this.#loading = undefined)));
  }

  /** Resolves once the ratings are known. */
  async ready() {
    if (!this.loaded) await (this.#loading ?? this.load());
  }

  /**
   * Puts a value, or with null withdraws. A failure is reported only if that value is not what is
   * stored: a request whose reply was lost has succeeded, and sent again conflicts with itself.
   * @param {string} messageId
   * @param {Value | null} value
   * @param {string | undefined} ifVersion
   * @returns {Promise<Failure | undefined>}
   */
  async change(messageId, value, ifVersion) {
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
      if (NOT_RUN.includes(failure.error?.code)) return failure;
      if (!(await this.#loadQuietly())) return { error, certain: false };
    }
    return sameValue(value, this.items.get(messageId)) ? undefined : failure;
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

  /** A row is history, and one from DSH may not have changed the item, so it only prompts a list. */
  async #follow() {
    if (typeof this.#transport === "function") return undefined;
    return this.#transport.subscribeFeedback?.({ sessionId: this.#sessionId }, ({ row }) => {
      const known = this.items.get(row.messageId);
      const news =
        row.kind === "rating" ? known?.version !== row.version : row.kind.endsWith("deleted");
      if (news) this.#loadQuietly();
    });
  }

  /** Whether it worked. If not, the next change meets the failure or a conflict, and shows it. */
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

// The ratings of one session, shared by all of its thumbs on a page.

/** @import { Category, Item, Rating, Refusal } from "./protocol.js" */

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

/** @typedef {{rating: Rating, note?: string, category?: Category}} Value */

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
   * Puts a value, or with null withdraws, and returns any refusal. After a conflict the stored
   * item is the reply's `current`.
   * @param {string} messageId
   * @param {Value | null} value
   * @param {string | undefined} ifVersion
   * @returns {Promise<Refusal | undefined>}
   */
  async change(messageId, value, ifVersion) {
    const params = { sessionId: this.#sessionId, messageId, ...value, ifVersion };
    const outcome = await this.call(`messageFeedback.${value ? "put" : "delete"}`, params);
    if (!outcome.ok && outcome.error.code !== "version-conflict") return outcome.error;
    const item = outcome.ok ? value && outcome.value : outcome.error.current;
    if (item) this.items.set(messageId, item);
    else this.items.delete(messageId);
    this.#stale = true;
    this.#announce();
    return outcome.error;
  }

  /** @type {Call} */
  call(method, params) {
    const transport = this.#transport;
    if (typeof transport === "function") return transport(method, params);
    return transport.call(method, params);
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

  /** If this fails, the next click lists again and shows the failure. */
  #loadQuietly() {
    this.load().catch(() => (this.loaded = false));
  }

  #announce() {
    for (const listener of this.#listeners) listener();
  }
}

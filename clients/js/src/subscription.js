// A subscription keeps its own place, so that it can be made again on the next connection.

import { hasCode } from "./errors.js";

/**
 * @typedef {object} SubscriptionOptions
 * @property {(code: string) => void} [onEnd] The daemon ended it: `session-deleted`,
 *   `log-replaced`, or the word of an error.
 * @property {() => void} [onResume] It was made again after a reconnect.
 */

export class Subscription {
  #method;
  #params;
  #onNotice;
  #options;
  #leave = () => {};
  #made = false;
  /** @type {{createdAt?: number, version?: number}} */
  #header = {};

  /** True once cancelled, or ended by the daemon. */
  ended = false;

  /**
   * @param {string} method
   * @param {Record<string, any>} params
   * @param {(notice: any) => void} onNotice
   * @param {SubscriptionOptions} options
   */
  constructor(method, params, onNotice, options) {
    this.#method = method;
    this.#params = { ...params };
    this.#onNotice = onNotice;
    this.#options = options;
  }

  /** No handler is called after this. */
  cancel() {
    this.ended = true;
    this.#leave();
  }

  /**
   * Used by the client. Only the first attempt can throw; a later refusal goes to `onEnd`.
   * @param {import("./channel.js").Channel} channel
   */
  async openOn(channel) {
    const resuming = this.#made;
    try {
      const params = JSON.stringify(this.#params);
      await channel.request(this.#method, params, (reply) => this.#listen(channel, reply));
    } catch (error) {
      if (!resuming) throw error;
      if (hasCode(error, "connection-lost", "shutting-down")) return;
      const { code } = /** @type {import("./errors.js").AfterwordError} */ (error);
      return this.#end(code === "session-not-found" ? "session-deleted" : code);
    }
    if (resuming && !this.ended) this.#options.onResume?.();
  }

  /**
   * @param {import("./channel.js").Channel} channel
   * @param {{subscriptionId: string, cursor?: string, createdAt?: number, version?: number}} reply
   */
  #listen(channel, { subscriptionId, createdAt, version, ...place }) {
    if (this.#made && createdAt !== this.#header.createdAt) this.#end("session-deleted");
    if (this.#made && version !== this.#header.version) this.#end("log-replaced");
    this.#header = { createdAt, version };
    this.#made = true;
    this.#advance(place);
    channel.listeners.set(subscriptionId, (method, notice) => {
      if (method === "subscription.ended") return this.#end(notice.code);
      this.#advance(notice);
      this.#onNotice(notice);
    });
    this.#leave = () => {
      if (!channel.listeners.delete(subscriptionId)) return;
      // If this fails, the connection has gone and the subscription with it.
      channel.request("subscription.cancel", JSON.stringify({ subscriptionId })).catch(() => {});
    };
    if (this.ended) this.#leave();
  }

  /** @param {{nextSeq?: number, cursor?: string}} place */
  #advance({ nextSeq, cursor }) {
    if (nextSeq !== undefined) this.#params.fromSeq = nextSeq;
    if (cursor !== undefined) this.#params.afterCursor = cursor;
  }

  /** @param {string} code */
  #end(code) {
    if (this.ended) return;
    this.cancel();
    this.#options.onEnd?.(code);
  }
}

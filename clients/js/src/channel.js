// JSON-RPC over one connection, with any number of requests in flight.

import { AfterwordError, hasCode } from "./errors.js";

/**
 * A connection that carries whole messages as JSON text.
 * @typedef {{send(text: string): void, close(): void}} Link
 */

/**
 * Makes a new connection, which calls `onClose` once however it ends.
 * @typedef {(handlers: {onMessage(text: string): void, onClose(): void}) => Promise<Link>} Open
 */

export class Channel {
  /** @type {Link | undefined} */
  #link;
  /** @type {Map<number, {resolve(result: any): void, reject(error: Error): void}>} */
  #waiting = new Map();
  #lastId = 0;

  /** @type {Map<string, (method: string, params: any) => void>} By subscription id. */
  listeners = new Map();
  /** @type {(method: string, params: any) => void} For notifications outside subscriptions. */
  onOther = () => {};
  /** @type {Promise<void>} */
  closed = Promise.resolve();
  isOpen = true;

  /** @param {Open} open */
  static async over(open) {
    const channel = new Channel();
    let settle = () => {};
    channel.closed = new Promise((resolve) => (settle = resolve));
    channel.#link = await open({
      onMessage: (text) => channel.#receive(JSON.parse(text)),
      onClose() {
        channel.isOpen = false;
        settle();
        for (const { reject } of channel.#waiting.values()) reject(connectionLost());
        channel.#waiting.clear();
      },
    });
    return channel;
  }

  /**
   * @param {string} method
   * @param {string} params As JSON.
   * @param {(result: any) => void} [onResult] Runs before the next message is looked at, which
   *   the promise's handlers may not.
   * @returns {Promise<any>}
   */
  request(method, params, onResult) {
    return new Promise((resolve, reject) => {
      if (!this.isOpen) throw connectionLost();
      const id = ++this.#lastId;
      const text = `{"jsonrpc":"2.0","id":${id},"method":${JSON.stringify(method)},"params":${params}}`;
      this.#waiting.set(id, {
        resolve(result) {
          onResult?.(result);
          resolve(result);
        },
        reject,
      });
      this.#link?.send(text);
    });
  }

  close() {
    this.#link?.close();
    return this.closed;
  }

  /** @param {any} message */
  #receive({ id, method, params, result, error }) {
    if (method) return (this.listeners.get(params?.subscriptionId) ?? this.onOther)(method, params);
    const waiter = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (!error) return waiter?.resolve(result);
    const { code = "error", ...data } = error.data ?? {};
    waiter?.reject(new AfterwordError(code, error.message, data));
  }
}

/** @param {unknown} [cause] Why the call could not be sent again. */
export function connectionLost(cause) {
  const message = "The daemon went away. The call may or may not have taken effect.";
  const why =
    cause instanceof Error && !hasCode(cause, "connection-lost") ? ` ${cause.message}` : "";
  return new AfterwordError("connection-lost", message + why);
}

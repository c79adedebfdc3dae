// The calls that have no outcome yet. They reach a daemon in the order in which they were made,
// also when they have to be sent again.

import { connectionLost } from "./channel.js";
import { hasCode } from "./errors.js";

/** @import { Channel } from "./channel.js" */

/**
 * `wasLost` says that an earlier try may have reached a daemon.
 * @template [T=any]
 * @typedef {(channel: Channel, wasLost: boolean) => Promise<T>} Send
 */

/**
 * @typedef {object} Call
 * @property {Send} send
 * @property {boolean} repeatable
 * @property {(result: any) => void} resolve
 * @property {(error: unknown) => void} reject
 * @property {number} tries
 * @property {boolean} lost
 */

/** A request that is followed by the daemon's end this often is not sent again. */
export const MAX_TRIES = 4;
// The daemon remembers this many of a writer's counters in each session.
const MAX_UNANSWERED = 256;

export class Calls {
  /** @type {Set<Call>} */
  #calls = new Set();
  /** @type {Channel | undefined} */
  #channel;
  // The first `#sent` calls have gone out on the channel, and `#unsent` stands at the next.
  #sent = 0;
  #unsent = this.#calls.values();
  #connect;

  /** @param {() => void} connect Leads to `sendOn` or `fail`, unless a channel is on its way. */
  constructor(connect) {
    this.#connect = connect;
  }

  /**
   * @template T
   * @param {Send<T>} send
   * @param {boolean} repeatable Otherwise a lost reply is an error.
   * @returns {Promise<T>}
   */
  make(send, repeatable) {
    return new Promise((resolve, reject) => {
      this.#calls.add({ send, repeatable, resolve, reject, tries: 0, lost: false });
      this.#sendMore();
    });
  }

  /** @param {Channel} channel A new one. */
  sendOn(channel) {
    [this.#channel, this.#sent, this.#unsent] = [channel, 0, this.#calls.values()];
    this.#sendMore();
  }

  /** @param {unknown} error Why there is no channel. */
  fail(error) {
    for (const { reject, lost } of this.#calls) reject(lost ? connectionLost(error) : error);
    this.#calls.clear();
    [this.#channel, this.#sent] = [undefined, 0];
  }

  #sendMore() {
    const channel = this.#channel;
    while (this.#sent < Math.min(this.#calls.size, MAX_UNANSWERED)) {
      if (!channel) return this.#connect();
      if (!channel.isOpen) return void channel.closed.then(this.#connect);
      this.#sent++;
      this.#try(channel, /** @type {Call} */ (this.#unsent.next().value));
    }
  }

  /**
   * @param {Channel} channel
   * @param {Call} call
   */
  async #try(channel, call) {
    try {
      call.tries++;
      call.resolve(await call.send(channel, call.lost));
    } catch (error) {
      const lost = call.repeatable && hasCode(error, "connection-lost");
      if ((lost || hasCode(error, "shutting-down")) && call.tries < MAX_TRIES) {
        call.lost ||= lost;
        return void channel.closed.then(this.#connect);
      }
      call.reject(call.lost && hasCode(error, "shutting-down") ? connectionLost(error) : error);
    }
    this.#calls.delete(call);
    this.#sent--;
    this.#sendMore();
  }
}

// The calls that have no outcome yet. They reach a daemon in the order in which they were made,
// also when they have to be sent again.

import { connectionLost } from "./channel.js";
import { hasCode } from "./errors.js";

/** @import { Channel } from "./channel.js" */

/**
 * @template [T=any]
 * @typedef {(channel: Channel) => Promise<T>} Send
 */

/**
 * @typedef {object} Call
 * @property {Send} send
 * @property {Send | undefined} afterLoss
 * @property {(result: any) => void} resolve
 * @property {(error: unknown) => void} reject
 * @property {number} tries
 * @property {boolean} lost It may have reached a daemon.
 */

/** A request that is followed by the daemon's end this often is not sent again. */
export const MAX_TRIES = 4;

export class Calls {
  /** @type {Set<Call>} */
  #calls = new Set();
  /** @type {Channel | undefined} One on which every call has been sent. */
  #channel;
  #connect;

  /** @param {() => void} connect Leads to `sendOn` or `fail`, unless a channel is on its way. */
  constructor(connect) {
    this.#connect = connect;
  }

  /**
   * @template T
   * @param {Send<T>} send
   * @param {Send<T>} [afterLoss] Takes its place if the reply is lost. Without it, that is an error.
   * @returns {Promise<T>}
   */
  make(send, afterLoss) {
    return new Promise((resolve, reject) => {
      const call = { send, afterLoss, resolve, reject, tries: 0, lost: false };
      this.#calls.add(call);
      if (this.#channel?.isOpen) this.#try(this.#channel, call);
      else this.#connect();
    });
  }

  /** @param {Channel} channel A new one. */
  async sendOn(channel) {
    for (const call of this.#calls) {
      if (!channel.isOpen) return void channel.closed.then(this.#connect);
      // Making up for a loss can take several requests, which nothing may overtake.
      if (call.lost && call.afterLoss !== call.send) await this.#try(channel, call);
      else this.#try(channel, call);
    }
    this.#channel = channel;
  }

  /** @param {unknown} error Why there is no channel. */
  fail(error) {
    for (const { reject, lost } of this.#calls) reject(lost ? connectionLost(error) : error);
    this.#calls.clear();
  }

  /**
   * @param {Channel} channel
   * @param {Call} call
   */
  async #try(channel, call) {
    try {
      call.tries++;
      call.resolve(await ((call.lost && call.afterLoss) || call.send)(channel));
    } catch (error) {
      const lost = Boolean(call.afterLoss) && hasCode(error, "connection-lost");
      if ((lost || hasCode(error, "shutting-down")) && call.tries < MAX_TRIES) {
        call.lost ||= lost;
        return void channel.closed.then(this.#connect);
      }
      call.reject(call.lost && hasCode(error, "shutting-down") ? connectionLost(error) : error);
    }
    this.#calls.delete(call);
  }
}

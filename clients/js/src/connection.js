// A connection that outlives daemons: it reconnects, and sends again only what is safe to.

import { Backlog, stamped } from "./backlog.js";
import { Calls, MAX_TRIES } from "./calls.js";
import { Channel } from "./channel.js";
import { AfterwordError, hasCode } from "./errors.js";
import { UNREPEATABLE, VERSION } from "./protocol.js";
import { Subscription } from "./subscription.js";

/** @import * as p from "./protocol.js" */
/** @import { SubscriptionOptions } from "./subscription.js" */

const MAX_PAUSE_MS = 2000;
const CONFIRM_MS = 1000;

/**
 * Connects on first use. It dispatches `connect`, `disconnect`, and `progress` with the params of
 * `daemon.progress` as its `detail`.
 */
export class Connection extends EventTarget {
  #open;
  /** @type {Promise<Channel> | undefined} */
  #channel;
  /** @type {Set<Subscription>} */
  #subscriptions = new Set();
  /** @type {Set<Promise<unknown>>} */
  #appending = new Set();
  #backlog = new Backlog();
  #calls = new Calls(() => this.#connected().catch(() => {}));
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #confirmTimer;
  #closed = false;

  /** @param {import("./channel.js").Open} open */
  constructor(open) {
    super();
    this.#open = open;
  }

  /**
   * Any method, with params and result as they are on the wire.
   * @template {keyof p.Methods} M
   * @param {M} method
   * @param {{} extends p.Methods[M]["params"]
   *   ? [params?: p.Methods[M]["params"]] : [params: p.Methods[M]["params"]]} params
   * @returns {Promise<p.Methods[M]["result"]>}
   */
  call(method, ...params) {
    const [given] = /** @type {any[]} */ (params);
    /** @param {any} result */
    const onResult = (result) => {
      if (method === "session.delete") this.#backlog.forget(given.sessionId);
      if (["session.create", "session.fork"].includes(method))
        this.#backlog.forget(result.header.id);
    };
    /** @param {Channel} channel */
    const send = (channel) =>
      channel.request(method, given, onResult).catch((error) => explain(channel, error));
    return this.#calls.make(send, UNREPEATABLE.has(method) ? undefined : send);
  }

  /**
   * Appends all of the events or none, exactly once even if the daemon dies meanwhile. Those not
   * yet on disk are kept, and sent to the next daemon if need be.
   * @param {string} sessionId
   * @param {p.NewEvent[]} events
   * @param {{flush?: boolean}} [options]
   * @returns {Promise<p.Appended>}
   */
  async append(sessionId, events, { flush = false } = {}) {
    const append = { sessionId, events: stamped(events), flush };
    const appended = this.#calls.make(
      (channel) => this.#backlog.send(channel, append),
      (channel) => this.#backlog.findOrSend(channel, append),
    );
    this.#appending.add(appended);
    try {
      const reply = await appended;
      clearTimeout(this.#confirmTimer);
      this.#confirmTimer = setTimeout(() => this.#confirm().catch(() => {}), CONFIRM_MS);
      return reply;
    } finally {
      this.#appending.delete(appended);
    }
  }

  /**
   * Waits until all earlier appends are on disk, and returns the log's length.
   * @param {string} sessionId
   */
  async flush(sessionId) {
    const nextSeq = await this.#settle(sessionId);
    this.#backlog.report(sessionId);
    return nextSeq;
  }

  /**
   * Every event from `fromSeq`, once and in order, as it becomes durable.
   * @param {p.SubscribeParams} params
   * @param {(notice: p.SessionEvents) => void} onEvents
   * @param {SubscriptionOptions} [options]
   */
  subscribe(params, onEvents, options = {}) {
    return this.#start(new Subscription("session.subscribe", params, onEvents, options));
  }

  /**
   * Each session's new summary. A watch has no cursor, so list again in `onResume`.
   * @param {p.WatchParams} params
   * @param {(notice: p.SessionChanged) => void} onChange
   * @param {SubscriptionOptions} [options]
   */
  watch(params, onChange, options = {}) {
    return this.#start(new Subscription("session.watch", params, onChange, options));
  }

  /**
   * Each journal row after `afterCursor`, or from now, once and in order.
   * @param {p.FollowParams} params
   * @param {(notice: p.FeedbackChanged) => void} onRow
   * @param {SubscriptionOptions} [options]
   */
  subscribeFeedback(params, onRow, options = {}) {
    return this.#start(new Subscription("feedback.subscribe", params, onRow, options));
  }

  /** Ends the subscriptions, makes this client's appends durable, and disconnects for good. */
  async close() {
    for (const subscription of this.#subscriptions) subscription.cancel();
    try {
      await Promise.allSettled(this.#appending);
      await this.#confirm();
      this.#backlog.reportAll();
    } finally {
      this.#closed = true;
      clearTimeout(this.#timer);
      clearTimeout(this.#confirmTimer);
      await this.#channel?.then(
        (channel) => channel.close(),
        () => {},
      );
    }
  }

  /**
   * Flushes, but leaves any refusal for a caller that can report it.
   * @param {string} sessionId
   */
  async #settle(sessionId) {
    const { nextSeq } = await this.call("session.flush", { sessionId });
    this.#backlog.settle(sessionId, nextSeq);
    return nextSeq;
  }

  /** Empties the backlog. While it holds anything, this client restarts a stopped daemon. */
  async #confirm() {
    for (const sessionId of this.#backlog.sessions) {
      try {
        await this.#settle(sessionId);
      } catch (error) {
        if (!hasCode(error, "session-not-found")) throw error;
        this.#backlog.settle(sessionId, Infinity);
      }
    }
  }

  /** @param {Subscription} subscription */
  async #start(subscription) {
    const open = subscription.openOn.bind(subscription);
    await this.#calls.make(open, open);
    this.#live().add(subscription);
    return subscription;
  }

  #live() {
    for (const each of this.#subscriptions) if (each.ended) this.#subscriptions.delete(each);
    return this.#subscriptions;
  }

  #connected() {
    return (this.#channel ??= this.#connect().catch((error) => {
      this.#channel = undefined;
      this.#calls.fail(error);
      throw error;
    }));
  }

  /** A channel whose daemon answers, and has every event that an earlier one acknowledged. */
  async #reach() {
    for (let tries = 1; ; tries++) {
      if (this.#closed) throw new AfterwordError("client-closed", "This client has been closed.");
      let channel;
      try {
        channel = await Channel.over(this.#open);
        // A killed daemon's socket takes connections for a moment longer. A call that is unsafe
        // to repeat must not be the one to find that out.
        await channel.request("daemon.info", {});
        await this.#backlog.resend(channel);
        return channel;
      } catch (error) {
        await channel?.close();
        if (!hasCode(error, "connection-lost", "shutting-down") || tries === MAX_TRIES) throw error;
      }
    }
  }

  async #connect() {
    const channel = await this.#reach();
    channel.onOther = (method, detail) => {
      if (method === "daemon.progress") this.dispatchEvent(new CustomEvent("progress", { detail }));
    };
    channel.closed.then(() => {
      this.#channel = undefined;
      this.dispatchEvent(new Event("disconnect"));
      this.#reconnect(50);
    });
    for (const subscription of this.#live()) subscription.openOn(channel);
    this.#calls.sendOn(channel);
    this.dispatchEvent(new Event("connect"));
    return channel;
  }

  /** @param {number} pause */
  #reconnect(pause) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(async () => {
      if (this.#closed || !(this.#live().size || this.#backlog.sessions.length)) return;
      await this.#connected().catch(() => this.#reconnect(Math.min(pause * 2, MAX_PAUSE_MS)));
    }, pause);
  }
}

/**
 * A daemon keeps running through an upgrade, and then lacks what its clients ask for.
 * @param {Channel} channel
 * @param {AfterwordError} error
 * @returns {Promise<never>}
 */
async function explain(channel, error) {
  if (error.code === "method-not-found" || error.message.includes("unknown param")) {
    const { version } = await channel.request("daemon.info", {});
    if (version !== VERSION) {
      error.message +=
        ` The running daemon is version ${version} and this client is ${VERSION}.` +
        " Upgrade the older one, then run `afterword stop`; the next call starts it again.";
    }
  }
  throw error;
}

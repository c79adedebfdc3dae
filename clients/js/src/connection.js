// A connection that outlives daemons: it reconnects, and sends again only what is safe to.
// It numbers its writes, so that the daemon stores a repeat only once.

import { Calls, MAX_TRIES } from "./calls.js";
import { Channel } from "./channel.js";
import { AfterwordError, hasCode } from "./errors.js";
import { NUMBERED, UNREPEATABLE, VERSION } from "./protocol.js";
import { Subscription } from "./subscription.js";

/** @import * as p from "./protocol.js" */
/** @import { SubscriptionOptions } from "./subscription.js" */

const MAX_PAUSE_MS = 2000;
const MAX_SESSIONS = 1024;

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
  /** @type {Map<string, p.Appended>} Each session's latest append, the longest unused first. */
  #latest = new Map();
  // Not `randomUUID`, which a page lacks unless its context is secure.
  #writerId = crypto.getRandomValues(new Uint32Array(3)).join("-");
  #counter = 0;
  #daemonVersion = VERSION;
  #calls = new Calls(() => this.#connected().catch(() => {}));
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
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
  async call(method, ...params) {
    let [given = {}] = /** @type {any[]} */ (params);
    if (NUMBERED.has(method) && (given?.writerId ?? given?.counter ?? null) === null) {
      given = { ...given, writerId: this.#writerId, counter: ++this.#counter };
    }
    // Encoded at once, so the caller may go on to change them.
    const [text, sessionId] = [JSON.stringify(given), given?.sessionId];
    /** @type {import("./calls.js").Send} */
    const send = (channel, wasLost) => {
      // Counters are erased with their session, so a repeat must not reach a new one with its id.
      const latest = wasLost && method === "session.append" && this.#latest.get(sessionId);
      const sent = latest ? `{"createdAt":${latest.createdAt},${text.slice(1)}` : text;
      return channel.request(method, sent, (result) => this.#note(method, sessionId, result));
    };
    try {
      return await this.#calls.make(send, NUMBERED.has(method) || !UNREPEATABLE.has(method));
    } catch (error) {
      throw this.#explained(/** @type {Error} */ (error));
    }
  }

  /**
   * Appends all of the events or none, exactly once even if the daemon dies meanwhile. A stream
   * need not await each one, but must handle its rejection.
   * @param {string} sessionId
   * @param {p.NewEvent[]} events
   * @param {{flush?: boolean}} [options]
   * @returns {Promise<p.Appended>}
   */
  async append(sessionId, events, { flush = false } = {}) {
    const appended = this.call("session.append", { sessionId, events, flush });
    this.#appending.add(appended);
    try {
      return await appended;
    } finally {
      this.#appending.delete(appended);
    }
  }

  /**
   * Waits until all earlier appends are on disk, and returns the log's length.
   * @param {string} sessionId
   */
  async flush(sessionId) {
    return (await this.call("session.flush", { sessionId })).nextSeq;
  }

  /**
   * Every event from `fromSeq`, once and in order, as it becomes durable. With `revisions: true`,
   * an agent's answer that has grown comes again as `notice.revised`.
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

  /**
   * Reports changes to lessons and suggestions, and calls that a check matched. There is no
   * cursor, so load again in `onResume`.
   * @param {(notice: p.LessonChanged) => void} onChange
   * @param {SubscriptionOptions} [options]
   */
  subscribeLessons(onChange, options = {}) {
    return this.#start(new Subscription("lesson.subscribe", {}, onChange, options));
  }

  /** Ends the subscriptions, makes this client's appends durable, and disconnects for good. */
  async close() {
    for (const subscription of this.#subscriptions) subscription.cancel();
    try {
      await Promise.allSettled(this.#appending);
      const unflushed = [...this.#latest].filter(([, each]) => each.durableSeq < each.nextSeq);
      await Promise.all(unflushed.map(([id]) => this.flush(id).catch(unlessDeleted)));
    } finally {
      this.#closed = true;
      clearTimeout(this.#timer);
      await this.#channel?.then(
        (channel) => channel.close(),
        () => {},
      );
    }
  }

  /**
   * @param {string} method
   * @param {string} sessionId
   * @param {any} result
   */
  #note(method, sessionId, result) {
    const latest = this.#latest;
    if (method === "session.append") {
      latest.delete(sessionId);
      latest.set(sessionId, { ...result });
      if (latest.size > MAX_SESSIONS) latest.delete(latest.keys().next().value ?? "");
    } else if (method === "session.flush") {
      Object.assign(latest.get(sessionId) ?? {}, { durableSeq: result.nextSeq });
    } else if (["session.create", "session.fork", "session.delete"].includes(method)) {
      latest.delete(result.header?.id ?? sessionId);
    }
  }

  /**
   * A client that may not start a daemon does not replace an older one either.
   * @param {Error} error
   */
  #explained(error) {
    const lacks = hasCode(error, "method-not-found") || error.message.includes("unknown param");
    if (lacks && this.#daemonVersion !== VERSION) {
      error.message +=
        ` The running daemon is version ${this.#daemonVersion} and this client is ${VERSION}.` +
        " Upgrade the older one, then run `afterword stop`; the next call starts it again.";
    }
    return error;
  }

  /** @param {Subscription} subscription */
  async #start(subscription) {
    await this.#calls.make((channel) => subscription.openOn(channel), true);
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

  /** A channel whose daemon answers. */
  async #reach() {
    for (let tries = 1; ; tries++) {
      if (this.#closed) throw new AfterwordError("client-closed", "This client has been closed.");
      let channel;
      try {
        channel = await Channel.over(this.#open);
        // A killed daemon's socket takes connections for a moment longer. A call that is unsafe
        // to repeat must not be the one to find that out.
        this.#daemonVersion = (await channel.request("daemon.info", "{}")).version;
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
      if (this.#closed || !this.#live().size) return;
      await this.#connected().catch(() => this.#reconnect(Math.min(pause * 2, MAX_PAUSE_MS)));
    }, pause);
  }
}

/** @param {unknown} error */
function unlessDeleted(error) {
  if (!hasCode(error, "session-not-found")) throw error;
}

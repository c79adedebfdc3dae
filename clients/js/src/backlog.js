// Appends that a daemon has acknowledged but not yet written, kept to be sent to the next one.

import { AfterwordError, hasCode } from "./errors.js";

/** @import { Channel } from "./channel.js" */
/** @import { Appended, Event, NewEvent } from "./protocol.js" */

/** @typedef {{sessionId: string, events: NewEvent[], flush: boolean}} Append */

/**
 * `earliest` is where to start looking for it in the log. Sending it again can move it.
 * @typedef {{createdAt: number, firstSeq: number, earliest: number, events: NewEvent[]}} Batch
 */

/**
 * A copy of the events, each with a time, by which it can be recognized in the log later.
 * @param {NewEvent[]} events
 * @returns {NewEvent[]}
 */
export function stamped(events) {
  const now = Date.now();
  return JSON.parse(JSON.stringify(events.map((event) => ({ ...event, time: event.time ?? now }))));
}

export class Backlog {
  /** @type {Map<string, Batch[]>} */
  #batches = new Map();
  /** @type {Map<string, {createdAt: number, seq: number}>} After this client's latest append. */
  #ends = new Map();
  /** @type {Map<string, AfterwordError>} */
  #refusals = new Map();

  /** Those whose events may not be on disk. */
  get sessions() {
    return [...this.#batches.keys()];
  }

  /**
   * @param {Channel} channel
   * @param {Append} append
   * @returns {Promise<Appended>}
   */
  send(channel, append) {
    const { sessionId, events } = append;
    this.report(sessionId);
    return channel.request("session.append", append, ({ firstSeq, durableSeq, createdAt }) => {
      if (!events.length) return;
      const earlier = this.#batches.get(sessionId) ?? [];
      const batches = earlier[0]?.createdAt === createdAt ? earlier : [];
      batches.push({ createdAt, firstSeq, earliest: firstSeq, events });
      this.#batches.set(sessionId, batches);
      this.#ends.set(sessionId, { createdAt, seq: firstSeq + events.length });
      this.settle(sessionId, durableSeq);
    });
  }

  /**
   * Sends an append whose reply was lost, unless the log has it after this client's previous one.
   * @param {Channel} channel
   * @param {Append} append
   * @returns {Promise<Appended>}
   */
  async findOrSend(channel, append) {
    const { sessionId, events } = append;
    if (!events.length) return this.send(channel, append);
    const { createdAt } = (await channel.request("session.get", { sessionId })).header;
    const end = this.#ends.get(sessionId) ?? { createdAt, seq: 0 };
    const log = read(channel, sessionId, end.createdAt === createdAt ? end.seq : 0);
    const seq = await search(log, events);
    if (seq) {
      this.#ends.set(sessionId, { createdAt, seq });
      return { firstSeq: seq - events.length, nextSeq: seq, durableSeq: seq, createdAt };
    }
    if (end.createdAt === createdAt) return this.send(channel, append);
    // The events may have been erased with the old session, and must not come back.
    const message = `Session "${sessionId}" was deleted. Nothing went into the new one with its id.`;
    throw new AfterwordError("session-not-found", message, { sessionId });
  }

  /**
   * @param {string} sessionId
   * @param {number} durableSeq
   */
  settle(sessionId, durableSeq) {
    const batches = this.#batches.get(sessionId) ?? [];
    while (batches.length && endOf(batches[0]) <= durableSeq) batches.shift();
    if (!batches.length) this.#batches.delete(sessionId);
  }

  /** @param {string} sessionId Of a session that is gone, or new. */
  forget(sessionId) {
    for (const each of [this.#batches, this.#ends, this.#refusals]) each.delete(sessionId);
  }

  /**
   * The events of a session that has been deleted go with it, even if its id is in use again.
   * @param {Channel} channel
   */
  async resend(channel) {
    for (const [sessionId, batches] of this.#batches) {
      try {
        const { createdAt } = (await channel.request("session.get", { sessionId })).header;
        if (createdAt === batches[0].createdAt) await this.#sendAgain(channel, sessionId, batches);
      } catch (error) {
        const passing = hasCode(error, "connection-lost", "shutting-down", "storage-failed");
        if (passing || !(error instanceof AfterwordError)) throw error;
        if (error.code !== "session-not-found") {
          Object.assign(error.data, { sessionId, unsent: batches.flatMap(({ events }) => events) });
          this.forget(sessionId);
          this.#refusals.set(sessionId, error);
        }
      }
      this.#batches.delete(sessionId);
    }
  }

  /**
   * Throws, once, if the next daemon refused a session's events. They are its `data.unsent`.
   * @param {string} sessionId
   */
  report(sessionId) {
    const refusal = this.#refusals.get(sessionId);
    this.#refusals.delete(sessionId);
    if (refusal) throw refusal;
  }

  /** Throws the first refusal, with the rest as its `data.others`. */
  reportAll() {
    const [first, ...others] = this.#refusals.values();
    this.#refusals.clear();
    if (!first) return;
    first.data.others = others;
    throw first;
  }

  /**
   * Events that name no seq are as good after another writer's as before them. Their seqs cannot
   * serve to find what is stored: a repeat takes the write lock, and the daemon would take another
   * writer's equal event for ours.
   * @param {Channel} channel
   * @param {string} sessionId
   * @param {Batch[]} batches
   */
  async #sendAgain(channel, sessionId, batches) {
    /** @param {number} seq */
    const storedUpTo = (seq) => {
      this.#ends.set(sessionId, { createdAt: batches[0].createdAt, seq });
      batches.shift();
      if (batches.length) batches[0].earliest = seq;
    };
    const { nextSeq } = await channel.request("session.flush", { sessionId });
    batches[0].earliest = Math.min(batches[0].earliest, nextSeq);
    const log = read(channel, sessionId, batches[0].earliest);
    for (let end; batches.length && (end = await search(log, batches[0].events)); ) storedUpTo(end);
    const movable = !batches.some(({ events }) => events.some(namesASeq));
    while (batches.length) {
      const [{ firstSeq, events: given }] = batches;
      const events = movable ? given : given.map((event, n) => ({ ...event, seq: firstSeq + n }));
      const reply = await channel.request("session.append", { sessionId, events, flush: true });
      storedUpTo(reply.firstSeq + events.length);
    }
  }
}

/**
 * Reads the log up to the end of these events, and returns the seq after them.
 * @param {AsyncIterator<Event>} log
 * @param {NewEvent[]} events
 */
async function search(log, events) {
  const [wanted, window] = [events.map(identity), events.map(() => "")];
  for (let next; !(next = await log.next()).done; ) {
    window.push(identity(next.value));
    window.shift();
    if (window.every((each, index) => each === wanted[index])) return next.value.seq + 1;
  }
  return undefined;
}

/** @param {Batch} batch */
function endOf({ firstSeq, events }) {
  return firstSeq + events.length;
}

/**
 * A log does not keep the order of an event's keys.
 * @param {NewEvent | Event} event
 */
function identity({ time, type, data }) {
  return JSON.stringify([time, type, data], (_, value) => {
    if (!(value instanceof Object) || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

/** @param {NewEvent} event */
function namesASeq({ seq, sourceEventSeqs, surfaceOp }) {
  return typeof seq === "number" || Boolean(sourceEventSeqs?.length) || surfaceOp instanceof Object;
}

/**
 * @param {Channel} channel
 * @param {string} sessionId
 * @param {number} nextSeq
 * @returns {AsyncGenerator<Event>}
 */
async function* read(channel, sessionId, nextSeq) {
  for (let page = { events: [], hasMore: true, nextSeq }; page.hasMore; ) {
    page = await channel.request("session.readFrom", { sessionId, fromSeq: page.nextSeq });
    yield* page.events;
  }
}

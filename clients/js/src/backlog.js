// Appends that may not be on disk, kept to be sent to the next daemon: those that were
// acknowledged but not yet written, and those that have had no reply.

import { AfterwordError, hasCode } from "./errors.js";

/** @import { Channel } from "./channel.js" */
/** @import { Appended, NewEvent } from "./protocol.js" */

/** @typedef {{sessionId: string, events: NewEvent[], flush: boolean}} Append */
/** @typedef {{createdAt: number, firstSeq: number, events: NewEvent[]}} Batch */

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
  /** @type {Map<Append, Promise<Appended> | undefined>} In order, with what `resend` learnt. */
  #unanswered = new Map();
  /** @type {Map<string, AfterwordError>} */
  #refusals = new Map();

  /** Those whose events may not be on disk. */
  get sessions() {
    return [...this.#batches.keys()];
  }

  /**
   * If the connection is lost, call this again on the next one. Then call `release`.
   * @param {Channel} channel
   * @param {Append} append
   */
  send(channel, append) {
    const outcome = this.#unanswered.get(append);
    if (outcome) return outcome;
    this.report(append.sessionId);
    this.#unanswered.set(append, undefined);
    return this.#request(channel, append);
  }

  /** @param {Append} append Its caller has an outcome, so it must not be sent again. */
  release(append) {
    this.#unanswered.delete(append);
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

  /** @param {string} sessionId */
  forget(sessionId) {
    this.#batches.delete(sessionId);
    this.#ends.delete(sessionId);
  }

  /**
   * Runs before anything else is sent on a new connection, which keeps the appends in order.
   * @param {Channel} channel
   */
  async resend(channel) {
    for (const [sessionId, batches] of this.#batches) {
      await this.#resendAcknowledged(channel, sessionId, batches);
    }
    for (const [append, known] of this.#unanswered) {
      if (known) continue;
      const outcome = this.#findOrSend(channel, append);
      await outcome.catch((error) => {
        if (hasCode(error, "connection-lost", "shutting-down")) throw error;
      });
      this.#unanswered.set(append, outcome);
    }
  }

  /**
   * Throws, once, if the next daemon refused a session's events. They are its `data.unsent`.
   * @param {string} [sessionId] By default any session.
   */
  report(sessionId = this.#refusals.keys().next().value ?? "") {
    const refusal = this.#refusals.get(sessionId);
    this.#refusals.delete(sessionId);
    if (refusal) throw refusal;
  }

  /**
   * @param {Channel} channel
   * @param {Append} append
   * @returns {Promise<Appended>}
   */
  #request(channel, append) {
    const { sessionId, events } = append;
    return channel.request("session.append", append, ({ firstSeq, durableSeq, createdAt }) => {
      const earlier = this.#batches.get(sessionId) ?? [];
      const batches = earlier[0]?.createdAt === createdAt ? earlier : [];
      batches.push({ createdAt, firstSeq, events });
      this.#batches.set(sessionId, batches);
      this.#ends.set(sessionId, { createdAt, seq: firstSeq + events.length });
      this.settle(sessionId, durableSeq);
    });
  }

  /**
   * The events of a session that has been deleted go with it, even if its id is in use again.
   * @param {Channel} channel
   * @param {string} sessionId
   * @param {Batch[]} batches
   */
  async #resendAcknowledged(channel, sessionId, batches) {
    try {
      const { createdAt } = (await channel.request("session.get", { sessionId })).header;
      while (batches[0]?.createdAt === createdAt) {
        this.#ends.set(sessionId, { createdAt, seq: endOf(batches[0]) });
        await sendFirstAgain(channel, sessionId, batches);
      }
      this.#batches.delete(sessionId);
    } catch (error) {
      const passing = hasCode(error, "connection-lost", "shutting-down", "storage-failed");
      if (passing || !(error instanceof AfterwordError)) throw error;
      error.data.unsent = batches.flatMap((batch) => batch.events);
      if (error.code !== "session-not-found") this.#refusals.set(sessionId, error);
      this.forget(sessionId);
    }
  }

  /**
   * Sent with the seqs at which they are stored, the events are a repeat, and write nothing.
   * @param {Channel} channel
   * @param {Append} append
   */
  async #findOrSend(channel, append) {
    const { sessionId, events } = append;
    this.report(sessionId);
    if (events.length && typeof events[0].seq !== "number") {
      const { header } = await channel.request("session.get", { sessionId });
      const end = this.#ends.get(sessionId);
      const fromSeq = end && end.createdAt === header.createdAt ? end.seq : 0;
      for await (const { seq, time, type } of read(channel, sessionId, fromSeq)) {
        if (time !== events[0].time || type !== events[0].type) continue;
        try {
          return await this.#request(channel, { ...append, events: numbered(events, seq) });
        } catch (error) {
          if (!hasCode(error, "seq-conflict")) throw error;
        }
      }
    }
    return this.#request(channel, append);
  }
}

/** @param {Batch} batch */
function endOf({ firstSeq, events }) {
  return firstSeq + events.length;
}

/**
 * @param {NewEvent[]} events
 * @param {number} firstSeq
 */
function numbered(events, firstSeq) {
  return events.map((event, index) => ({ ...event, seq: firstSeq + index }));
}

/**
 * @param {Channel} channel
 * @param {string} sessionId
 * @param {number} nextSeq
 */
async function* read(channel, sessionId, nextSeq) {
  for (let page = { events: [], hasMore: true, nextSeq }; page.hasMore; ) {
    page = await channel.request("session.readFrom", { sessionId, fromSeq: page.nextSeq });
    yield* page.events;
  }
}

/**
 * With their seqs, the events are either a harmless repeat or the next ones.
 * @param {Channel} channel
 * @param {string} sessionId
 * @param {Batch[]} batches
 */
async function sendFirstAgain(channel, sessionId, batches) {
  const events = numbered(batches[0].events, batches[0].firstSeq);
  try {
    await channel.request("session.append", { sessionId, events, flush: true });
    batches.shift();
  } catch (error) {
    // Another writer got there first. Events that name no seq are as good after its own.
    if (!hasCode(error, "seq-conflict") || batches.some((b) => b.events.some(namesASeq)))
      throw error;
    let seq = error.data.nextSeq;
    for (const batch of batches) {
      batch.firstSeq = seq;
      seq = endOf(batch);
    }
  }
}

/** @param {NewEvent} event */
function namesASeq({ seq, sourceEventSeqs, surfaceOp }) {
  return typeof seq === "number" || Boolean(sourceEventSeqs?.length) || surfaceOp instanceof Object;
}

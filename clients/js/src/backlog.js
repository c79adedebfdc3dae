// Appends that a daemon has acknowledged but not yet written, kept to be sent to the next one.

import { AfterwordError, hasCode } from "./errors.js";

/** @import { Appended, NewEvent } from "./protocol.js" */

/** @typedef {{createdAt: number, firstSeq: number, events: NewEvent[]}} Batch */

export class Backlog {
  /** @type {Map<string, Batch[]>} */
  #batches = new Map();
  /** @type {Map<string, AfterwordError>} */
  #refusals = new Map();

  /** Those whose events may not be on disk. */
  get sessions() {
    return [...this.#batches.keys()];
  }

  /**
   * @param {string} sessionId
   * @param {NewEvent[]} events
   * @param {Appended} reply
   */
  keep(sessionId, events, { firstSeq, durableSeq, createdAt }) {
    const earlier = this.#batches.get(sessionId);
    const batches = earlier?.[0].createdAt === createdAt ? earlier : [];
    this.#batches.set(sessionId, batches);
    batches.push({ createdAt, firstSeq, events });
    this.settle(sessionId, durableSeq);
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
  }

  /**
   * The events of a session that has been deleted go with it, even if its id is in use again.
   * @param {import("./channel.js").Channel} channel
   */
  async resend(channel) {
    for (const [sessionId, batches] of this.#batches) {
      try {
        const { header } = await channel.request("session.get", { sessionId });
        while (batches[0]?.createdAt === header.createdAt) {
          await sendFirstAgain(channel, sessionId, batches);
        }
      } catch (error) {
        const passing = hasCode(error, "connection-lost", "shutting-down", "storage-failed");
        if (passing || !(error instanceof AfterwordError)) throw error;
        error.data.unsent = batches.flatMap((batch) => batch.events);
        if (error.code !== "session-not-found") this.#refusals.set(sessionId, error);
      }
      this.#batches.delete(sessionId);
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
}

/** @param {Batch} batch */
function endOf({ firstSeq, events }) {
  return firstSeq + events.length;
}

/**
 * With their seqs, the events are either a harmless repeat or the next ones.
 * @param {import("./channel.js").Channel} channel
 * @param {string} sessionId
 * @param {Batch[]} batches
 */
async function sendFirstAgain(channel, sessionId, batches) {
  const [{ firstSeq, events }] = batches;
  const numbered = events.map((event, index) => ({ ...event, seq: firstSeq + index }));
  try {
    await channel.request("session.append", { sessionId, events: numbered, flush: true });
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
function namesASeq({ seq, sourceEventSeqs }) {
  return typeof seq === "number" || Boolean(sourceEventSeqs?.length);
}

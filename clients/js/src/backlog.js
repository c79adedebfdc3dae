// Appends that a daemon has acknowledged but not yet written, kept to be sent to the next one.

import { AfterwordError, hasCode } from "./errors.js";

/** @import { Appended, NewEvent } from "./protocol.js" */

export class Backlog {
  /** @type {Map<string, {nextSeq: number, events: NewEvent[]}[]>} */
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
  keep(sessionId, events, { firstSeq, nextSeq, durableSeq }) {
    const numbered = events.map((event, index) => ({ ...event, seq: firstSeq + index }));
    const batches = this.#batches.get(sessionId) ?? [];
    this.#batches.set(sessionId, batches);
    batches.push({ nextSeq, events: numbered });
    this.settle(sessionId, durableSeq);
  }

  /**
   * @param {string} sessionId
   * @param {number} durableSeq
   */
  settle(sessionId, durableSeq) {
    const batches = this.#batches.get(sessionId) ?? [];
    while (batches.length && batches[0].nextSeq <= durableSeq) batches.shift();
    if (!batches.length) this.#batches.delete(sessionId);
  }

  /**
   * With their seqs, the events are either a harmless repeat or the next ones.
   * @param {import("./channel.js").Channel} channel
   */
  async resend(channel) {
    for (const [sessionId, batches] of this.#batches) {
      try {
        for (const { nextSeq, events } of [...batches]) {
          await channel.request("session.append", { sessionId, events, flush: true });
          this.settle(sessionId, nextSeq);
        }
      } catch (error) {
        const passing = hasCode(error, "connection-lost", "shutting-down", "storage-failed");
        if (passing || !(error instanceof AfterwordError)) throw error;
        error.data.unsent = batches.flatMap((batch) => batch.events);
        this.#batches.delete(sessionId);
        this.#refusals.set(sessionId, error);
      }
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

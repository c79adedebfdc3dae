// Reads what a transcript shows: messages, unfinished answers, and turns that went wrong.

import { speakerOf } from "./messages.js";

/** @import { Client } from "./client.js" */
/** @import { Json } from "./messages.js" */
/** @import { Event } from "./protocol.js" */

/**
 * It has a `message`, or the `reason` for which its turn ended, or the `unfinished` text of an
 * answer that was streamed and never completed.
 * @typedef {{seq: number, time: number, message?: Json, reason?: Json, unfinished?: string}} Row
 */

const PAGE_MESSAGES = 40;
const PAGE_EVENTS = 400;

/**
 * Reads the last page below `beforeSeq`, oldest first.
 * @param {Client} client
 * @param {string} sessionId
 * @param {number} [beforeSeq]
 */
export async function rowsBefore(client, sessionId, beforeSeq) {
  const page = await client.call("session.messages", {
    sessionId,
    beforeSeq,
    order: "desc",
    limit: PAGE_MESSAGES,
  });
  const messages = page.messages.reverse();
  const nextSeq = Math.min(beforeSeq ?? Infinity, page.nextSeq);
  // A turn ends before a prompt or at the page's end. Reading only there skips the chunks of
  // streamed answers, which are most of a log.
  const gaps = messages.flatMap(({ seq }, index) => {
    const next = messages[index + 1];
    if (next && ["assistant", "tool"].includes(speakerOf(next.message))) return [];
    return eventsBetween(client, sessionId, seq + 1, next?.seq ?? nextSeq).then((events) => {
      const reader = new RowReader();
      return [...reader.read(events), ...(next || beforeSeq ? reader.endStream() : [])];
    });
  });
  const endings = (await Promise.all(gaps)).flat();
  /** @type {Row[]} */
  const rows = [...messages, ...endings].sort((one, other) => one.seq - other.seq);
  return { rows, hasMore: Boolean(page.nextCursor) };
}

/**
 * Reads about a page from `fromSeq` on.
 * @param {Client} client
 * @param {string} sessionId
 * @param {number} fromSeq
 */
export async function rowsFrom(client, sessionId, fromSeq) {
  const read = { rows: /** @type {Row[]} */ ([]), nextSeq: fromSeq, hasMore: true };
  const reader = new RowReader();
  while (read.hasMore && read.rows.length < PAGE_MESSAGES) {
    const params = { sessionId, fromSeq: read.nextSeq, limit: PAGE_EVENTS };
    const { events, nextSeq, hasMore } = await client.call("session.readFrom", params);
    Object.assign(read, { rows: [...read.rows, ...reader.read(events)], nextSeq, hasMore });
  }
  return { rows: read.rows, hasMore: read.hasMore };
}

/**
 * Checks that the log still has this row in its place.
 * @param {Client} client
 * @param {string} sessionId
 * @param {Row} row
 */
export async function isStored(client, sessionId, { seq, time, message }) {
  const [event] = await eventsBetween(client, sessionId, seq, seq + 1);
  if (event?.time !== time) return false;
  return typeof message?.id !== "string" || messageIn(event)?.id === message.id;
}

/** Turns consecutive events into rows. Streamed text stays with the turn in which it came. */
export class RowReader {
  /** @type {Row | undefined} The answer being streamed, at the place of its last chunk. */
  #stream;

  /** The text that has been streamed so far for the next answer. */
  get streamed() {
    return this.#stream?.unfinished ?? "";
  }

  /**
   * @param {Event[]} events
   * @returns {Row[]}
   */
  read(events) {
    return events.flatMap(({ type, seq, time, data, surfaceOp }) => {
      if (data?.chunk?.type === "text-delta") {
        this.#stream = { seq, time, unfinished: this.streamed + data.chunk.text };
      }
      // The whole answer replaces the streamed text, and so does a new attempt in the same turn.
      if (type === "assistant/message" || type === "step/start") this.#stream = undefined;
      const ended = ["turn/start", "turn/end", "user/message"].includes(type);
      const rows = ended ? this.endStream() : [];
      const reason = type === "turn/end" && data?.reason;
      const message = messageIn({ type, data });
      if (reason && reason.kind !== "completed") rows.push({ seq, time, reason });
      if (surfaceOp === "append" && message?.content?.length) rows.push({ seq, time, message });
      return rows;
    });
  }

  /** Returns the row of an answer that will not be completed, if one was being streamed. */
  endStream() {
    const rows = this.#stream ? [this.#stream] : [];
    this.#stream = undefined;
    return rows;
  }
}

/** @param {Pick<Event, "type" | "data">} event */
function messageIn({ type, data }) {
  const inner = type !== "user/message" && data?.message;
  return inner && typeof inner === "object" && !Array.isArray(inner) ? inner : data;
}

/**
 * @param {Client} client
 * @param {string} sessionId
 * @param {number} fromSeq
 * @param {number} beforeSeq
 */
async function eventsBetween(client, sessionId, fromSeq, beforeSeq) {
  /** @type {Event[]} */
  let events = [];
  while (fromSeq < beforeSeq) {
    const limit = Math.min(beforeSeq - fromSeq, 10 * PAGE_EVENTS);
    const page = await client.call("session.readFrom", { sessionId, fromSeq, limit });
    events = events.concat(page.events);
    fromSeq = page.hasMore ? page.nextSeq : beforeSeq;
  }
  return events;
}

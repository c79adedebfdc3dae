// Reads what a transcript shows: messages, and the ends of turns that went wrong.

import { speakerOf } from "./messages.js";

/** @import { Client } from "./client.js" */
/** @import { Json } from "./messages.js" */
/** @import { Event } from "./protocol.js" */

/**
 * It has a `message`, or else the `reason` for which its turn ended.
 * @typedef {{seq: number, time: number, message?: Json, reason?: Json}} Row
 */

const PAGE_MESSAGES = 40;
const PAGE_EVENTS = 400;

/**
 * The last page below `beforeSeq`, oldest first. `nextSeq` is where it ends.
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
    return eventsBetween(client, sessionId, seq + 1, next?.seq ?? nextSeq);
  });
  const endings = rowsOf((await Promise.all(gaps)).flat());
  /** @type {Row[]} */
  const rows = [...messages, ...endings].sort((one, other) => one.seq - other.seq);
  return { rows, nextSeq, hasMore: Boolean(page.nextCursor) };
}

/**
 * About a page from `fromSeq` on.
 * @param {Client} client
 * @param {string} sessionId
 * @param {number} fromSeq
 */
export async function rowsFrom(client, sessionId, fromSeq) {
  const read = { rows: /** @type {Row[]} */ ([]), nextSeq: fromSeq, hasMore: true };
  while (read.hasMore && read.rows.length < PAGE_MESSAGES) {
    const params = { sessionId, fromSeq: read.nextSeq, limit: PAGE_EVENTS };
    const { events, nextSeq, hasMore } = await client.call("session.readFrom", params);
    Object.assign(read, { rows: [...read.rows, ...rowsOf(events)], nextSeq, hasMore });
  }
  return read;
}

/**
 * Whether the log still has this row in its place.
 * @param {Client} client
 * @param {string} sessionId
 * @param {Row} row
 */
export async function isStored(client, sessionId, { seq, time, message }) {
  const [event] = await eventsBetween(client, sessionId, seq, seq + 1);
  if (event?.time !== time) return false;
  return typeof message?.id !== "string" || messageIn(event)?.id === message.id;
}

/**
 * @param {Event[]} events
 * @returns {Row[]}
 */
export function rowsOf(events) {
  return events.flatMap(
    /** @returns {Row | Row[]} */
    ({ type, seq, time, data, surfaceOp }) => {
      const reason = type === "turn/end" && data?.reason;
      if (reason) return reason.kind === "completed" ? [] : { seq, time, reason };
      const message = messageIn({ type, data });
      return surfaceOp === "append" && message?.content?.length ? { seq, time, message } : [];
    },
  );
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

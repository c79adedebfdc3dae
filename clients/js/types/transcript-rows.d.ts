/**
 * Reads the last page below `beforeSeq`, oldest first.
 * @param {Client} client
 * @param {string} sessionId
 * @param {number} [beforeSeq]
 */
export function rowsBefore(client: Client, sessionId: string, beforeSeq?: number): Promise<{
    rows: Row[];
    hasMore: boolean;
}>;
/**
 * Reads about a page from `fromSeq` on.
 * @param {Client} client
 * @param {string} sessionId
 * @param {number} fromSeq
 */
export function rowsFrom(client: Client, sessionId: string, fromSeq: number): Promise<{
    rows: Row[];
    hasMore: boolean;
}>;
/**
 * Checks that the log still has this row in its place.
 * @param {Client} client
 * @param {string} sessionId
 * @param {Row} row
 */
export function isStored(client: Client, sessionId: string, { seq, time, message }: Row): Promise<boolean>;
/** Turns consecutive events into rows. Streamed text stays with the turn in which it came. */
export class RowReader {
    /** The text that has been streamed so far for the next answer. */
    get streamed(): string;
    /**
     * @param {Event[]} events
     * @returns {Row[]}
     */
    read(events: Event[]): Row[];
    /** Returns the row of an answer that will not be completed, if one was being streamed. */
    endStream(): Row[];
    #private;
}
/**
 * It has a `message`, or the `reason` for which its turn ended, or the `unfinished` text of an
 * answer that was streamed and never completed.
 */
export type Row = {
    seq: number;
    time: number;
    message?: Json;
    reason?: Json;
    unfinished?: string;
};
import type { Client } from "./client.js";
import type { Event } from "./protocol.js";
import type { Json } from "./messages.js";

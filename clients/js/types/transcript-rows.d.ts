/**
 * The last page below `beforeSeq`, oldest first. `nextSeq` is where it ends.
 * @param {Client} client
 * @param {string} sessionId
 * @param {number} [beforeSeq]
 */
export function rowsBefore(client: Client, sessionId: string, beforeSeq?: number): Promise<{
    rows: Row[];
    nextSeq: number;
    hasMore: boolean;
}>;
/**
 * About a page from `fromSeq` on.
 * @param {Client} client
 * @param {string} sessionId
 * @param {number} fromSeq
 */
export function rowsFrom(client: Client, sessionId: string, fromSeq: number): Promise<{
    rows: Row[];
    nextSeq: number;
    hasMore: boolean;
}>;
/**
 * Whether the log still has this row in its place.
 * @param {Client} client
 * @param {string} sessionId
 * @param {Row} row
 */
export function isStored(client: Client, sessionId: string, { seq, time, message }: Row): Promise<boolean>;
/**
 * @param {Event[]} events
 * @returns {Row[]}
 */
export function rowsOf(events: Event[]): Row[];
/**
 * It has a `message`, or else the `reason` for which its turn ended.
 */
export type Row = {
    seq: number;
    time: number;
    message?: Json;
    reason?: Json;
};
import type { Client } from "./client.js";
import type { Event } from "./protocol.js";
import type { Json } from "./messages.js";

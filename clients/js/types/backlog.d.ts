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
export function stamped(events: NewEvent[]): NewEvent[];
export class Backlog {
    /** Those whose events may not be on disk. */
    get sessions(): string[];
    /**
     * @param {Channel} channel
     * @param {Append} append
     * @returns {Promise<Appended>}
     */
    send(channel: Channel, append: Append): Promise<Appended>;
    /**
     * Sends an append whose reply was lost, unless the log has it after this client's previous one.
     * @param {Channel} channel
     * @param {Append} append
     * @returns {Promise<Appended>}
     */
    findOrSend(channel: Channel, append: Append): Promise<Appended>;
    /**
     * @param {string} sessionId
     * @param {number} durableSeq
     */
    settle(sessionId: string, durableSeq: number): void;
    /** @param {string} sessionId Of a session that is gone, or new. */
    forget(sessionId: string): void;
    /**
     * The events of a session that has been deleted go with it, even if its id is in use again.
     * @param {Channel} channel
     */
    resend(channel: Channel): Promise<void>;
    /**
     * Throws, once, if the next daemon refused a session's events. They are its `data.unsent`.
     * @param {string} sessionId
     */
    report(sessionId: string): void;
    /** Throws the first refusal, with the rest as its `data.others`. */
    reportAll(): void;
    #private;
}
export type Append = {
    sessionId: string;
    events: NewEvent[];
    flush: boolean;
};
/**
 * `earliest` is where to start looking for it in the log. Sending it again can move it.
 */
export type Batch = {
    createdAt: number;
    firstSeq: number;
    earliest: number;
    events: NewEvent[];
};
import type { NewEvent } from "./protocol.js";
import type { Channel } from "./channel.js";
import type { Appended } from "./protocol.js";

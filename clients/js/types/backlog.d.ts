/** @import { Channel } from "./channel.js" */
/** @import { Appended, NewEvent } from "./protocol.js" */
/** @typedef {{sessionId: string, events: NewEvent[], flush: boolean}} Append */
/** @typedef {{createdAt: number, firstSeq: number, events: NewEvent[]}} Batch */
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
     * If the connection is lost, call this again on the next one. Then call `release`.
     * @param {Channel} channel
     * @param {Append} append
     */
    send(channel: Channel, append: Append): Promise<Appended>;
    /** @param {Append} append Its caller has an outcome, so it must not be sent again. */
    release(append: Append): void;
    /**
     * @param {string} sessionId
     * @param {number} durableSeq
     */
    settle(sessionId: string, durableSeq: number): void;
    /** @param {string} sessionId */
    forget(sessionId: string): void;
    /**
     * Runs before anything else is sent on a new connection, which keeps the appends in order.
     * @param {Channel} channel
     */
    resend(channel: Channel): Promise<void>;
    /**
     * Throws, once, if the next daemon refused a session's events. They are its `data.unsent`.
     * @param {string} [sessionId] By default any session.
     */
    report(sessionId?: string): void;
    #private;
}
export type Append = {
    sessionId: string;
    events: NewEvent[];
    flush: boolean;
};
export type Batch = {
    createdAt: number;
    firstSeq: number;
    events: NewEvent[];
};
import type { NewEvent } from "./protocol.js";
import type { Channel } from "./channel.js";
import type { Appended } from "./protocol.js";

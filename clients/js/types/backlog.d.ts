/** @import { Appended, NewEvent } from "./protocol.js" */
/** @typedef {{createdAt: number, firstSeq: number, events: NewEvent[]}} Batch */
export class Backlog {
    /** Those whose events may not be on disk. */
    get sessions(): string[];
    /**
     * @param {string} sessionId
     * @param {NewEvent[]} events
     * @param {Appended} reply
     */
    keep(sessionId: string, events: NewEvent[], { firstSeq, durableSeq, createdAt }: Appended): void;
    /**
     * @param {string} sessionId
     * @param {number} durableSeq
     */
    settle(sessionId: string, durableSeq: number): void;
    /** @param {string} sessionId */
    forget(sessionId: string): void;
    /**
     * The events of a session that has been deleted go with it, even if its id is in use again.
     * @param {import("./channel.js").Channel} channel
     */
    resend(channel: import("./channel.js").Channel): Promise<void>;
    /**
     * Throws, once, if the next daemon refused a session's events. They are its `data.unsent`.
     * @param {string} [sessionId] By default any session.
     */
    report(sessionId?: string): void;
    #private;
}
export type Batch = {
    createdAt: number;
    firstSeq: number;
    events: NewEvent[];
};
import type { NewEvent } from "./protocol.js";
import type { Appended } from "./protocol.js";

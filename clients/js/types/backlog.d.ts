/** @import { Appended, NewEvent } from "./protocol.js" */
export class Backlog {
    /** Those whose events may not be on disk. */
    get sessions(): string[];
    /**
     * @param {string} sessionId
     * @param {NewEvent[]} events
     * @param {Appended} reply
     */
    keep(sessionId: string, events: NewEvent[], { firstSeq, nextSeq, durableSeq }: Appended): void;
    /**
     * @param {string} sessionId
     * @param {number} durableSeq
     */
    settle(sessionId: string, durableSeq: number): void;
    /**
     * With their seqs, the events are either a harmless repeat or the next ones.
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
import type { NewEvent } from "./protocol.js";
import type { Appended } from "./protocol.js";

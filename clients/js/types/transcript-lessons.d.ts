/** @import { Check } from "./lessons-check.js" */
/** @import { Host } from "./lessons.js" */
/** @import { SessionAction } from "./protocol.js" */
export class CallLessons {
    /**
     * @param {Host} host
     * @param {{id: string, cwd?: string}} session
     * @param {HTMLElement} root It holds the calls, each with a `data-call`.
     * @param {(change: () => void) => void} keepScroll Runs a change of the transcript's height.
     */
    constructor(host: Host, { id, cwd }: {
        id: string;
        cwd?: string;
    }, root: HTMLElement, keepScroll: (change: () => void) => void);
    /** Fetches the session's actions again, shortly. */
    reload: () => Promise<void>;
    /**
     * Marks the calls now and whenever lessons change. A host that does not relay the lesson methods
     * gets a transcript without marks.
     * @param {AbortSignal} signal
     */
    follow(signal: AbortSignal): Promise<void>;
    /** Marks the calls that were added to the transcript since the last time. */
    draw(): void;
    #private;
}
import type { Host } from "./lessons.js";

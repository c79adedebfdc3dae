export class RowViews {
    /** @param {{client: Transport, render: Render, sessionId: string, cwd?: string}} session */
    constructor(session: {
        client: Transport;
        render: Render;
        sessionId: string;
        cwd?: string;
    });
    words: {
        transcript: string;
        user: string;
        reasoning: string;
        context: string;
        system: string;
        developer: string;
        result: string;
        actions: {
            run: string;
            read: string;
            edit: string;
            write: string;
            search: string;
            fetch: string;
            delegate: string;
            plan: string;
        };
        failed: string;
        noOutput: string;
        endings: {
            aborted: string;
            interrupted: string;
            error: string;
            blocked: string;
            "max-tokens": string;
        };
        copy: string;
        copied: string;
        notCopied: string;
        image: string;
        noImage: string;
        showAll: string;
        earlier: string;
        later: string;
        empty: string;
        notLoaded: string;
        retry: string;
        deleted: string;
        detached: string;
    };
    /**
     * @param {Row[]} rows Consecutive ones, oldest first.
     * @returns {Promise<HTMLElement[]>}
     */
    of(rows: Row[]): Promise<HTMLElement[]>;
    /**
     * Updates an answer that has grown since it was shown.
     * @param {HTMLElement} view
     * @param {Row} row
     */
    revise(view: HTMLElement, row: Row): Promise<void>;
    #private;
}
/**
 * Hands a request to `afterword render`, and resolves to its reply.
 */
export type Render = (request: object) => Promise<any>;
/**
 * Hands a request to `afterword render`, and resolves to its reply.
 */
export type Call = {
    action: keyof TranscriptWords["actions"] | "other";
    subject: string;
    details: Tree[];
    added: number;
    removed: number;
};
import type { Row } from "./transcript-rows.js";
import type { Transport } from "./rating-store.js";
import type { TranscriptWords } from "./transcript-text.js";
import type { Tree } from "./tree.js";

export class Transcript {
    /** @param {TranscriptOptions} options */
    constructor(options: TranscriptOptions);
    /** It scrolls, so it needs a height. */
    element: HTMLElement;
    /**
     * Resolves once the first page is shown. The element must be in the document.
     * @param {Place} [place] Where an earlier showing was left. It overrides `at`.
     */
    start(place?: Place): Promise<void>;
    /**
     * The first message in view.
     * @returns {Place | undefined}
     */
    get place(): Place | undefined;
    /**
     * Goes to the next or the previous answer.
     * @param {1 | -1} step
     */
    move(step: 1 | -1): Promise<void>;
    /** @param {Rating} rating */
    rate(rating: Rating): void;
    note(): void;
    undo(): void;
    #private;
}
export type TranscriptOptions = {
    client: Client;
    render: Render;
    sessionId: string;
    /**
     * The seq of the message to open at. Without it, the end.
     */
    at?: number | undefined;
    /**
     * The tool call of that message to unfold.
     */
    callId?: string | undefined;
    /**
     * Shows a past call that a new lesson's check matches.
     */
    open?: ((place: import("./lessons.js").CallPlace) => void) | undefined;
    /**
     * Those that a new lesson can be for.
     */
    projects?: Host["projects"];
    /**
     * Stops following the session.
     */
    signal?: AbortSignal | undefined;
};
/**
 * A message, and how far down the view it starts.
 */
export type Place = {
    seq: number;
    top?: number;
};
import type { Rating } from "./protocol.js";
import type { Client } from "./client.js";
import type { Render } from "./transcript-views.js";
import type { Host } from "./lessons.js";

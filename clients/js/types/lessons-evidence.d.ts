/**
 * Creates a list item with a person's words, which opens their conversation if they have one.
 * @param {Host} host
 * @param {Quote} quote
 * @param {Node} [action] A button to put beside it.
 */
export function quoteItem(host: Host, { text, sessionId, seq, time, path }: Quote, action?: Node): HTMLLIElement;
/**
 * Converts a rating or an observation to a quote.
 * @param {Entry} entry
 * @returns {Quote}
 */
export function quoteOf({ note, sessionId, branch, seq, ts }: Entry): Quote;
/**
 * Fetches the entries of these ratings, in their order. Those that are gone are left out.
 * @param {Host["client"]} client
 * @param {RatingLink[]} ratings
 */
export function entriesOf(client: Host["client"], ratings: RatingLink[]): Promise<Entry[]>;
/**
 * Fetches every match of `feedback.search`, however many pages that takes.
 * @param {Host["client"]} client
 * @param {import("./protocol.js").SearchParams} filters
 */
export function allEntries(client: Host["client"], filters: import("./protocol.js").SearchParams): Promise<Entry[]>;
/** The past calls that a check matches, a page at a time. */
export class CallList {
    /**
     * @param {Host} host
     * @param {number} firstPage How many calls to show at first.
     */
    constructor(host: Host, firstPage: number);
    element: HTMLDivElement;
    /**
     * Replays a check and shows the result. The same check again keeps as many calls as were shown.
     * @param {TryParams} params
     * @param {number} [more] How many further calls to show.
     */
    show(params: TryParams, more?: number): Promise<void>;
    #private;
}
import type { Host } from "./lessons.js";
import type { Quote } from "./protocol.js";
import type { Entry } from "./protocol.js";
import type { RatingLink } from "./protocol.js";
import type { TryParams } from "./protocol.js";

export class RatingStore {
    /**
     * @param {Transport} transport
     * @param {string} sessionId
     */
    static of(transport: Transport, sessionId: string): RatingStore;
    /**
     * Loads the ratings before a host with shortcuts shows thumbs. A dialog opens only once they are
     * known, and until then the letters of a note would be shortcuts. A failure is left to the thumbs.
     * @param {Transport} transport
     * @param {string} sessionId
     * @param {AbortSignal} [signal] Until when they are kept.
     */
    static preload(transport: Transport, sessionId: string, signal?: AbortSignal): Promise<void>;
    /**
     * @param {Transport} transport
     * @param {string} sessionId
     */
    constructor(transport: Transport, sessionId: string);
    /** @type {Map<string, Item>} */
    items: Map<string, Item>;
    loaded: boolean;
    /** @type {unknown} Why the last list failed. */
    loadError: unknown;
    /** @type {{messageId: string, message: string} | undefined} About the last saved rating. */
    warning: {
        messageId: string;
        message: string;
    } | undefined;
    /**
     * Returns the function that stops listening.
     * @param {() => void} listener
     */
    listen(listener: () => void): () => void;
    /** Lists the ratings, again if anything changed while that was under way. */
    load(): Promise<void>;
    /** Resolves once the ratings are known. */
    ready(): Promise<void>;
    /**
     * Sets a thumb. The daemon decides which reasons stay or come back.
     * @param {string} messageId
     * @param {Rating} rating
     * @param {string | undefined} ifVersion
     */
    rate(messageId: string, rating: Rating, ifVersion: string | undefined): Promise<Failure | undefined>;
    /**
     * Takes back the answer's latest change, unless the rating is no longer at `ifVersion`.
     * @param {string} messageId
     * @param {string | undefined} ifVersion
     * @param {Value | null | undefined} before What the page knows that change to have replaced.
     * @returns {Promise<Failure | undefined>}
     */
    undo(messageId: string, ifVersion: string | undefined, before: Value | null | undefined): Promise<Failure | undefined>;
    /**
     * Puts a whole value, or with null withdraws. A failure is reported only if that value is not
     * stored: a request whose reply was lost has succeeded, and sent again conflicts with itself.
     * @param {string} messageId
     * @param {Value | null} value
     * @param {string | undefined} ifVersion
     * @param {typeof sameValue} [same] Decides whether what is stored is that value.
     * @returns {Promise<Failure | undefined>}
     */
    change(messageId: string, value: Value | null, ifVersion: string | undefined, same?: typeof sameValue): Promise<Failure | undefined>;
    call(method: any, params: any): Promise<any>;
    #private;
}
/**
 * Anything that reaches the daemon: a function like `call`, or an object such as a `Client`.
 * `call` resolves to the JSON-RPC result. With `subscribeFeedback`, the thumbs are live.
 */
export type Call = (method: any, params: any) => Promise<any>;
/**
 * Anything that reaches the daemon: a function like `call`, or an object such as a `Client`.
 * `call` resolves to the JSON-RPC result. With `subscribeFeedback`, the thumbs are live.
 */
export type Transport = Call | {
    call: Call;
    subscribeFeedback?(params: {
        sessionId: string;
    }, onRow: (notice: any) => void): Promise<{
        cancel(): void;
    }>;
};
/**
 * `error` is a refusal or an `Error`. Unless `certain`, the change may have been stored after all.
 */
export type Failure = {
    error: any;
    certain: boolean;
};
import type { Item } from "./protocol.js";
import type { Rating } from "./protocol.js";
import type { Value } from "./rating-value.js";
import { sameValue } from "./rating-value.js";

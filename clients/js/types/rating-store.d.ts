export class RatingStore {
    /**
     * @param {Transport} transport
     * @param {string} sessionId
     */
    static of(transport: Transport, sessionId: string): RatingStore;
    /**
     * For a host with shortcuts, before it shows thumbs. A dialog opens only once the ratings are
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
     * Puts a value, or with null withdraws. A failure is reported only if that value is not what is
     * stored: a request whose reply was lost has succeeded, and sent again conflicts with itself.
     * @param {string} messageId
     * @param {Value | null} value
     * @param {string | undefined} ifVersion
     * @returns {Promise<Failure | undefined>}
     */
    change(messageId: string, value: Value | null, ifVersion: string | undefined): Promise<Failure | undefined>;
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
import type { Value } from "./rating-value.js";

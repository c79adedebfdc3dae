/**
 * @typedef {object} SubscriptionOptions
 * @property {(code: string) => void} [onEnd] The daemon ended it: `session-deleted`,
 *   `log-replaced`, or the word of an error.
 * @property {() => void} [onResume] It was made again after a reconnect.
 */
export class Subscription {
    /**
     * @param {string} method
     * @param {Record<string, any>} params
     * @param {(notice: any) => void} onNotice
     * @param {SubscriptionOptions} options
     */
    constructor(method: string, params: Record<string, any>, onNotice: (notice: any) => void, options: SubscriptionOptions);
    /** True once cancelled, or ended by the daemon. */
    ended: boolean;
    /** No handler is called after this. */
    cancel(): void;
    /**
     * Used by the client. Only the first attempt can throw; a later refusal goes to `onEnd`.
     * @param {import("./channel.js").Channel} channel
     */
    openOn(channel: import("./channel.js").Channel): Promise<void>;
    #private;
}
export type SubscriptionOptions = {
    /**
     * The daemon ended it: `session-deleted`,
     * `log-replaced`, or the word of an error.
     */
    onEnd?: ((code: string) => void) | undefined;
    /**
     * It was made again after a reconnect.
     */
    onResume?: (() => void) | undefined;
};

declare const AfterwordRating_base: new () => HTMLElement & typeof DEFAULTS;
export class AfterwordRating extends AfterwordRating_base {
    static observedAttributes: string[];
    set transport(transport: Transport | undefined);
    /** Give all thumbs the same one, so that they share one list. */
    get transport(): Transport | undefined;
    /** The stored rating. */
    get item(): Item | undefined;
    /** Lists the session's ratings again, for a transport without `subscribeFeedback`. */
    refresh(): Promise<void>;
    connectedCallback(): void;
    disconnectedCallback(): void;
    /**
     * @param {string} name
     * @param {string | null} before
     * @param {string | null} now
     */
    attributeChangedCallback(name: string, before: string | null, now: string | null): void;
    #private;
}
/**
 * The `detail` of the `afterword-rating` event. After a withdrawal `rating` and `item` are null.
 */
export type Rated = {
    sessionId: string;
    messageId: string;
    rating: Rating | null;
    item: Item | null;
};
declare namespace DEFAULTS {
    let sessionId: string;
    let messageId: string;
    let toastEnabled: boolean;
    let toastDurationMs: number;
    let toastPositiveText: string;
    let toastNegativeText: string;
    let longPressDialogEnabled: boolean;
    let duplicateClickStrategy: "open-dialog" | "cancel";
}
import type { Transport } from "./rating-store.js";
import type { Item } from "./protocol.js";
import type { Rating } from "./protocol.js";
export {};

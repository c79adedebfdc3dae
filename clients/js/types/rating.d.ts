declare const AfterwordRating_base: new () => HTMLElement & {
    sessionId: string;
    messageId: string;
    toastEnabled: boolean;
    toastDurationMs: number;
    toastPositiveText: string;
    toastNegativeText: string;
    longPressDialogEnabled: boolean;
    duplicateClickStrategy: "open-dialog" | "cancel";
};
export class AfterwordRating extends AfterwordRating_base {
    static observedAttributes: string[];
    set transport(transport: Transport | undefined);
    /** Give all thumbs the same one, so that they share one list. */
    get transport(): Transport | undefined;
    /** The stored rating. */
    get item(): Item | undefined;
    /** Lists the session's ratings again, for a transport without `subscribeFeedback`. */
    refresh(): Promise<void>;
    /**
     * Does what a click on that thumb does.
     * @param {Rating} rating
     */
    rate(rating: Rating): void;
    /**
     * Opens the dialog: by default for a draft's thumb, else the lit one, else a thumbs-down.
     * @param {Rating} [rating]
     */
    editNote(rating?: Rating): void;
    /** Takes back the latest change of this rating, with its note and category. */
    undo(): Promise<void>;
    connectedCallback(): void;
    disconnectedCallback(): void;
    attributeChangedCallback(): void;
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
import type { Transport } from "./rating-store.js";
import type { Item } from "./protocol.js";
import type { Rating } from "./protocol.js";
export {};

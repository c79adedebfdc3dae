export class RatingDialog {
    /**
     * @param {Rating} rating
     * @param {Category[]} categories
     * @param {Handlers} handlers
     */
    constructor(rating: Rating, categories: Category[], { onInput, onSave, onWithdraw, onDiscard, onClose }: Handlers);
    /** @type {HTMLDialogElement} */
    element: HTMLDialogElement;
    set reasons({ note, category, better }: Reasons);
    /** @returns {Reasons} */
    get reasons(): Reasons;
    /**
     * @param {ShadowRoot} root
     * @param {PointerEvent} [press] The one that opens it.
     */
    open(root: ShadowRoot, press?: PointerEvent): void;
    /** @param {DialogState} state */
    show({ words, maxBytes, rated, resumed, progress, problem }: DialogState): void;
    #private;
}
export type Handlers = {
    onInput: () => void;
    onSave: () => void;
    onWithdraw: () => void;
    onDiscard: () => void;
    onClose: () => void;
};
export type DialogState = {
    words: Words;
    maxBytes: number;
    /**
     * Whether there is a rating to withdraw.
     */
    rated: boolean;
    /**
     * Whether the text is an earlier draft.
     */
    resumed: boolean;
    /**
     * Empty unless a change is under way.
     */
    progress: string;
    problem: (Node | string)[];
};
import type { Reasons } from "./rating-value.js";
import type { Rating } from "./protocol.js";
import type { Category } from "./protocol.js";
import type { Words } from "./rating-text.js";

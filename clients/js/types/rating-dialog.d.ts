export class RatingDialog {
    /**
     * @param {import("./rating-text.js").Words} words
     * @param {import("./protocol.js").Rating} rating
     * @param {Draft} draft
     * @param {{onSave(): void, onWithdraw(): void, onClose(): void}} handlers
     */
    constructor(words: import("./rating-text.js").Words, rating: import("./protocol.js").Rating, draft: Draft, { onSave, onWithdraw, onClose }: {
        onSave(): void;
        onWithdraw(): void;
        onClose(): void;
    });
    /** @type {HTMLDialogElement} */
    element: HTMLDialogElement;
    /** @returns {Draft} */
    get draft(): Draft;
    /** @param {number} bytes */
    set maxBytes(bytes: number);
    /** @param {boolean} rated */
    set canWithdraw(rated: boolean);
    /** @param {string} text */
    set problem(text: string);
    #private;
}
export type Draft = {
    note?: string;
    category?: import("./protocol.js").Category;
};

/** @import { Rating } from "./protocol.js" */
/** @import { AfterwordRating } from "./rating.js" */
export class AnswerCursor {
    /** @param {HTMLElement} scroller It holds the answers. */
    constructor(scroller: HTMLElement);
    /**
     * Whether there was an answer to move to. The first move only shows where the cursor is.
     * @param {1 | -1} step
     */
    move(step: 1 | -1): boolean;
    /** @param {HTMLElement} article */
    goTo(article: HTMLElement): void;
    /** @param {Rating} rating */
    rate(rating: Rating): void;
    note(): void;
    undo(): void;
    /**
     * Puts the cursor there without scrolling.
     * @param {Element} article
     */
    mark(article: Element): void;
    #private;
}
import type { Rating } from "./protocol.js";

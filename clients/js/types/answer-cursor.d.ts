/** @import { Rating } from "./protocol.js" */
/** @import { AfterwordRating } from "./rating.js" */
export class AnswerCursor {
    /** @param {HTMLElement} scroller It holds the answers. */
    constructor(scroller: HTMLElement);
    /**
     * Goes to the next or the previous answer. Keys that are typed while more answers load wait for
     * the move, and are dropped if there is no answer to move to.
     * @param {1 | -1} step
     * @param {() => Promise<unknown> | undefined} loadMore Returns undefined if nothing is left.
     */
    move(step: 1 | -1, loadMore: () => Promise<unknown> | undefined): Promise<void>;
    /** Marks the last answer in view, unless the marked one is in view. */
    keepInView(): void;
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

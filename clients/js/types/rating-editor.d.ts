/**
 * Returns a thumb's draft. `over` is what was stored when the draft was written.
 * @param {{sessionId: string, messageId: string}} answer
 * @param {Rating} rating
 * @returns {Stored<Reasons & {over: Reasons}>}
 */
export function draftOf({ sessionId, messageId }: {
    sessionId: string;
    messageId: string;
}, rating: Rating): Stored<Reasons & {
    over: Reasons;
}>;
export class RatingEditor {
    /**
     * @param {AnswerRating} answer
     * @param {Rating} rating
     * @param {() => void} onClose
     */
    constructor(answer: AnswerRating, rating: Rating, onClose: () => void);
    /**
     * @param {ShadowRoot} root
     * @param {PointerEvent} [press]
     */
    open(root: ShadowRoot, press?: PointerEvent): void;
    close(): void;
    /** @param {Words} words */
    show(words: Words): void;
    #private;
}
import type { Rating } from "./protocol.js";
import { Stored } from "./stored.js";
import type { Reasons } from "./rating-value.js";
import type { Words } from "./rating-text.js";
import type { AnswerRating } from "./rating-answer.js";

export class AnswerRating {
    /**
     * @param {RatingStore} store
     * @param {{sessionId: string, messageId: string}} ids
     * @param {() => void} announce Follows any change of state.
     * @param {(answer: AnswerRating) => void} onSaved
     */
    constructor(store: RatingStore, { sessionId, messageId }: {
        sessionId: string;
        messageId: string;
    }, announce: () => void, onSaved: (answer: AnswerRating) => void);
    /** @type {"saving" | "slow" | undefined} */
    progress: "saving" | "slow" | undefined;
    /** @type {((words: Words) => (Node | string)[]) | undefined} Why the last change failed. */
    problem: ((words: Words) => (Node | string)[]) | undefined;
    /** @type {number | undefined} The limit on notes that a refusal named. */
    refusedAbove: number | undefined;
    sessionId: string;
    messageId: string;
    announce: () => void;
    get item(): Item | undefined;
    /** The rating as it will be once the changes under way are stored. */
    get shown(): Value | null | undefined;
    /** The rating whose reasons the user's last change took with it, while that can be undone. */
    get erased(): Item | undefined;
    /** @param {Rating} rating */
    erasedFrom(rating: Rating): import("./rating-value.js").Reasons | undefined;
    /** @param {Value | null} value */
    isSending(value: Value | null): boolean;
    /** @returns {Promise<number>} */
    maxNoteBytes(): Promise<number>;
    /**
     * Runs a gesture once the stored rating is known: at once if it is, so that no key is missed.
     * @param {(unseen: Item | undefined) => void} gesture It gets the rating that was not yet shown.
     */
    whenKnown(gesture: (unseen: Item | undefined) => void): void;
    /** Says that a click changed nothing, because the answer had a rating that was not shown. */
    refuseUnseen(): void;
    /**
     * Pins the version that a save replaces, so that until `release` another change conflicts.
     * @param {{overtaken: boolean}} draft Whether one has already come since the draft was written.
     */
    hold({ overtaken }: {
        overtaken: boolean;
    }): void;
    release(): void;
    /**
     * Sets the thumb, and resolves to whether it is stored.
     * @param {Rating} rating
     */
    rate(rating: Rating): Promise<boolean>;
    /**
     * Sets the whole rating, or with null withdraws it, and resolves to whether that is stored.
     * @param {Value | null} value
     */
    change(value: Value | null): Promise<boolean>;
    /** Takes back the rating's latest change. Each call goes back one more. */
    undo(): Promise<boolean>;
    #private;
}
export type Send = (ifVersion: string | undefined) => Promise<Failure | undefined>;
import type { Words } from "./rating-text.js";
import type { Item } from "./protocol.js";
import type { Value } from "./rating-value.js";
import type { Rating } from "./protocol.js";
import type { RatingStore } from "./rating-store.js";
import type { Failure } from "./rating-store.js";

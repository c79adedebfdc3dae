/**
 * @param {import("./rating-value.js").Reasons | null | undefined} reasons
 * @param {Words} words
 */
export function summaryOf(reasons: import("./rating-value.js").Reasons | null | undefined, words: Words): string;
/**
 * Describes why something failed. Messages are in English, so in Chinese a button reveals them.
 * @param {any} error An `Error`, or a refusal of the daemon's.
 * @param {Words} words
 * @param {string} [otherwise] The cause in these words, if the error has no known code.
 * @returns {(Node | string)[]}
 */
export function causeOf(error: any, words: Words, otherwise?: string): (Node | string)[];
/** @typedef {typeof en & {categories: Record<string, string>, language: "en" | "zh"}} Words */
/** @type {Record<"en" | "zh", Words>} */
export const RATING_WORDS: Record<"en" | "zh", Words>;
export type Words = typeof en & {
    categories: Record<string, string>;
    language: "en" | "zh";
};
declare namespace en {
    let group: string;
    let positive: string;
    let negative: string;
    let toastPositive: string;
    let toastNegative: string;
    let withdrawn: string;
    let restored: string;
    let addNote: string;
    let editNote: string;
    let resumeNote: string;
    let erased: string;
    let undo: string;
    let titlePositive: string;
    let titleNegative: string;
    let category: string;
    let note: string;
    let addBetter: string;
    let better: string;
    let bytes: string;
    let tooLong: string;
    let draft: string;
    let discard: string;
    let save: string;
    let cancel: string;
    let withdraw: string;
    let saving: string;
    let slow: string;
    let typedSince: string;
    let conflict: string;
    let alreadyRated: string;
    let notLoaded: string;
    let notCopied: string;
    let retry: string;
    let nothingToUndo: string;
    let showAll: string;
    let showLess: string;
    let now: string;
    let unrated: string;
    let failed: string;
    let unsure: string;
    let details: string;
    let causes: {
        "session-not-found": string;
        "target-not-found": string;
        "lesson-not-found": string;
        "lesson-conflict": string;
        "suggestion-not-found": string;
        "method-not-found": string;
        "note-too-large": string;
        "note-blank": string;
        "too-large": string;
        "storage-failed": string;
        "daemon-unavailable": string;
        "connection-lost": string;
        "shutting-down": string;
    };
}
export {};

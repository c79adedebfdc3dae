/** @typedef {ReturnType<typeof wordsFor>} Words */
/** @param {"en" | "zh"} language */
export function wordsFor(language: "en" | "zh"): {
    categories: Record<string, string>;
    group: string;
    positive: string;
    negative: string;
    hint: string;
    toastPositive: string;
    toastNegative: string;
    withdrawn: string;
    titlePositive: string;
    titleNegative: string;
    category: string;
    note: string;
    bytes: string;
    tooLong: string;
    save: string;
    cancel: string;
    withdraw: string;
    conflict: string;
    now: string;
    unrated: string;
    failed: string;
    gone: string;
};
export type Words = ReturnType<typeof wordsFor>;

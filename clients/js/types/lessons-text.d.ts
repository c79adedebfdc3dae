/** Returns the words in the language of the document. */
export function lessonWords(): {
    tabs: {
        active: string;
        suggestions: string;
        retired: string;
    };
    lists: string;
    noLessons: string;
    noLessonsHint: string;
    noRetired: string;
    noSuggestions: string;
    noSuggestionsHint: string;
    indexing: string;
    failed: string;
    retry: string;
    newLesson: string;
    fromCall: string;
    edit: string;
    retire: string;
    restore: string;
    accept: string;
    reword: string;
    dismiss: string;
    undo: string;
    move: string;
    done: {
        retired: string;
        restored: string;
        accepted: string;
        dismissed: string;
    };
    related: {
        duplicate: string;
        opposite: string;
    };
    text: string;
    textHint: string;
    scope: string;
    everywhere: string;
    check: string;
    checkHint: string;
    addCondition: string;
    removeCondition: string;
    condition: string;
    pattern: string;
    conditions: {
        command: string;
        adds: string;
        removes: string;
        edits: string;
        finishWith: string;
    };
    examples: {
        command: string;
        adds: string;
        removes: string;
        edits: string;
        finishWith: string;
    };
    paths: string;
    pathsHint: string;
    inPaths: string;
    mode: string;
    modes: {
        watch: string;
        remind: string;
        block: string;
    };
    modeHints: {
        watch: string;
        remind: string;
        block: string;
    };
    add: string;
    save: string;
    cancel: string;
    blank: string;
    conflict: string;
    overwrite: string;
    replay: string;
    noMatches: Counted;
    /** @type {(calls: number, sessions: number, of: number) => string} */
    matches: (calls: number, sessions: number, of: number) => string;
    more: string;
    notChecked: string;
    figures: {
        before: string;
        since: string;
        stopped: string;
        retried: string;
    };
    figureHints: {
        before: string;
        since: string;
        stopped: string;
        retried: string;
    };
    /** @type {(sessions: number, of: number) => string} */
    inSessions: (sessions: number, of: number) => string;
    chart: string;
    /** @type {(matches: number, stopped: number) => string} */
    bar: (matches: number, stopped: number) => string;
    added: string;
    today: string;
    outcomes: {
        ran: string;
        stopped: string;
        retried: string;
    };
    finished: string;
    /** @type {(before: number, since: number) => string} */
    complaints: (before: number, since: number) => string;
    similar: Counted;
    link: string;
    noNote: string;
    history: string;
    actions: {
        added: string;
        edited: string;
        retired: string;
        restored: string;
    };
    sources: {
        ratings: string;
        observations: string;
        learn: string;
        repository: string;
    };
    changes: {
        edit: string;
        retire: string;
    };
    replaces: string;
    /** @type {(count: number, sessions: number) => string} */
    said: (count: number, sessions: number) => string;
    /** @type {(matches: number, since?: number) => string} */
    pastMatches: (matches: number, since?: number) => string;
    marks: {
        ran: string;
        stopped: string;
        retried: string;
    };
    lessonAdded: string;
};
/**
 * Creates an alert that says why a call failed.
 * @param {unknown} error
 * @param {string} [lead] The sentence before the cause.
 */
export function problem(error: unknown, lead?: string): HTMLParagraphElement;
export type Counted = (count: number) => string;

export namespace TRANSCRIPT_WORDS {
    export { en };
    export { zh };
}
export type TranscriptWords = typeof en;
declare namespace en {
    let transcript: string;
    let user: string;
    let reasoning: string;
    let context: string;
    let system: string;
    let developer: string;
    let result: string;
    namespace actions {
        let run: string;
        let read: string;
        let edit: string;
        let write: string;
        let search: string;
        let fetch: string;
        let delegate: string;
        let plan: string;
    }
    let failed: string;
    let noOutput: string;
    let endings: {
        aborted: string;
        interrupted: string;
        error: string;
        blocked: string;
        "max-tokens": string;
    };
    let copy: string;
    let copied: string;
    let notCopied: string;
    let image: string;
    let noImage: string;
    let showAll: string;
    let earlier: string;
    let later: string;
    let empty: string;
    let notLoaded: string;
    let retry: string;
    let deleted: string;
    let detached: string;
}
/** @type {typeof en} */
declare const zh: typeof en;
export {};

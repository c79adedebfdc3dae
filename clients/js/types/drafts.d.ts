/** @template T */
export class StoredDraft<T> {
    /** @param {...string} names What the draft is of. */
    constructor(...names: string[]);
    set value(draft: T | undefined);
    /** @returns {T | undefined} */
    get value(): T | undefined;
    #private;
}

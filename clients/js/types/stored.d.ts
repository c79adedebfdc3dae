/** @template T */
export class Stored<T> {
    /** @param {...string} names Together they tell it from any other. */
    constructor(...names: string[]);
    set value(value: T | undefined);
    /** @returns {T | undefined} */
    get value(): T | undefined;
    #private;
}

/** @import { Category, Rating } from "./protocol.js" */
/** @typedef {{note?: string, category?: Category, better?: string}} Reasons */
/** @typedef {Reasons & {rating: Rating}} Value */
/**
 * @param {Reasons | null | undefined} value
 * @returns {Reasons}
 */
export function reasonsOf(value: Reasons | null | undefined): Reasons;
/**
 * @param {Reasons | null | undefined} one
 * @param {Reasons | null | undefined} other
 */
export function sameReasons(one: Reasons | null | undefined, other: Reasons | null | undefined): boolean;
/**
 * Compares two ratings. Null and undefined stand for no rating.
 * @param {Value | null | undefined} one
 * @param {Value | null | undefined} other
 */
export function sameValue(one: Value | null | undefined, other: Value | null | undefined): boolean;
export type Reasons = {
    note?: string;
    category?: Category;
    better?: string;
};
export type Value = Reasons & {
    rating: Rating;
};
import type { Category } from "./protocol.js";
import type { Rating } from "./protocol.js";

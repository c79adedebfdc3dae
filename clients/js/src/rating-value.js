// What a person says of an answer, apart from its version and times.

/** @import { Category, Rating } from "./protocol.js" */

/** @typedef {{note?: string, category?: Category, better?: string}} Reasons */
/** @typedef {Reasons & {rating: Rating}} Value */

/**
 * @param {Reasons | null | undefined} value
 * @returns {Reasons}
 */
export function reasonsOf(value) {
  return { note: value?.note, category: value?.category, better: value?.better };
}

/**
 * @param {Reasons | null | undefined} one
 * @param {Reasons | null | undefined} other
 */
export function sameReasons(one, other) {
  return JSON.stringify(reasonsOf(one)) === JSON.stringify(reasonsOf(other));
}

/**
 * Compares two ratings. Null and undefined stand for no rating.
 * @param {Value | null | undefined} one
 * @param {Value | null | undefined} other
 */
export function sameValue(one, other) {
  return one?.rating === other?.rating && sameReasons(one, other);
}

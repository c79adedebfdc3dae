/**
 * Formats a date, with its year unless that is the current one.
 * @param {number | Date} time
 */
export function day(time: number | Date): string;
/**
 * Creates a `<time>` that shows the time of day if it is today, and otherwise the date.
 * @param {number} time
 */
export function when(time: number): HTMLTimeElement | undefined;
/** @param {number} count */
export function number(count: number): string;
/**
 * Formats an English count, such as "1 call" or "2 calls".
 * @param {number} count
 * @param {string} noun
 */
export function plural(count: number, noun: string): string;
/**
 * Returns the last `folders` parts of a path.
 * @param {string} path
 */
export function folderName(path: string, folders?: number): string;
/**
 * Splits one of Afterword's own messages into text and, where it has backticks, `<code>`.
 * @param {string} text
 */
export function withCode(text: string): (string | HTMLElement)[];
/**
 * Creates a paragraph of secondary text.
 * @param {string} text Backticks mark code.
 */
export function quiet(text: string): HTMLParagraphElement;
/**
 * Creates a line of short details. Empty ones are left out.
 * @param {...(Node | string | false | null | undefined)} parts
 */
export function facts(...parts: (Node | string | false | null | undefined)[]): HTMLSpanElement;
export const DAY_MS: 86400000;

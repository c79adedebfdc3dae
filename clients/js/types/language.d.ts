/**
 * @param {Element} element
 * @returns {"en" | "zh"}
 */
export function languageOf(element: Element): "en" | "zh";
/**
 * Calls `listener` when a `lang` that the element may inherit changes, and returns the function
 * that stops this.
 * @param {Element} element
 * @param {() => void} listener
 */
export function watchLanguage(element: Element, listener: () => void): () => undefined;

// Which language an element speaks, and when that changes.

/** @type {Set<() => void>} */
const listeners = new Set();
const observer = new MutationObserver(() => listeners.forEach((listener) => listener()));

/**
 * @param {Element} element
 * @returns {"en" | "zh"}
 */
export function languageOf(element) {
  return element.matches(":lang(zh)") ? "zh" : "en";
}

/**
 * Calls `listener` when a `lang` that the element may inherit changes, and returns the function
 * that stops this.
 * @param {Element} element
 * @param {() => void} listener
 */
export function watchLanguage(element, listener) {
  // An observer does not see into shadow trees, so each one above the element is observed.
  for (let root = element.getRootNode(); ; root = root.host.getRootNode()) {
    observer.observe(root, { attributeFilter: ["lang"], subtree: true });
    if (!(root instanceof ShadowRoot)) break;
  }
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

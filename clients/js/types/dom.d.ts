/**
 * A new element. Strings become text nodes, never markup; false, null and undefined are left out.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, unknown>} [attributes] A function under `onclick` and the like listens.
 * @param {...(Node | string | false | null | undefined)} children
 */
export function element<T extends keyof HTMLElementTagNameMap>(tag: T, attributes?: Record<string, unknown>, ...children: (Node | string | false | null | undefined)[]): HTMLElementTagNameMap[T];
/**
 * Leaves the same text alone, so that a screen reader does not say it again.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target: Element, text: string): void;
/**
 * Like `setText`, for content that the user may have unfolded since it was shown.
 * @param {Element} target
 * @param {(Node | string)[]} content
 */
export function showAlert(target: Element, content: (Node | string)[]): void;

/**
 * Creates an element. Strings become text nodes; false, null and undefined are left out.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, unknown>} [attributes] A function under `onclick` and the like listens.
 * @param {...(Node | string | false | null | undefined)} children
 */
export function element<T extends keyof HTMLElementTagNameMap>(tag: T, attributes?: Record<string, unknown>, ...children: (Node | string | false | null | undefined)[]): HTMLElementTagNameMap[T];
/**
 * Sets text only if it has changed, so that a screen reader does not say it again.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target: Element, text: string): void;
/**
 * Sets content only if its text has changed, since the user may have unfolded part of it.
 * @param {Element} target
 * @param {(Node | string)[]} content
 */
export function showAlert(target: Element, content: (Node | string)[]): void;
/**
 * Creates a button for which a double click is one click. The action may change what lies under
 * the pointer, so the second click must not reach that either.
 * @param {Node | string} label
 * @param {() => unknown} action
 * @param {string} [kind] Its class.
 */
export function button(label: Node | string, action: () => unknown, kind?: string): HTMLButtonElement;
/**
 * Sets an element's children, moving as few as it can. An element that is moved loses its focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function setChildren(parent: Element, children: Element[]): void;
/**
 * Replaces an element's content. If that removes the focused element, the focus goes to the new
 * element with the same `data-focus`, or else to the nearest focusable ancestor.
 * @param {HTMLElement} parent
 * @param {...(Node | string | false | null | undefined)} content
 */
export function redraw(parent: HTMLElement, ...content: (Node | string | false | null | undefined)[]): void;

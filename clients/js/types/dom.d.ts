/**
 * A new element. Strings become text nodes, never markup; false, null and undefined are left out.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, unknown>} [attributes] A function under `onclick` and the like listens.
 * @param {...(Node | string | false | null | undefined)} children
 */
export function element<T extends keyof HTMLElementTagNameMap>(tag: T, attributes?: Record<string, unknown>, ...children: (Node | string | false | null | undefined)[]): HTMLElementTagNameMap[T];

/**
 * A new element. Strings become text nodes, never markup; false, null and undefined are left out.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, unknown>} [attributes] A function under `onclick` and the like listens.
 * @param {...(Node | string | false | null | undefined)} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name.slice(2), (event) => value(event));
    else if (value === true) made.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined) {
      made.setAttribute(name, String(value));
    }
  }
  for (const child of children) if (child) made.append(child);
  return made;
}

/**
 * Leaves the same text alone, so that a screen reader does not say it again.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @type {WeakMap<Element, string>} */
const alerts = new WeakMap();

/**
 * Like `setText`, for content that the user may have unfolded since it was shown.
 * @param {Element} target
 * @param {(Node | string)[]} content
 */
export function showAlert(target, content) {
  const text = content.map((part) => (typeof part === "string" ? part : part.textContent)).join("");
  if (alerts.get(target) !== text) target.replaceChildren(...content);
  alerts.set(target, text);
}

/**
 * Creates an element. Strings become text nodes; false, null and undefined are left out.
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
 * Sets text only if it has changed, so that a screen reader does not say it again.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @type {WeakMap<Element, string>} */
const alerts = new WeakMap();

/**
 * Sets content only if its text has changed, since the user may have unfolded part of it.
 * @param {Element} target
 * @param {(Node | string)[]} content
 */
export function showAlert(target, content) {
  const text = content.map((part) => (typeof part === "string" ? part : part.textContent)).join("");
  if (alerts.get(target) !== text) target.replaceChildren(...content);
  alerts.set(target, text);
}

/**
 * Creates a button for which a double click is one click. The action may change what lies under
 * the pointer, so the second click must not reach that either.
 * @param {Node | string} label
 * @param {() => unknown} action
 * @param {string} [kind] Its class.
 */
export function button(label, action, kind) {
  /** @param {MouseEvent} event */
  const onclick = ({ detail }) => {
    if (detail === 1) ignoreRestOfDoubleClick();
    action();
  };
  return element("button", { type: "button", class: kind, onclick }, label);
}

function ignoreRestOfDoubleClick() {
  const ended = new AbortController();
  /** @param {MouseEvent} event */
  const ignore = (event) => {
    if (event.detail <= 1) return ended.abort();
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of /** @type {const} */ (["mousedown", "click"])) {
    addEventListener(type, ignore, { capture: true, signal: ended.signal });
  }
}

/**
 * Sets an element's children, moving as few as it can. An element that is moved loses its focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  for (const [at, child] of children.entries()) {
    if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at] ?? null);
  }
}

/**
 * Replaces an element's content. If that removes the focused element, the focus goes to the new
 * element with the same `data-focus`, or else to the nearest focusable ancestor.
 * @param {HTMLElement} parent
 * @param {...(Node | string | false | null | undefined)} content
 */
export function redraw(parent, ...content) {
  const focused = /** @type {HTMLElement | null} */ (parent.querySelector(":focus"));
  parent.replaceChildren(...content.flatMap((part) => part || []));
  if (!focused) return;
  const successor = focused.isConnected
    ? focused
    : (parent.querySelector(`[data-focus="${focused.dataset.focus}"]`) ??
      parent.closest("[tabindex]"));
  /** @type {HTMLElement | null} */ (successor)?.focus({ preventScroll: true });
}

// Keeps a modal dialog apart from the gesture that opened it, and from the page around it.

// The second tap of a double tap comes this soon after the first, and this near.
const DOUBLE_TAP_MS = 600;
const DOUBLE_TAP_PIXELS = 24;

/**
 * Drops the clicks that belong to the opening gesture: the end of a long press, and the rest of a
 * double click. Either would land on whichever button came up under the finger.
 * @param {HTMLDialogElement} dialog
 * @param {PointerEvent | undefined} opening The press that opened it.
 */
export function ignoreStrayClicks(dialog, opening) {
  let pressedInside = false;
  let clickedInside = false;
  /** @param {MouseEvent} event */
  const isStray = ({ detail }) => detail > 0 && (!pressedInside || (detail > 1 && !clickedInside));

  dialog.addEventListener("pointerdown", ({ timeStamp, clientX, clientY }) => {
    pressedInside =
      !opening ||
      timeStamp - opening.timeStamp > DOUBLE_TAP_MS ||
      Math.hypot(clientX - opening.clientX, clientY - opening.clientY) > DOUBLE_TAP_PIXELS;
  });
  // It would take the focus from the note.
  dialog.addEventListener("mousedown", (event) => {
    if (isStray(event)) event.preventDefault();
  });
  dialog.addEventListener(
    "click",
    (event) => {
      if (!isStray(event)) return void (clickedInside = true);
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
}

/**
 * Hides the keys that are typed in the dialog from the page's listeners, until `closed`. They are
 * stopped at the window, since shortcut libraries listen as an event goes down as well as up.
 * @param {HTMLDialogElement} dialog
 * @param {(event: KeyboardEvent) => void} onKeyDown
 * @param {AbortSignal} closed
 */
export function keepKeysInside(dialog, onKeyDown, closed) {
  /** @param {KeyboardEvent} event */
  const stop = (event) => {
    if (!dialog.open) return;
    event.stopImmediatePropagation();
    if (event.type === "keydown") onKeyDown(event);
  };
  for (const type of /** @type {const} */ (["keydown", "keypress", "keyup"])) {
    addEventListener(type, stop, { capture: true, signal: closed });
  }
}

/**
 * Tests for Ctrl+Enter or ⌘+Enter, unless an input method is using the key.
 * @param {KeyboardEvent} event
 */
export function isSubmitKey({ key, ctrlKey, metaKey, isComposing, keyCode }) {
  // Safari ends the composition before it reports the key, which it marks with this code.
  return key === "Enter" && (ctrlKey || metaKey) && !isComposing && keyCode !== 229;
}

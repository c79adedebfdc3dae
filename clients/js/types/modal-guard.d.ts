/**
 * Drops the clicks that belong to the opening gesture: the end of a long press, and the rest of a
 * double click. Either would land on whichever button came up under the finger.
 * @param {HTMLDialogElement} dialog
 * @param {PointerEvent | undefined} opening The press that opened it.
 */
export function ignoreStrayClicks(dialog: HTMLDialogElement, opening: PointerEvent | undefined): void;
/**
 * Hides the keys that are typed in the dialog from the page's listeners, until `closed`. They are
 * stopped at the window, since shortcut libraries listen as an event goes down as well as up.
 * @param {HTMLDialogElement} dialog
 * @param {(event: KeyboardEvent) => void} onKeyDown
 * @param {AbortSignal} closed
 */
export function keepKeysInside(dialog: HTMLDialogElement, onKeyDown: (event: KeyboardEvent) => void, closed: AbortSignal): void;
/**
 * Tests for Ctrl+Enter or ⌘+Enter, unless an input method is using the key.
 * @param {KeyboardEvent} event
 */
export function isSubmitKey({ key, ctrlKey, metaKey, isComposing, keyCode }: KeyboardEvent): boolean;

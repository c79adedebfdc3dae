// The keyboard's shortcuts, and the list of them.

import { link } from "./address.js";
import { button } from "./format.js";
import { element } from "./lib/dom.js";
import { words } from "./text/words.js";

/** @import { Rating } from "./lib/protocol.js" */

/**
 * What a part of the page can do for the keys.
 * @typedef {object} Actions
 * @property {(step: 1 | -1) => unknown} [move]
 * @property {(rating: Rating) => void} [rate]
 * @property {() => void} [note]
 * @property {() => void} [undo]
 * @property {() => void} [remark]
 * @property {() => void} [search]
 * @property {(step: 1 | -1) => void} [moveSession]
 */

/** @type {Set<Actions>} */
const actors = new Set();

/** @type {Record<string, [does: keyof typeof words.keys, run: (actor: Actions) => unknown]>} */
const KEYS = {
  j: ["next", (actor) => actor.move?.(1)],
  k: ["previous", (actor) => actor.move?.(-1)],
  u: ["up", (actor) => actor.rate?.("positive")],
  d: ["down", (actor) => actor.rate?.("negative")],
  n: ["note", (actor) => actor.note?.()],
  z: ["undo", (actor) => actor.undo?.()],
  r: ["remark", (actor) => actor.remark?.()],
  "]": ["nextSession", (actor) => actor.moveSession?.(1)],
  "[": ["previousSession", (actor) => actor.moveSession?.(-1)],
};

/** @type {Record<string, [does: keyof typeof words.keys, run: () => void]>} */
const PAGE_KEYS = {
  "/": ["search", search],
  q: ["queue", () => (location.hash = link("review"))],
  "?": ["help", showKeys],
};

/**
 * @param {Actions} actor
 * @param {AbortSignal} [shown] Until when.
 */
export function giveKeys(actor, shown) {
  if (shown?.aborted) return;
  actors.add(actor);
  shown?.addEventListener("abort", () => actors.delete(actor));
}

export function listenToKeys() {
  addEventListener("keydown", (event) => {
    const { key, repeat } = event;
    const target = /** @type {HTMLElement} */ (event.composedPath()[0]);
    const typing = target.closest?.("input, textarea, select, dialog");
    if (key === "Escape" && typing && !event.isComposing && !target.closest("dialog")) {
      // A search box would also empty itself.
      event.preventDefault();
      return document.querySelector("main")?.focus();
    }
    // Many layouts type brackets with AltGr, which Windows reports as Ctrl and Alt.
    const chord =
      (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (typing || chord || !Object.hasOwn({ ...KEYS, ...PAGE_KEYS }, key)) return;
    event.preventDefault();
    if (repeat && !"jk[]".includes(key)) return;
    if (key in PAGE_KEYS) PAGE_KEYS[key][1]();
    else for (const actor of [...actors]) KEYS[key][1](actor);
  });
}

export function showKeys() {
  const listed = Object.entries({ ...KEYS, ...PAGE_KEYS }).map(([key, [does]]) => ({ key, does }));
  const rows = [...listed, /** @type {const} */ ({ key: "Ctrl+Enter", does: "submit" })].flatMap(
    ({ key, does }) => [
      element("dt", {}, element("kbd", {}, key)),
      element("dd", {}, words.keys[does]),
    ],
  );
  /** @type {HTMLDialogElement} */
  const dialog = element(
    "dialog",
    { class: "keys", "aria-labelledby": "keys", onclose: () => dialog.remove() },
    element("h2", { id: "keys" }, words.keys.title),
    element("dl", {}, ...rows),
    button(words.close, () => dialog.close()),
  );
  document.body.appendChild(dialog).showModal();
}

function search() {
  const searching = [...actors].find((actor) => actor.search);
  if (searching) searching.search?.();
  else location.hash = link("search");
}

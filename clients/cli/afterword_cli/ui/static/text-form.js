// A box to write in, and a button. What is typed is a stored draft until it has been saved.

import { problem, quiet } from "./format.js";
import { element } from "./lib/dom.js";
import { isSubmitKey } from "./lib/modal-guard.js";
import { words } from "./text/words.js";

/** @import { Stored } from "./lib/stored.js" */

/**
 * @typedef {object} TextFormOptions
 * @property {string} label
 * @property {string} submit The button's text.
 * @property {Stored<string>} draft
 * @property {(text: string) => Promise<Outcome>} save
 * @property {Node[]} [above] What goes between the box and the button.
 */

/** @typedef {{saved: boolean, say?: Node}} Outcome */

/** @param {TextFormOptions} options */
export function textForm({ label, submit, draft, save, above = [] }) {
  const box = element("textarea", { rows: 2, oninput: keep });
  const send = element("button", { class: "primary" }, submit);
  const outcome = element("div", { role: "status" });
  const form = element(
    "form",
    { class: "writing", onsubmit },
    element("label", {}, element("span", {}, label), box),
    ...above,
    element("div", { class: "actions" }, send),
    outcome,
  );
  let busy = false;
  box.value = draft.value ?? "";
  box.addEventListener("keydown", (event) => isSubmitKey(event) && form.requestSubmit());
  showReadiness();

  function keep() {
    draft.value = box.value || undefined;
    showReadiness();
  }

  /** Sets `aria-disabled` on the button. `disabled` would drop the focus. */
  function showReadiness() {
    send.ariaDisabled = String(busy || !box.value.trim());
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const sent = box.value;
    if (busy || !sent.trim()) return;
    busy = true;
    showReadiness();
    outcome.replaceChildren(quiet(words.saving));
    const { saved, say } = await save(sent).catch((error) => ({
      saved: false,
      say: problem(error),
    }));
    busy = false;
    outcome.replaceChildren(say ?? "");
    if (saved) clear(sent);
    showReadiness();
  }

  /**
   * Keeps what was typed while the save was under way, here or in a later showing of this form.
   * @param {string} sent
   */
  function clear(sent) {
    const typed = draft.value ?? sent;
    const rest = typed.startsWith(sent) ? typed.slice(sent.length).trimStart() : typed;
    draft.value = rest || undefined;
    box.value = rest;
  }

  return { form, send };
}

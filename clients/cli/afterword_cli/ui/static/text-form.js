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
 * @property {string} [initial] The text to edit.
 * @property {Node[]} [above] What goes between the box and the button.
 * @property {Node[]} [beside] What goes beside the button.
 */

/** @typedef {{saved: boolean, say?: Node}} Outcome */

/** @param {TextFormOptions} options */
export function textForm({ label, submit, draft, save, initial = "", above = [], beside = [] }) {
  const box = element("textarea", { rows: 2, oninput: keep });
  const send = element("button", { class: "primary" }, submit);
  const outcome = element("div", { role: "status" });
  const form = element(
    "form",
    { class: "writing", onsubmit },
    element("label", {}, element("span", {}, label), box),
    ...above,
    element("div", { class: "actions" }, send, ...beside),
    outcome,
  );
  let busy = false;
  box.value = draft.value ?? initial;
  box.addEventListener("keydown", (event) => isSubmitKey(event) && form.requestSubmit());
  showReadiness();

  function keep() {
    draft.value = box.value === initial ? undefined : box.value;
    showReadiness();
  }

  /** Not `disabled`, which would drop the focus. */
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
    const rest = !initial && typed.startsWith(sent) ? typed.slice(sent.length).trimStart() : typed;
    draft.value = (typed !== sent && rest) || undefined;
    box.value = draft.value ?? (initial && sent);
    form.dispatchEvent(new Event("saved"));
  }

  return { form, box, send };
}

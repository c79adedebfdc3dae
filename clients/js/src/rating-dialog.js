// The dialog for a category, a note and a corrected answer. It knows nothing of the daemon.

import { element, setText, showAlert } from "./dom.js";
import { ignoreStrayClicks, isSubmitKey, keepKeysInside } from "./modal-guard.js";

/** @import { Category, Rating } from "./protocol.js" */
/** @import { Words } from "./rating-text.js" */
/** @import { Reasons } from "./rating-value.js" */

/**
 * @typedef {object} Handlers
 * @property {() => void} onInput
 * @property {() => void} onSave
 * @property {() => void} onWithdraw
 * @property {() => void} onDiscard
 * @property {() => void} onClose
 */

/**
 * @typedef {object} DialogState
 * @property {Words} words
 * @property {number} maxBytes
 * @property {boolean} rated Whether there is a rating to withdraw.
 * @property {boolean} resumed Whether the text is an earlier draft.
 * @property {string} progress Empty unless a change is under way.
 * @property {(Node | string)[]} problem
 */

const encoder = new TextEncoder();

export class RatingDialog {
  #rating;
  /** @type {Category | undefined} */
  #category;
  /** @type {Map<HTMLElement, (words: Words) => string>} */
  #labels = new Map();
  #note = element("textarea", {
    id: "note",
    rows: 4,
    autofocus: true,
    "aria-describedby": "count",
  });
  #better = element("textarea", { id: "better", rows: 5 });
  #betterLabel = this.#labelled("label", { class: "caption", for: "better" }, (w) => w.better);
  #addBetter = this.#labelled("button", { class: "link" }, (w) => w.addBetter);
  #save = this.#labelled("button", { class: "save" }, (w) => w.save);
  #withdraw = this.#labelled("button", { class: "withdraw" }, (w) => w.withdraw);
  #resumed = element("p", { class: "resumed" });
  #count = element("div", { class: "count", id: "count" });
  #progress = element("p", { class: "progress", "aria-live": "polite" });
  #problem = element("p", { class: "problem", role: "alert" });
  #chips;
  #closed = new AbortController();

  /**
   * @param {Rating} rating
   * @param {Category[]} categories
   * @param {Handlers} handlers
   */
  constructor(rating, categories, { onInput, onSave, onWithdraw, onDiscard, onClose }) {
    this.#rating = rating;
    this.#chips = categories.map((value) => {
      const onclick = () => {
        this.#category = this.#category === value ? undefined : value;
        onInput();
      };
      return this.#labelled("button", { value, onclick }, (w) => w.categories[value]);
    });
    this.#save.addEventListener("click", onSave);
    this.#withdraw.addEventListener("click", onWithdraw);
    this.#addBetter.addEventListener("click", () => this.#showBetter().focus());
    this.#resumed.append(
      this.#labelled("span", {}, (w) => w.draft),
      this.#labelled("button", { class: "link", onclick: onDiscard }, (w) => w.discard),
    );
    /** @type {HTMLDialogElement} */
    this.element = element(
      "dialog",
      { part: "dialog", "aria-labelledby": "title", oninput: onInput, onclose: onClose },
      ...this.#content(),
    );
    this.element.addEventListener("close", () => this.#closed.abort());
  }

  /** @returns {Reasons} */
  get reasons() {
    const [note, better] = [this.#note, this.#better].map(({ value }) =>
      value.trim() ? value : undefined,
    );
    return { note, category: this.#category, better };
  }

  set reasons({ note = "", category, better = "" }) {
    this.#note.value = note;
    this.#category = category;
    this.#better.value = better;
    if (better) this.#showBetter();
  }

  /**
   * @param {ShadowRoot} root
   * @param {PointerEvent} [press] The one that opens it.
   */
  open(root, press) {
    ignoreStrayClicks(this.element, press);
    /** @param {KeyboardEvent} event */
    const onKeyDown = (event) => isSubmitKey(event) && this.#save.click();
    keepKeysInside(this.element, onKeyDown, this.#closed.signal);
    root.appendChild(this.element).showModal();
    this.#note.focus();
  }

  /** @param {DialogState} state */
  show({ words, maxBytes, rated, resumed, progress, problem }) {
    for (const [labelled, label] of this.#labels) setText(labelled, label(words));
    for (const chip of this.#chips) {
      chip.setAttribute("aria-pressed", String(chip.value === this.#category));
    }
    const used = encoder.encode(this.#note.value).length;
    const over = used > maxBytes;
    this.#count.textContent = `${used} / ${maxBytes} ${words.bytes}`;
    this.#count.classList.toggle("over", over);
    this.#count.hidden = used < maxBytes * 0.8;
    this.#note.setAttribute("aria-invalid", String(over));
    this.#save.disabled = over;
    this.#withdraw.hidden = !rated;
    this.#resumed.hidden = !resumed;
    setText(this.#progress, progress);
    showAlert(this.#problem, over ? [words.tooLong] : problem);
  }

  #content() {
    const positive = this.#rating === "positive";
    const group = { class: "categories", role: "group", "aria-labelledby": "category" };
    const cancel = this.#labelled(
      "button",
      { onclick: () => this.element.close() },
      (w) => w.cancel,
    );
    return [
      this.#labelled("h2", { id: "title" }, (w) => (positive ? w.titlePositive : w.titleNegative)),
      this.#resumed,
      this.#labelled("label", { class: "caption", for: "note" }, (w) => w.note),
      this.#note,
      this.#count,
      this.#labelled("span", { class: "caption", id: "category" }, (w) => w.category),
      element("div", group, ...this.#chips),
      !positive && this.#addBetter,
      this.#progress,
      this.#problem,
      element("div", { class: "actions" }, this.#withdraw, cancel, this.#save),
    ];
  }

  #showBetter() {
    this.#addBetter.replaceWith(this.#betterLabel, this.#better);
    return this.#better;
  }

  /**
   * Creates an element whose text follows the language.
   * @template {keyof HTMLElementTagNameMap} T
   * @param {T} tag
   * @param {Record<string, unknown>} attributes
   * @param {(words: Words) => string} label
   */
  #labelled(tag, attributes, label) {
    const made = element(tag, attributes);
    this.#labels.set(made, label);
    return made;
  }
}

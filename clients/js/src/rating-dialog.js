// The dialog for a category and a note. It knows nothing of the daemon.

import { element } from "./dom.js";

/** @typedef {{note?: string, category?: import("./protocol.js").Category}} Draft */

const encoder = new TextEncoder();

export class RatingDialog {
  #words;
  #category;
  #note;
  #chips;
  #count = element("div", { class: "count", id: "count" });
  #problem = element("p", { class: "problem", role: "alert" });
  #save;
  #withdraw;
  #maxBytes = 8192;

  /**
   * @param {import("./rating-text.js").Words} words
   * @param {import("./protocol.js").Rating} rating
   * @param {Draft} draft
   * @param {{onSave(): void, onWithdraw(): void, onClose(): void}} handlers
   */
  constructor(words, rating, draft, { onSave, onWithdraw, onClose }) {
    this.#words = words;
    this.#category = draft.category;
    const save = () => this.#save.disabled || onSave();
    this.#note = element("textarea", {
      id: "note",
      rows: 4,
      autofocus: true,
      "aria-describedby": "count",
      oninput: () => this.#render(),
      /** @param {KeyboardEvent} event */
      onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && save(),
    });
    this.#note.value = draft.note ?? "";
    this.#chips = Object.entries(words.categories).map(([value, label]) =>
      element("button", { value, onclick: () => this.#toggle(value) }, label),
    );
    this.#save = element("button", { class: "save", onclick: save }, words.save);
    this.#withdraw = element("button", { class: "withdraw", onclick: onWithdraw }, words.withdraw);
    const cancel = element("button", { onclick: () => this.element.close() }, words.cancel);
    const title = rating === "positive" ? words.titlePositive : words.titleNegative;
    const group = { class: "categories", role: "group", "aria-labelledby": "category" };
    /** @type {HTMLDialogElement} */
    this.element = element(
      "dialog",
      { part: "dialog", "aria-labelledby": "title", onclose: onClose },
      element("h2", { id: "title" }, title),
      element("span", { class: "caption", id: "category" }, words.category),
      element("div", group, ...this.#chips),
      element("label", { class: "caption", for: "note" }, words.note),
      this.#note,
      this.#count,
      this.#problem,
      element("div", { class: "actions" }, this.#withdraw, cancel, this.#save),
    );
    this.#render();
  }

  /** @returns {Draft} */
  get draft() {
    const note = this.#note.value;
    return { note: note.trim() ? note : undefined, category: this.#category };
  }

  /** @param {number} bytes */
  set maxBytes(bytes) {
    this.#maxBytes = bytes;
    this.#render();
  }

  /** @param {boolean} rated */
  set canWithdraw(rated) {
    this.#withdraw.hidden = !rated;
  }

  /** @param {string} text */
  set problem(text) {
    this.#problem.textContent = text;
  }

  /** @param {string} category */
  #toggle(category) {
    const chosen = /** @type {Draft["category"]} */ (category);
    this.#category = this.#category === chosen ? undefined : chosen;
    this.#render();
  }

  #render() {
    for (const chip of this.#chips) {
      chip.setAttribute("aria-pressed", String(chip.value === this.#category));
    }
    const { bytes, tooLong } = this.#words;
    const used = encoder.encode(this.#note.value).length;
    const over = used > this.#maxBytes;
    this.#count.textContent = `${used} / ${this.#maxBytes} ${bytes}`;
    this.#count.classList.toggle("over", over);
    this.#note.setAttribute("aria-invalid", String(over));
    this.#save.disabled = over;
    if (over !== (this.#problem.textContent === tooLong)) this.problem = over ? tooLong : "";
  }
}

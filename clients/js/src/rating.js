// <afterword-rating session-id="…" message-id="…">: the thumbs under one answer.

import { element } from "./dom.js";
import { RatingDialog } from "./rating-dialog.js";
import { RatingStore } from "./rating-store.js";
import { styles } from "./rating-style.js";
import { wordsFor } from "./rating-text.js";
import { thumb } from "./rating-thumb.js";

/** @import { Item, Rating, Refusal } from "./protocol.js" */
/** @import { Draft } from "./rating-dialog.js" */
/** @import { Transport, Value } from "./rating-store.js" */

/**
 * The `detail` of the `afterword-rating` event. After a withdrawal `rating` and `item` are null.
 * @typedef {{sessionId: string, messageId: string, rating: Rating | null, item: Item | null}} Rated
 */

/** Each is a property and, in kebab-case, an attribute. */
const DEFAULTS = {
  sessionId: "",
  messageId: "",
  toastEnabled: true,
  toastDurationMs: 2000,
  toastPositiveText: "",
  toastNegativeText: "",
  longPressDialogEnabled: true,
  duplicateClickStrategy: /** @type {"open-dialog" | "cancel"} */ ("open-dialog"),
};

const WithOptions = /** @type {new () => HTMLElement & typeof DEFAULTS} */ (
  class extends HTMLElement {}
);

for (const [name, fallback] of Object.entries(DEFAULTS)) {
  const attribute = name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  Object.defineProperty(WithOptions.prototype, name, {
    get() {
      const text = this.getAttribute(attribute);
      if (text === null) return fallback;
      if (typeof fallback === "boolean") return text !== "false";
      if (typeof fallback === "string") return text;
      return Math.min(3000, Math.max(1500, Number.isNaN(Number(text)) ? fallback : Number(text)));
    },
    set(value) {
      if (value === null || value === undefined) this.removeAttribute(attribute);
      else this.setAttribute(attribute, value);
    },
  });
}

export class AfterwordRating extends WithOptions {
  static observedAttributes = ["session-id", "message-id", "lang", "long-press-dialog-enabled"];

  #root = this.attachShadow({ mode: "open" });
  #thumbs = { positive: this.#thumb("positive"), negative: this.#thumb("negative") };
  #group = element("span", { class: "thumbs", role: "group" }, ...Object.values(this.#thumbs));
  #summary = element("span", { class: "summary", part: "summary" });
  #toast = element("span", { class: "toast", part: "toast", role: "status" });
  #failure = element("span", { class: "failure", part: "failure", role: "alert" });
  /** @type {Transport | undefined} */
  #transport;
  /** @type {RatingStore | undefined} */
  #store;
  #stopListening = () => {};
  /** @type {RatingDialog | undefined} */
  #dialog;
  /** @type {Partial<Record<Rating, Draft & {over: string}>>} Unsaved text, and what it edits. */
  #drafts = {};
  /** @type {Rating | null | undefined} What is shown while a change is under way. */
  #pending;
  #queue = Promise.resolve();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #toastTimer;

  constructor() {
    super();
    this.#root.adoptedStyleSheets = [styles];
    this.#root.append(this.#group, this.#summary, this.#toast, this.#failure);
  }

  /** Give all thumbs the same one, so that they share one list. */
  get transport() {
    return this.#transport;
  }

  set transport(transport) {
    this.#transport = transport;
    this.#bind();
  }

  /** The stored rating. */
  get item() {
    return this.#store?.items.get(this.messageId);
  }

  /** Lists the session's ratings again, for a transport without `subscribeFeedback`. */
  async refresh() {
    await this.#store?.load();
  }

  connectedCallback() {
    // Properties that were set before this module loaded hide the accessors.
    for (const name of [...Object.keys(DEFAULTS), "transport"]) {
      const early = Object.getOwnPropertyDescriptor(this, name);
      if (early && Reflect.deleteProperty(this, name)) Reflect.set(this, name, early.value);
    }
    this.#bind();
  }

  disconnectedCallback() {
    this.#dialog?.element.close();
    this.#bind();
  }

  /**
   * @param {string} name
   * @param {string | null} before
   * @param {string | null} now
   */
  attributeChangedCallback(name, before, now) {
    if (name.endsWith("-id") && before !== now) {
      this.#dialog?.element.close();
      this.#drafts = {};
      this.#failure.textContent = "";
    }
    this.#bind();
  }

  get #words() {
    return wordsFor(this.matches(":lang(zh)") ? "zh" : "en");
  }

  #bind() {
    const transport = this.isConnected && this.sessionId ? this.#transport : undefined;
    this.#stopListening();
    this.#store = transport && RatingStore.of(transport, this.sessionId);
    this.#stopListening = this.#store?.listen(() => this.#render()) ?? (() => {});
    this.#render();
  }

  #render() {
    const { item } = this;
    const words = this.#words;
    const shown = this.#pending === undefined ? item?.rating : this.#pending;
    this.#group.setAttribute("aria-label", words.group);
    for (const rating of /** @type {const} */ (["positive", "negative"])) {
      const button = this.#thumbs[rating];
      button.disabled = !this.#store;
      button.title = this.longPressDialogEnabled ? words.hint : words[rating];
      button.setAttribute("aria-label", words[rating]);
      button.setAttribute("aria-pressed", String(shown === rating));
    }
    this.#summary.textContent = this.#summary.title = this.#details(item);
  }

  /** @param {Draft | undefined} item */
  #details(item) {
    const category = item?.category && this.#words.categories[item.category];
    return [category, item?.note].filter(Boolean).join(" · ");
  }

  /** @param {Rating} rating */
  #thumb(rating) {
    return thumb(rating, {
      onClick: () => this.#inTurn(() => this.#click(rating)),
      onHold: () => this.#inTurn(async () => this.#openDialog(rating)),
      canHold: () => this.longPressDialogEnabled,
    });
  }

  /**
   * Gestures run one after another, each on what the last one stored.
   * @param {() => Promise<unknown>} gesture
   */
  #inTurn(gesture) {
    const { sessionId, messageId } = this;
    this.#queue = this.#queue.then(async () => {
      try {
        this.#fail("");
        await this.#store?.ready();
        if (this.sessionId === sessionId && this.messageId === messageId) await gesture();
      } catch (error) {
        this.#fail(`${this.#words.failed} ${/** @type {Error} */ (error)?.message ?? error}`);
      }
    });
  }

  /** @param {Rating} rating */
  async #click(rating) {
    if (this.item?.rating !== rating) await this.#submit({ rating }, this.item?.version);
    else if (this.duplicateClickStrategy === "cancel") await this.#submit(null, this.item.version);
    else this.#openDialog(rating);
  }

  /** @param {Rating} rating */
  #openDialog(rating) {
    if (this.#dialog || !this.#store) return;
    // What the user saw. A change that arrives while they type must conflict, not be overwritten.
    let seen = this.item;
    let saved = false;
    const drafts = this.#drafts;
    const stored = seen?.rating === rating ? seen : {};
    const over = this.#details(stored);
    // A draft gives way to a note that was written elsewhere since.
    const draft = !over || drafts[rating]?.over === over ? drafts[rating] : undefined;
    /** @param {Value | null} value */
    const send = (value) =>
      this.#inTurn(async () => {
        if (!dialog.element.open) return;
        saved = await this.#submit(value, seen?.version, (current) => (seen = current));
        dialog.canWithdraw = Boolean(seen);
        if (saved) dialog.element.close();
      });
    const dialog = new RatingDialog(this.#words, rating, draft ?? stored, {
      onSave: () => send({ rating, ...dialog.draft }),
      onWithdraw: () => send(null),
      onClose: () => {
        const unchanged = this.#details(dialog.draft) === over;
        drafts[rating] = saved || unchanged ? undefined : { ...dialog.draft, over };
        dialog.element.remove();
        this.#dialog = undefined;
        this.#thumbs[rating].focus();
      },
    });
    dialog.canWithdraw = Boolean(seen);
    this.#dialog = dialog;
    this.#root.appendChild(dialog.element).showModal();
    // If the limit cannot be had, the daemon's refusal of a long note still tells it.
    this.#store.call("daemon.info", {}).then(
      (info) => (dialog.maxBytes = info.limits.maxNoteBytes),
      () => {},
    );
  }

  /**
   * Whether the wanted value is now stored. If not, the reason shows.
   * @param {Value | null} value
   * @param {string | undefined} version
   * @param {(current: Item | undefined) => void} [onConflict]
   */
  async #submit(value, version, onConflict) {
    const { sessionId, messageId, item: before } = this;
    const store = this.#store;
    if (!store) return false;
    const rating = (this.#pending = value?.rating ?? null);
    this.#render();
    const refusal = await store.change(messageId, value, version).finally(() => {
      this.#pending = undefined;
      this.#render();
    });
    const item = store.items.get(messageId);
    const conflict = refusal?.code === "version-conflict";
    // The same thumb from another window, or our own request if its first reply was lost.
    const agreed =
      conflict &&
      item?.rating === rating &&
      (!this.#dialog || this.#details(item) === this.#details(value ?? undefined));
    if (refusal && !agreed) {
      if (conflict) onConflict?.(item);
      this.#refuse(refusal);
      return false;
    }
    // A slip onto the other thumb clears the note, so it is kept for the way back.
    if (before && before.rating !== rating && this.#details(before)) {
      this.#drafts[before.rating] ??= { note: before.note, category: before.category, over: "" };
    }
    this.#thank(rating);
    /** @type {Rated} */
    const detail = { sessionId, messageId, rating, item: item ?? null };
    this.dispatchEvent(
      new CustomEvent("afterword-rating", { detail, bubbles: true, composed: true }),
    );
    return true;
  }

  /** @param {Refusal} refusal */
  #refuse({ code, current, maxBytes }) {
    const words = this.#words;
    if (code === "version-conflict") {
      const now = [current ? words[current.rating] : words.unrated, this.#details(current ?? {})];
      const more = this.#dialog ? `\n${words.now} ${now.filter(Boolean).join(" · ")}` : "";
      this.#fail(words.conflict + more);
    } else if (maxBytes && this.#dialog) this.#dialog.maxBytes = maxBytes;
    else this.#fail(`${words.failed} ${code.endsWith("not-found") ? words.gone : code}`);
  }

  /** @param {string} text */
  #fail(text) {
    this.#failure.textContent = this.#dialog ? "" : text;
    if (this.#dialog) this.#dialog.problem = text;
    if (text) this.#toast.textContent = "";
  }

  /** @param {Rating | null} rating */
  #thank(rating) {
    if (!this.toastEnabled) return;
    const words = this.#words;
    const thanks = {
      positive: this.toastPositiveText || words.toastPositive,
      negative: this.toastNegativeText || words.toastNegative,
    };
    this.#toast.textContent = rating ? thanks[rating] : words.withdrawn;
    clearTimeout(this.#toastTimer);
    this.#toastTimer = setTimeout(() => (this.#toast.textContent = ""), this.toastDurationMs);
  }
}

if (!customElements.get("afterword-rating")) {
  customElements.define("afterword-rating", AfterwordRating);
}

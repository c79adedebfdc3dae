// <afterword-rating session-id="…" message-id="…">: the thumbs under one answer.

import { element, setText, showAlert } from "./dom.js";
import { languageOf, watchLanguage } from "./language.js";
import { AnswerRating } from "./rating-answer.js";
import { RatingEditor, draftOf } from "./rating-editor.js";
import { OPTION_NAMES, WithOptions } from "./rating-options.js";
import { RatingStore } from "./rating-store.js";
import { styles } from "./rating-style.js";
import { RATING_WORDS, causeOf, summaryOf } from "./rating-text.js";
import { thumb } from "./rating-thumb.js";

/** @import { Item, Rating } from "./protocol.js" */
/** @import { Transport } from "./rating-store.js" */

/**
 * The `detail` of the `afterword-rating` event. After a withdrawal `rating` and `item` are null.
 * @typedef {{sessionId: string, messageId: string, rating: Rating | null, item: Item | null}} Rated
 */

const RATINGS = /** @type {const} */ (["positive", "negative"]);
const LONG_NOTE = /^(?:.*\n){6}|^[^]{500}/;

export class AfterwordRating extends WithOptions {
  static observedAttributes = [
    "session-id",
    "message-id",
    "long-press-dialog-enabled",
    "duplicate-click-strategy",
  ];

  #root = this.attachShadow({ mode: "open" });
  #states = this.attachInternals().states;
  #thumbs = { positive: this.#thumb("positive"), negative: this.#thumb("negative") };
  #group = element("span", { class: "thumbs", role: "group" }, ...Object.values(this.#thumbs));
  #edit = element("button", { class: "link edit", part: "edit", onclick: () => this.editNote() });
  #summary = element("span", { class: "summary", part: "summary" });
  #expand = element("button", { class: "link expand", onclick: () => this.#toggleNote() });
  #toast = element("span", { class: "toast", part: "toast", role: "status" });
  #failure = element("span", { class: "failure", part: "failure", role: "alert" });
  #erased = element("span", { "aria-live": "polite" });
  #undo = element("button", { class: "link", onclick: () => this.undo() });
  /** @type {Transport | undefined} */
  #transport;
  /** @type {RatingStore | undefined} */
  #store;
  /** @type {AnswerRating | undefined} */
  #answer;
  /** @type {RatingEditor | undefined} */
  #editor;
  /** @type {(() => void)[]} */
  #unbinders = [];
  /** @type {PointerEvent | undefined} */
  #lastPress;
  #thanks = "";
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #thanksTimer;

  constructor() {
    super();
    const undoing = element("span", { class: "erased", part: "erased" }, this.#erased, this.#undo);
    this.#root.adoptedStyleSheets = [styles];
    this.#root.append(
      this.#group,
      this.#edit,
      this.#toast,
      undoing,
      this.#failure,
      this.#summary,
      this.#expand,
    );
    this.addEventListener("pointerdown", (event) => (this.#lastPress = event));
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
    return this.#answer?.item;
  }

  /** Lists the session's ratings again, for a transport without `subscribeFeedback`. */
  async refresh() {
    await this.#store?.load();
  }

  /**
   * Does what a click on that thumb does.
   * @param {Rating} rating
   */
  rate(rating) {
    this.#gesture((answer, unseen) => {
      if (unseen) answer.refuseUnseen();
      else if (answer.shown?.rating !== rating) answer.rate(rating);
      else if (this.duplicateClickStrategy === "cancel") answer.change(null);
      else this.#openEditor(answer, rating);
    });
  }

  /**
   * Opens the dialog: by default for a draft's thumb, else the lit one, else a thumbs-down.
   * @param {Rating} [rating]
   */
  editNote(rating) {
    this.#gesture((answer) => {
      this.#openEditor(answer, rating ?? this.#drafted ?? answer.shown?.rating ?? "negative");
    });
  }

  /** Takes back the latest change of this rating, with its note and category. */
  async undo() {
    const focused = this.#root.activeElement;
    if (!(await this.#answer?.undo())) return;
    if (this.item) this.#thank(this.#words.restored);
    if (focused) this.#thumbs[this.item?.rating ?? "negative"].focus();
  }

  connectedCallback() {
    // Properties that were set before this module loaded hide the accessors.
    for (const name of [...OPTION_NAMES, "transport"]) {
      const early = Object.getOwnPropertyDescriptor(this, name);
      if (early && Reflect.deleteProperty(this, name)) Reflect.set(this, name, early.value);
    }
    this.#bind();
  }

  disconnectedCallback() {
    this.#editor?.close();
    this.#bind();
  }

  attributeChangedCallback() {
    this.#bind();
  }

  get #words() {
    return RATING_WORDS[languageOf(this)];
  }

  /** The thumb that has a draft, the lit one first. */
  get #drafted() {
    const ratings = [this.#answer?.shown?.rating ?? "negative", ...RATINGS];
    return ratings.find((rating) => draftOf(this, rating).value);
  }

  #bind() {
    const transport = this.isConnected && this.sessionId ? this.#transport : undefined;
    const store = transport && RatingStore.of(transport, this.sessionId);
    const render = () => this.#render();
    for (const unbind of this.#unbinders) unbind();
    this.#unbinders = store ? [store.listen(render), watchLanguage(this, render)] : [];
    if (store !== this.#store || this.messageId !== this.#answer?.messageId) {
      this.#editor?.close();
      this.#store = store;
      this.#answer = store && new AnswerRating(store, this, render, (saved) => this.#saved(saved));
    }
    render();
  }

  #render() {
    const words = this.#words;
    const answer = this.#answer;
    const shown = answer?.shown;
    this.#group.setAttribute("aria-label", words.group);
    for (const rating of RATINGS) {
      const button = this.#thumbs[rating];
      button.disabled = !answer;
      button.title = words[rating];
      button.setAttribute("aria-label", words[rating]);
      button.setAttribute("aria-pressed", String(shown?.rating === rating));
    }
    const summary = summaryOf(answer?.item, words);
    const drafted = answer && this.#drafted;
    const hasDialog = this.longPressDialogEnabled || this.duplicateClickStrategy !== "cancel";
    this.#edit.hidden = !hasDialog || !(shown || drafted);
    setText(this.#edit, drafted ? words.resumeNote : summary ? words.editNote : words.addNote);
    setText(this.#summary, summary);
    const clipped = LONG_NOTE.test(summary) && this.#expand.ariaExpanded !== "true";
    this.#summary.classList.toggle("clipped", clipped);
    this.#expand.hidden = !LONG_NOTE.test(summary);
    setText(this.#expand, clipped ? words.showAll : words.showLess);
    this.#undo.hidden = !answer?.erased;
    setText(this.#erased, answer?.erased ? words.erased : "");
    setText(this.#undo, words.undo);

    // While the dialog is open, it does the talking.
    const { progress, problem } = (!this.#editor && answer) || {};
    setText(this.#toast, progress ? words[progress] : problem ? "" : this.#thanks);
    const alert = problem?.(words) ?? this.#storeAlert(words);
    showAlert(this.#failure, alert);
    this.#editor?.show(words);
    this.#setState("rated", shown);
    this.#setState("editing", this.#editor);
    this.#setState("speaking", progress || alert.length || drafted || answer?.erased);
  }

  /**
   * Says that the ratings could not be loaded, or that a saved one has no kept conversation yet.
   * @param {import("./rating-text.js").Words} words
   */
  #storeAlert(words) {
    const { loaded, loadError, warning } = this.#store ?? {};
    if (warning?.messageId === this.messageId) return causeOf(warning, words, words.notCopied);
    if (loaded || !loadError) return [];
    const onclick = () => this.refresh().catch(() => {});
    return [words.notLoaded, " ", element("button", { class: "link", onclick }, words.retry)];
  }

  #toggleNote() {
    this.#expand.ariaExpanded = String(this.#expand.ariaExpanded !== "true");
    this.#render();
  }

  /**
   * @param {string} name
   * @param {unknown} on
   */
  #setState(name, on) {
    if (on) this.#states.add(name);
    else this.#states.delete(name);
  }

  /** @param {Rating} rating */
  #thumb(rating) {
    return thumb(rating, {
      onClick: () => this.rate(rating),
      onHold: () => this.editNote(rating),
      canHold: () => this.longPressDialogEnabled,
    });
  }

  /**
   * Runs a gesture once the rating is known, unless the element has another answer by then.
   * @param {(answer: AnswerRating, unseen?: Item) => void} gesture
   */
  #gesture(gesture) {
    const answer = this.#answer;
    answer?.whenKnown((unseen) => answer === this.#answer && gesture(answer, unseen));
  }

  /**
   * @param {AnswerRating} answer
   * @param {Rating} rating
   */
  #openEditor(answer, rating) {
    if (this.#editor) return;
    const focused = this.#root.activeElement;
    this.#editor = new RatingEditor(answer, rating, () => {
      this.#editor = undefined;
      this.#render();
      if (focused) this.#thumbs[rating].focus();
    });
    this.#editor.open(this.#root, this.#lastPress);
  }

  /** @param {AnswerRating} answer */
  #saved(answer) {
    const { sessionId, messageId, item = null } = answer;
    const words = this.#words;
    const thanks = {
      positive: this.toastPositiveText || words.toastPositive,
      negative: this.toastNegativeText || words.toastNegative,
    };
    if (answer === this.#answer) this.#thank(item ? thanks[item.rating] : words.withdrawn);
    /** @type {Rated} */
    const detail = { sessionId, messageId, rating: item?.rating ?? null, item };
    this.dispatchEvent(
      new CustomEvent("afterword-rating", { detail, bubbles: true, composed: true }),
    );
  }

  /** @param {string} text */
  #thank(text) {
    this.#thanks = this.toastEnabled ? text : "";
    clearTimeout(this.#thanksTimer);
    if (this.#thanks) this.#thanksTimer = setTimeout(() => this.#thank(""), this.toastDurationMs);
    this.#render();
  }
}

if (!customElements.get("afterword-rating")) {
  customElements.define("afterword-rating", AfterwordRating);
}

// The rating of one answer as this user changes it. Changes run one after another, each on what
// the last one stored, and none replaces a rating that the user has not been shown.

import { causeOf, summaryOf } from "./rating-text.js";
import { reasonsOf, sameReasons, sameValue } from "./rating-value.js";

/** @import { Item, Rating } from "./protocol.js" */
/** @import { Failure, RatingStore } from "./rating-store.js" */
/** @import { Words } from "./rating-text.js" */
/** @import { Value } from "./rating-value.js" */

/** @typedef {(ifVersion: string | undefined) => Promise<Failure | undefined>} Send */

// A wait that ends sooner than the first of these is not worth a flicker.
const SAVING_MS = 400;
const SLOW_MS = 4000;

export class AnswerRating {
  #store;
  #onSaved;
  #queue = Promise.resolve(false);
  /** @type {(Value | null)[]} The changes under way, oldest first. */
  #sending = [];
  /** @type {{version?: string} | undefined} What the user saw when they began to type. */
  #held;
  /** @type {{before?: Item, version?: string} | undefined} The user's last change. */
  #last;

  /** @type {"saving" | "slow" | undefined} */
  progress;
  /** @type {((words: Words) => (Node | string)[]) | undefined} Why the last change failed. */
  problem;
  /** @type {number | undefined} The limit on notes that a refusal named. */
  refusedAbove;

  /**
   * @param {RatingStore} store
   * @param {{sessionId: string, messageId: string}} ids
   * @param {() => void} announce Follows any change of state.
   * @param {(answer: AnswerRating) => void} onSaved
   */
  constructor(store, { sessionId, messageId }, announce, onSaved) {
    this.#store = store;
    this.#onSaved = onSaved;
    this.sessionId = sessionId;
    this.messageId = messageId;
    this.announce = announce;
  }

  get item() {
    return this.#store.items.get(this.messageId);
  }

  /** The rating as it will be once the changes under way are stored. */
  get shown() {
    return this.#sending.length ? this.#sending.at(-1) : this.item;
  }

  /** The rating whose reasons the user's last change took with it, while that can be undone. */
  get erased() {
    const before = this.#undoable?.before;
    return before?.rating !== this.item?.rating && !sameReasons(before, {}) ? before : undefined;
  }

  /** @param {Rating} rating */
  erasedFrom(rating) {
    return this.erased?.rating === rating ? reasonsOf(this.erased) : undefined;
  }

  /** @param {Value | null} value */
  isSending(value) {
    return this.#sending.some((sending) => sameValue(sending, value));
  }

  /** @returns {Promise<number>} */
  async maxNoteBytes() {
    return (await this.#store.call("daemon.info", {})).limits.maxNoteBytes;
  }

  /**
   * Runs a gesture once the stored rating is known: at once if it is, so that no key is missed.
   * @param {(unseen: Item | undefined) => void} gesture It gets the rating that was not yet shown.
   */
  whenKnown(gesture) {
    if (this.#store.loaded) return gesture(undefined);
    this.#waiting(this.#store.ready()).then(
      () => gesture(this.item),
      (error) => this.#fail(error, "failed"),
    );
  }

  /** Says that a click changed nothing, because the answer had a rating that was not shown. */
  refuseUnseen() {
    this.problem = (words) => [words.alreadyRated];
    this.announce();
  }

  /**
   * Pins the version that a save replaces, so that until `release` another change conflicts.
   * @param {{overtaken: boolean}} draft Whether one has already come since the draft was written.
   */
  hold({ overtaken }) {
    this.#held = { version: this.item?.version };
    this.problem = overtaken ? this.#conflict() : undefined;
    this.announce();
  }

  release() {
    this.#held = undefined;
    this.problem = undefined;
  }

  /**
   * Sets the thumb, and resolves to whether it is stored.
   * @param {Rating} rating
   */
  rate(rating) {
    return this.#enqueue({ rating }, (version) =>
      this.#store.rate(this.messageId, rating, version),
    );
  }

  /**
   * Sets the whole rating, or with null withdraws it, and resolves to whether that is stored.
   * @param {Value | null} value
   */
  change(value) {
    return this.#enqueue(value, (version) => this.#store.change(this.messageId, value, version));
  }

  /** Takes back the rating's latest change. Each call goes back one more. */
  undo() {
    return this.#enqueue(undefined, async (version) => {
      const last = this.#undoable;
      const before =
        last && (last.before ? { rating: last.before.rating, ...reasonsOf(last.before) } : null);
      const failure = await this.#store.undo(this.messageId, version, before);
      if (failure?.error?.code !== "target-not-found") return failure;
      return { error: { code: "nothing-to-undo" }, certain: true };
    });
  }

  get #undoable() {
    return this.#last?.version === this.item?.version ? this.#last : undefined;
  }

  /**
   * @param {Value | null | undefined} expected What to show meanwhile. An undo does not know.
   * @param {Send} send
   */
  #enqueue(expected, send) {
    const held = this.#held;
    this.problem = undefined;
    if (expected !== undefined) this.#sending.push(expected);
    this.announce();
    this.#queue = this.#queue.then(async () => {
      const saved = await this.#waiting(this.#submit(send, held));
      if (expected !== undefined) this.#sending.shift();
      else if (saved) this.#last = undefined;
      if (saved) this.#onSaved(this);
      this.announce();
      return saved;
    });
    return this.#queue;
  }

  /**
   * @param {Send} send
   * @param {{version?: string} | undefined} held
   */
  async #submit(send, held) {
    const before = this.item;
    const version = (held ?? before)?.version;
    const failure = await send(version);
    if (failure) {
      const conflict = failure.error?.code === "version-conflict";
      if (held && conflict) held.version = this.item?.version;
      this.refusedAbove ??= failure.error?.maxBytes;
      if (conflict) this.problem = this.#conflict();
      else if (failure.error?.code === "nothing-to-undo") this.problem = (w) => [w.nothingToUndo];
      else this.#fail(failure.error, failure.certain ? "failed" : "unsure");
      return false;
    }
    this.#last = { before, version: this.item?.version };
    if (this.#held && this.#held.version === version) this.#held.version = this.item?.version;
    return true;
  }

  #conflict() {
    const { item } = this;
    /** @param {Words} words */
    return (words) => {
      const now = [item ? words[item.rating] : words.unrated, summaryOf(item, words)];
      const more = this.#held ? `\n${words.now} ${now.filter(Boolean).join(" · ")}` : "";
      return [words.conflict + more];
    };
  }

  /**
   * @param {unknown} error
   * @param {"failed" | "unsure"} verdict
   */
  #fail(error, verdict) {
    this.problem = (words) => [words[verdict], " ", ...causeOf(error, words)];
    this.announce();
  }

  /**
   * Shows that the work is under way for as long as it is.
   * @template T
   * @param {Promise<T>} work
   */
  #waiting(work) {
    /** @param {typeof this.progress} progress */
    const show = (progress) => {
      this.progress = progress;
      this.announce();
    };
    const timers = [setTimeout(show, SAVING_MS, "saving"), setTimeout(show, SLOW_MS, "slow")];
    return work.finally(() => {
      timers.forEach(clearTimeout);
      show(undefined);
    });
  }
}

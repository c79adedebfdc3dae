// One opening of the dialog. Whatever differs from the stored rating is a draft from the first
// keystroke, and stays one until it is saved or discarded.

import { Stored } from "./stored.js";
import { RatingDialog } from "./rating-dialog.js";
import { RATING_WORDS } from "./rating-text.js";
import { reasonsOf, sameReasons } from "./rating-value.js";

/** @import { AnswerRating } from "./rating-answer.js" */
/** @import { Category, Rating } from "./protocol.js" */
/** @import { Words } from "./rating-text.js" */
/** @import { Reasons, Value } from "./rating-value.js" */

const CATEGORIES = /** @type {Category[]} */ (Object.keys(RATING_WORDS.en.categories));
// Until the daemon says. If it never does, its refusal of a long note tells the limit.
const USUAL_MAX_BYTES = 8192;

/**
 * Returns a thumb's draft. `over` is what was stored when the draft was written.
 * @param {{sessionId: string, messageId: string}} answer
 * @param {Rating} rating
 * @returns {Stored<Reasons & {over: Reasons}>}
 */
export function draftOf({ sessionId, messageId }, rating) {
  return new Stored(sessionId, messageId, rating);
}

export class RatingEditor {
  #answer;
  #rating;
  #draft;
  #dialog;
  #resumed;
  #maxBytes = USUAL_MAX_BYTES;

  /**
   * @param {AnswerRating} answer
   * @param {Rating} rating
   * @param {() => void} onClose
   */
  constructor(answer, rating, onClose) {
    this.#answer = answer;
    this.#rating = rating;
    this.#draft = draftOf(answer, rating);
    this.#dialog = new RatingDialog(rating, CATEGORIES, {
      onInput: () => this.#keep(),
      onSave: () => this.#send({ rating, ...this.#dialog.reasons }),
      onWithdraw: () => this.#send(null),
      onDiscard: () => this.#discard(),
      onClose: () => {
        this.#dialog.element.remove();
        answer.release();
        onClose();
      },
    });
    const draft = this.#draft.value;
    this.#resumed = Boolean(draft);
    this.#dialog.reasons = draft ?? this.#stored ?? answer.erasedFrom(rating) ?? {};
  }

  /**
   * @param {ShadowRoot} root
   * @param {PointerEvent} [press]
   */
  open(root, press) {
    const over = this.#draft.value?.over;
    this.#answer.hold({ overtaken: Boolean(over) && !sameReasons(over, this.#stored) });
    this.#dialog.open(root, press);
    this.#answer.maxNoteBytes().then(
      (bytes) => {
        this.#maxBytes = bytes;
        this.#answer.announce();
      },
      () => {},
    );
  }

  close() {
    this.#dialog.element.close();
  }

  /** @param {Words} words */
  show(words) {
    const answer = this.#answer;
    this.#dialog.show({
      words,
      maxBytes: answer.refusedAbove ?? this.#maxBytes,
      rated: Boolean(answer.item),
      resumed: this.#resumed,
      progress: answer.progress ? words[answer.progress] : "",
      problem: answer.problem?.(words) ?? [],
    });
  }

  get #stored() {
    const { shown } = this.#answer;
    return shown?.rating === this.#rating ? reasonsOf(shown) : undefined;
  }

  #keep() {
    const { reasons } = this.#dialog;
    const { item } = this.#answer;
    const over = reasonsOf(item?.rating === this.#rating ? item : undefined);
    this.#draft.value = sameReasons(reasons, over) ? undefined : { ...reasons, over };
    this.#answer.announce();
  }

  #discard() {
    this.#dialog.reasons = this.#stored ?? {};
    this.#resumed = false;
    this.#answer.hold({ overtaken: false });
    this.#keep();
  }

  /** @param {Value | null} value */
  async #send(value) {
    const answer = this.#answer;
    const sent = this.#dialog.reasons;
    if (answer.isSending(value) || !(await answer.change(value))) return;
    // The dialog may have been closed, or closed and opened again, while that was under way.
    const draft = this.#draft.value;
    if (value && draft)
      this.#draft.value = sameReasons(draft, sent) ? undefined : { ...draft, over: sent };
    if (!value || sameReasons(sent, this.#dialog.reasons)) this.close();
    else if (this.#dialog.element.open) {
      answer.problem = (words) => [words.typedSince];
      this.#keep();
    }
    answer.announce();
  }
}

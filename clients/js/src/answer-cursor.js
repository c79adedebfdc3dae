// The answer that keys act on: the one last moved to or clicked while it is in view, and otherwise
// the last one in view.

/** @import { Rating } from "./protocol.js" */
/** @import { AfterwordRating } from "./rating.js" */

export class AnswerCursor {
  #scroller;

  /** @param {HTMLElement} scroller It holds the answers. */
  constructor(scroller) {
    this.#scroller = scroller;
    scroller.addEventListener("focusin", ({ target }) => {
      const answer = /** @type {Element} */ (target).closest("article.assistant");
      if (answer) this.mark(answer);
    });
  }

  /**
   * Whether there was an answer to move to. The first move only shows where the cursor is.
   * @param {1 | -1} step
   */
  move(step) {
    const marked = this.#marked();
    const answers = this.#answers();
    const next = marked ? answers[answers.indexOf(marked) + step] : this.#nearest();
    if (next) this.goTo(next);
    return Boolean(next);
  }

  /** @param {HTMLElement} article */
  goTo(article) {
    this.mark(article);
    article.focus({ preventScroll: true });
    // An answer that is shown with only its prompt brings that into view too.
    const whole = article.closest(".exchange") ?? article;
    const fits = whole.clientHeight < this.#scroller.clientHeight * 0.8;
    whole.scrollIntoView({ block: fits ? "nearest" : "start" });
  }

  /** @param {Rating} rating */
  rate(rating) {
    this.#thumbs()?.rate(rating);
  }

  note() {
    this.#thumbs()?.editNote();
  }

  undo() {
    this.#thumbs()?.undo();
  }

  /** The thumbs are brought into view, so that no key changes what cannot be seen. */
  #thumbs() {
    const answer = this.#marked() ?? this.#nearest();
    answer?.focus({ preventScroll: true });
    const thumbs = answer?.querySelector("afterword-rating");
    thumbs?.scrollIntoView({ block: "nearest" });
    return /** @type {AfterwordRating | undefined} */ (thumbs);
  }

  /** @returns {HTMLElement[]} */
  #answers() {
    return Array.from(this.#scroller.querySelectorAll("article.answer, article.current"));
  }

  #marked() {
    const marked = this.#answers().find((answer) => answer.classList.contains("current"));
    return marked && this.#inView(marked) ? marked : undefined;
  }

  /** The last answer that starts above the bottom of the view. */
  #nearest() {
    const { bottom } = this.#scroller.getBoundingClientRect();
    const answers = this.#answers();
    return answers.findLast((answer) => answer.getBoundingClientRect().top < bottom) ?? answers[0];
  }

  /** @param {Element} article */
  #inView(article) {
    const view = this.#scroller.getBoundingClientRect();
    const { top, bottom } = article.getBoundingClientRect();
    return top < view.bottom && bottom > view.top;
  }

  /**
   * Puts the cursor there without scrolling.
   * @param {Element} article
   */
  mark(article) {
    this.#scroller.querySelector(".current")?.classList.remove("current");
    article.classList.add("current");
  }
}

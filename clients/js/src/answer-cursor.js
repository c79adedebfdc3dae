// The answer that keys act on. It is always marked and in view: when the user scrolls it out of
// view, the mark goes to the last answer in view.

/** @import { Rating } from "./protocol.js" */
/** @import { AfterwordRating } from "./rating.js" */

export class AnswerCursor {
  #scroller;
  /** @type {(() => unknown)[] | undefined} The keys typed while a move waits for more answers. */
  #typedAhead;

  /** @param {HTMLElement} scroller It holds the answers. */
  constructor(scroller) {
    this.#scroller = scroller;
    scroller.addEventListener("focusin", ({ target }) => {
      const answer = /** @type {Element} */ (target).closest("article.assistant");
      if (answer) this.mark(answer);
    });
    scroller.addEventListener("scroll", () => this.keepInView(), { passive: true });
  }

  /**
   * Goes to the next or the previous answer. Keys that are typed while more answers load wait for
   * the move, and are dropped if there is no answer to move to.
   * @param {1 | -1} step
   * @param {() => Promise<unknown> | undefined} loadMore Returns undefined if nothing is left.
   */
  async move(step, loadMore) {
    if (this.#typedAhead) return void this.#typedAhead.push(() => this.move(step, loadMore));
    const from = this.#current;
    if (!from) return this.keepInView();
    const neighbour = () => {
      const answers = this.#answers();
      return from.isConnected ? answers[answers.indexOf(from) + step] : undefined;
    };
    /** @type {(() => unknown)[]} */
    const typed = (this.#typedAhead = []);
    try {
      for (let loading; from.isConnected && !neighbour() && (loading = loadMore()); ) await loading;
    } finally {
      this.#typedAhead = undefined;
    }
    const next = neighbour();
    if (!next) return;
    this.goTo(next);
    for (const key of typed) key();
  }

  /** Marks the last answer in view, unless the marked one is in view. */
  keepInView() {
    const current = this.#current;
    const nearest = current && this.#inView(current) ? undefined : this.#nearest();
    if (nearest) this.mark(nearest);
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
    this.#act((thumbs) => thumbs.rate(rating));
  }

  note() {
    // The keys that follow are the letters of a note, and must not run as shortcuts.
    const waiting = this.#typedAhead;
    this.#act((thumbs) => thumbs.editNote());
    if (waiting) this.#typedAhead = [];
  }

  undo() {
    this.#act((thumbs) => thumbs.undo());
  }

  /**
   * Brings the marked answer's thumbs into view, and acts on them.
   * @param {(thumbs: AfterwordRating) => unknown} action
   */
  #act(action) {
    if (this.#typedAhead) return void this.#typedAhead.push(() => this.#act(action));
    const answer = this.#current;
    const thumbs = answer?.querySelector("afterword-rating");
    if (!answer || !thumbs) return;
    answer.focus({ preventScroll: true });
    thumbs.scrollIntoView({ block: "nearest" });
    action(/** @type {AfterwordRating} */ (thumbs));
  }

  /** @returns {HTMLElement[]} */
  #answers() {
    return Array.from(this.#scroller.querySelectorAll("article.answer, article.current"));
  }

  /** @returns {HTMLElement | null} */
  get #current() {
    return this.#scroller.querySelector("article.current");
  }

  /** Finds the last answer that starts above the bottom of the view. */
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
    this.#current?.classList.remove("current");
    article.classList.add("current");
  }
}

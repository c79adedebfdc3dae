// A session's transcript: one page at first, others as they are scrolled to, and from its end
// whatever comes next. `transcript.css` has its look.

import { AnswerCursor } from "./answer-cursor.js";
import { element, setText } from "./dom.js";
import { hasCode } from "./errors.js";
import { keepUntil } from "./live.js";
import { RatingStore } from "./rating-store.js";
import { CallLessons } from "./transcript-lessons.js";
import { RowReader, isStored, rowsBefore, rowsFrom } from "./transcript-rows.js";
import { RowViews } from "./transcript-views.js";

/** @import { Client } from "./client.js" */
/** @import { Host } from "./lessons.js" */
/** @import { Event, Rating, Summary } from "./protocol.js" */
/** @import { Row } from "./transcript-rows.js" */
/** @import { Render } from "./transcript-views.js" */

/**
 * @typedef {object} TranscriptOptions
 * @property {Client} client
 * @property {Render} render
 * @property {string} sessionId
 * @property {number} [at] The seq of the message to open at. Without it, the end.
 * @property {string} [callId] The tool call of that message to unfold.
 * @property {Host["open"]} [open] Shows a past call that a new lesson's check matches.
 * @property {Host["projects"]} [projects] Those that a new lesson can be for.
 * @property {AbortSignal} [signal] Stops following the session.
 */

/** @typedef {{seq: number, top?: number}} Place A message, and how far down the view it starts. */

const AT_END_PIXELS = 80;
const DIALOG_CHECK_MS = 200;

export class Transcript {
  #options;
  #views;
  /** @type {Summary | undefined} */
  #summary;
  #messages = element("div", { class: "messages" });
  #streaming = element("div", { class: "typed streaming" });
  #notice = element("div", { class: "notice" });
  #earlier = element("button", { hidden: true, onclick: () => this.#page(this.#earlier) });
  #later = element("button", { hidden: true, onclick: () => this.#page(this.#later) });
  #edges = new IntersectionObserver((seen) => {
    for (const { target, isIntersecting } of seen) if (isIntersecting) this.#page(target);
  });
  /** The seqs that are shown: from the first, and below the second. */
  #firstSeq = 0;
  #nextSeq = 0;
  /** @type {Row | undefined} */
  #lastRow;
  #reader = new RowReader();
  /** @type {CallLessons | undefined} */
  #lessons;
  #work = Promise.resolve();
  #following = new AbortController();

  /** It scrolls, so it needs a height. */
  element = element("section", { class: "transcript", tabindex: 0 });
  #cursor = new AnswerCursor(this.element);

  /** @param {TranscriptOptions} options */
  constructor(options) {
    this.#options = options;
    this.#views = new RowViews(options);
    const { words } = this.#views;
    this.element.ariaLabel = words.transcript;
    this.#earlier.textContent = words.earlier;
    this.#later.textContent = words.later;
    this.#messages.dataset.empty = words.empty;
    options.signal?.addEventListener("abort", () => this.#stop());
  }

  /**
   * Resolves once the first page is shown. The element must be in the document.
   * @param {Place} [place] Where an earlier showing was left. It overrides `at`.
   */
  start(place) {
    const { at } = this.#options;
    return this.#load(place ?? (at === undefined ? undefined : { seq: at }));
  }

  /**
   * The first message in view.
   * @returns {Place | undefined}
   */
  get place() {
    const articles = [...this.#messages.querySelectorAll("article")];
    const first = articles.find((article) => this.#topOf(article) + article.offsetHeight > 0);
    return first && { seq: Number(first.dataset.seq), top: this.#topOf(first) };
  }

  /**
   * Goes to the next or the previous answer.
   * @param {1 | -1} step
   */
  async move(step) {
    const edge = step < 0 ? this.#earlier : this.#later;
    await this.#cursor.move(step, () =>
      edge.hidden || this.#notice.hasChildNodes() ? undefined : this.#page(edge),
    );
  }

  /** @param {Rating} rating */
  rate(rating) {
    this.#cursor.rate(rating);
  }

  note() {
    this.#cursor.note();
  }

  undo() {
    this.#cursor.undo();
  }

  get #atEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    return this.#later.hidden && scrollHeight - scrollTop - clientHeight < AT_END_PIXELS;
  }

  /** @param {Element} shown */
  #topOf(shown) {
    return shown.getBoundingClientRect().top - this.element.getBoundingClientRect().top;
  }

  /** @param {Place | undefined} place */
  async #load(place) {
    const { client, sessionId, signal } = this.#options;
    this.#summary = await client.call("session.get", { sessionId });
    this.#views = new RowViews({ ...this.#options, cwd: this.#summary.header.cwd });
    const [page] = await Promise.all([
      rowsBefore(client, sessionId, place && place.seq + 1),
      RatingStore.preload(client, sessionId, signal),
    ]);
    const views = await this.#views.of(page.rows);
    if (signal?.aborted) return;
    this.#following = new AbortController();
    this.#messages.replaceChildren(...views);
    const parts = [this.#earlier, this.#messages, this.#streaming, this.#later, this.#notice];
    this.element.replaceChildren(element("div", { class: "column" }, ...parts));
    this.#firstSeq = page.rows[0]?.seq ?? 0;
    this.#lastRow = page.rows.at(-1);
    // From the last row on, so that an answer which is being streamed shows from its start.
    this.#nextSeq = (page.rows.at(-1)?.seq ?? -1) + 1;
    this.#earlier.hidden = !page.hasMore;
    this.#later.hidden = true;
    for (const part of [this.#notice, this.#streaming]) part.replaceChildren();
    const { open = () => {}, projects } = this.#options;
    const { repository, header } = this.#summary;
    const host = { client, open, projects };
    this.#lessons = new CallLessons(
      host,
      { id: sessionId, cwd: repository ?? header.cwd },
      this.#messages,
      (change) => this.#stayingAtEnd(change),
    );
    this.#lessons.follow(this.#following.signal);
    if (!place) {
      this.element.scrollTop = this.element.scrollHeight;
      this.#cursor.keepInView();
      await this.#follow();
    } else {
      const found = views.findLast((view) => view.matches("article"));
      await this.#loadLater();
      if (found) this.#scrollTo(found, place.top);
    }
    this.#cursor.keepInView();
    this.#watchEdges();
  }

  /**
   * @param {HTMLElement} found
   * @param {number | undefined} top Without it, the message is one that was asked for.
   */
  #scrollTo(found, top) {
    if (top !== undefined) {
      this.element.scrollTop += this.#topOf(found) - top;
      return;
    }
    found.classList.add("found");
    this.#cursor.goTo(found);
    const call = [...found.querySelectorAll("details")].find(
      ({ dataset }) => dataset.call && dataset.call === this.#options.callId,
    );
    call?.classList.add("found");
    call?.toggleAttribute("open", true);
    const reveal = () => (call ?? found).scrollIntoView({ block: "start" });
    // A call gets its content when it has opened, and only then is there room to scroll.
    call?.addEventListener("toggle", reveal, { once: true });
    reveal();
  }

  /**
   * Queues a change. Changes run in order, since each waits for its rendering.
   * @param {() => Promise<void>} change
   */
  #inTurn(change) {
    const { signal } = this.#following;
    this.#work = this.#work
      .then(() => (signal.aborted ? undefined : change()))
      .catch((error) => this.#fail(error));
    return this.#work;
  }

  /** @param {Element} edge */
  #page(edge) {
    this.#edges.disconnect();
    return this.#inTurn(async () => {
      if (!edge.hasAttribute("hidden")) {
        await (edge === this.#earlier ? this.#loadEarlier() : this.#loadLater());
      }
      this.#watchEdges();
    });
  }

  /** Observes both ends again, which also reports an end that never left the view. */
  #watchEdges() {
    for (const edge of [this.#earlier, this.#later]) this.#edges.observe(edge);
  }

  async #loadEarlier() {
    const { client, sessionId } = this.#options;
    const { rows, hasMore } = await rowsBefore(client, sessionId, this.#firstSeq);
    const views = await this.#views.of(rows);
    const fromEnd = this.element.scrollHeight - this.element.scrollTop;
    this.#messages.prepend(...views);
    this.#lessons?.draw();
    this.#firstSeq = rows[0]?.seq ?? 0;
    this.#earlier.hidden = !hasMore;
    this.element.scrollTop = this.element.scrollHeight - fromEnd;
  }

  async #loadLater() {
    const { client, sessionId } = this.#options;
    const { rows, hasMore } = await rowsFrom(client, sessionId, this.#nextSeq);
    this.#messages.append(...(await this.#views.of(rows)));
    this.#lessons?.draw();
    this.#lastRow = rows.at(-1) ?? this.#lastRow;
    this.#later.hidden = !hasMore;
    this.#nextSeq = (rows.at(-1)?.seq ?? this.#nextSeq - 1) + 1;
    if (!hasMore) await this.#follow();
  }

  async #follow() {
    const { client, sessionId } = this.#options;
    const { signal } = this.#following;
    // A subscription tells of no rewrite that came before it, or while the daemon was away.
    const check = async () => {
      const stored = !this.#lastRow || (await isStored(client, sessionId, this.#lastRow));
      if (!stored && !signal.aborted) this.#reload();
    };
    this.#reader = new RowReader();
    const subscribing = client.subscribe(
      { sessionId, fromSeq: this.#nextSeq, revisions: true },
      ({ revised, events }) =>
        this.#inTurn(async () => {
          if (revised) await this.#revise(revised);
          await this.#append(events);
        }),
      { onEnd: (code) => this.#ended(code), onResume: () => this.#inTurn(check) },
    );
    await keepUntil(signal, subscribing);
    if (!signal.aborted) await check();
  }

  /** @param {Event} event An answer that its agent has added to. */
  async #revise(event) {
    const [row] = new RowReader().read([event]);
    if (!row || row.seq < this.#firstSeq) return;
    const view = this.#messages.querySelector(`article.assistant[data-seq="${row.seq}"]`);
    // It had no content before, and so has no place among the rows yet.
    if (!(view instanceof HTMLElement)) return this.#reload();
    const atEnd = this.#atEnd;
    await this.#views.revise(view, row);
    if (this.#lastRow?.seq === row.seq) this.#lastRow = row;
    if (atEnd) this.element.scrollTop = this.element.scrollHeight;
    if (view.querySelector("[data-call]")) this.#lessons?.reload();
  }

  /** @param {Event[]} events */
  async #append(events) {
    const rows = this.#reader.read(events);
    const views = await this.#views.of(rows);
    this.#lastRow = rows.at(-1) ?? this.#lastRow;
    this.#stayingAtEnd(() => {
      setText(this.#streaming, this.#reader.streamed);
      this.#messages.append(...views);
    });
    if (!views.length) return;
    this.#cursor.keepInView();
    if (views.some((view) => view.querySelector("[data-call]"))) this.#lessons?.reload();
  }

  /**
   * Runs a change, and scrolls to the end if the reader was there.
   * @param {() => void} change
   */
  #stayingAtEnd(change) {
    const atEnd = this.#atEnd;
    change();
    if (atEnd) this.element.scrollTop = this.element.scrollHeight;
  }

  /** @param {string} code */
  #ended(code) {
    if (code === "log-replaced") this.#reload();
    else if (code === "session-deleted") this.#gone();
    else this.#fail(new Error(code));
  }

  /** Loads a rewritten transcript at the same place, once any open dialog has closed. */
  #reload() {
    this.#stop();
    this.#work = this.#work
      .then(async () => {
        while (this.element.querySelector("afterword-rating:state(editing)")) {
          await new Promise((resolve) => setTimeout(resolve, DIALOG_CHECK_MS));
        }
        await this.#load(this.#atEnd ? undefined : this.place);
      })
      .catch((error) => this.#fail(error));
  }

  /** Says that the session was detached or deleted. The daemon reports both alike. */
  #gone() {
    const { words } = this.#views;
    const attached = this.#summary?.readOnly && !this.#summary.kept;
    this.#stop();
    const text = attached ? words.detached : words.deleted;
    this.element.replaceChildren(element("p", { class: "notice", role: "status" }, text));
    // A host that does not relay `session.watch` keeps the notice.
    this.#awaitReturn().catch(() => {});
  }

  /** Shows the session again if it comes back, as when its folder is attached again. */
  async #awaitReturn() {
    const { client, sessionId, signal } = this.#options;
    if (signal?.aborted) return;
    const waiting = (this.#following = new AbortController());
    const check = () =>
      client.call("session.get", { sessionId }).then(
        () => waiting.signal.aborted || this.#reload(),
        () => {},
      );
    const watching = client.watch({}, (change) => change.sessionId === sessionId && check(), {
      onResume: check,
    });
    await keepUntil(waiting.signal, watching);
    await check();
  }

  /**
   * Shows a failure and stops following, so that the transcript has no silent gap.
   * @param {any} error
   */
  #fail(error) {
    if (hasCode(error, "session-not-found")) return this.#gone();
    const { words } = this.#views;
    this.#stop();
    this.#notice.replaceChildren(
      element("p", { role: "alert", title: error.message }, words.notLoaded),
      element("button", { onclick: () => this.#reload() }, words.retry),
    );
  }

  #stop() {
    this.#following.abort();
    this.#edges.disconnect();
  }
}

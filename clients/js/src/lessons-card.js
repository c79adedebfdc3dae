// One lesson: its text, check and results. A card is updated in place, so that a change made
// elsewhere keeps an open form, an open list and the focus.

import { button, element, redraw } from "./dom.js";
import { facts, number, when } from "./format.js";
import { matchChart } from "./lessons-chart.js";
import { checkOf, describeCheck, scopeBadge } from "./lessons-check.js";
import { CallList, entriesOf, quoteItem, quoteOf } from "./lessons-evidence.js";
import { LessonForm, draftOf, relatedLessons } from "./lessons-form.js";
import { lessonWords, problem } from "./lessons-text.js";

/** @import { Period } from "./lessons-chart.js" */
/** @import { Host } from "./lessons.js" */
/** @import { CheckResults, Lesson, OneLesson } from "./protocol.js" */

/**
 * What is unfolded under a card. A period is a bar of the chart.
 * @typedef {"before" | "since" | "stopped" | "retried"} Figure
 * @typedef {Figure | "ratings" | "similar" | "history" | Period} Detail
 */

const FIRST_CALLS = 8;

export class LessonCard {
  #host;
  #details;
  #lesson;
  #words = lessonWords();
  #summary = element("div");
  #status = element("div", { class: "status", role: "status" });
  #detail = element("div", { class: "detail" });
  #calls;
  /** @type {LessonForm | undefined} */
  #form;
  #busy = false;
  /** @type {boolean | undefined} Keeps it in its list after Retire or Restore, to offer Undo. */
  #listedAs;

  element = element(
    "article",
    { class: "lesson", tabindex: -1 },
    this.#summary,
    this.#status,
    this.#detail,
  );

  /**
   * @param {Host} host
   * @param {Lesson} lesson
   * @param {Record<string, Detail | undefined>} details What is unfolded, by lesson id.
   */
  constructor(host, lesson, details) {
    this.#host = host;
    this.#lesson = lesson;
    this.#details = details;
    this.#calls = new CallList(host, FIRST_CALLS);
    if (draftOf(lesson.id).value) this.#edit();
    else this.#draw();
  }

  get lesson() {
    return this.#lesson;
  }

  get retired() {
    return Boolean(this.#lesson.retiredAt);
  }

  /** Whether it belongs in the list of retired lessons. A draft stays in sight. */
  get listedAsRetired() {
    return !this.#form && (this.#listedAs ?? this.retired);
  }

  /** @param {Lesson} lesson */
  update(lesson) {
    if (lesson.version < this.#lesson.version) return;
    if (JSON.stringify(lesson) === JSON.stringify(this.#lesson)) return;
    if (lesson.version !== this.#lesson.version && !this.#busy) this.clearStatus();
    this.#lesson = lesson;
    if (this.#form) this.#form.compareWith(lesson);
    else this.#draw();
  }

  /** Removes the last message and its Undo. */
  clearStatus() {
    this.#listedAs = undefined;
    redraw(this.#status);
  }

  /** @param {OneLesson} saved */
  showSaved(saved) {
    this.update(saved.lesson);
    redraw(this.#status, ...relatedLessons(saved));
  }

  #draw() {
    const words = this.#words;
    const lesson = this.#lesson;
    const { text, cwd, results, retiredAt, before, since, similar = [] } = lesson;
    const buttons = retiredAt
      ? [button(words.restore, () => this.#setRetired(false))]
      : [
          button(words.edit, () => this.#edit().focus()),
          button(words.retire, () => this.#setRetired(true)),
        ];
    for (const each of buttons) each.dataset.focus = each.textContent ?? "";
    const checked = Boolean(checkOf(lesson).mode);
    this.element.classList.toggle("retired", Boolean(retiredAt));
    redraw(
      this.#summary,
      element(
        "header",
        {},
        element("h2", { class: "rule" }, text),
        element("div", { class: "buttons" }, ...buttons),
      ),
      element(
        "div",
        { class: "terms" },
        scopeBadge(cwd),
        !checked && element("span", {}, words.notChecked),
        ...describeCheck(lesson),
        element(
          "span",
          { class: "links" },
          before + since > 0 && this.#toggle("ratings", "link", words.complaints(before, since)),
          similar.length > 0 && this.#toggle("similar", "link", words.similar(similar.length)),
          this.#toggle("history", "link", words.history),
        ),
      ),
      results && this.#results(results),
    );
    this.#drawDetail();
  }

  /** @param {CheckResults} results */
  #results({ before, since, stopped, retried, days }) {
    const words = this.#words;
    /** @type {(name: Figure, count: number, note?: string) => HTMLElement} */
    const figure = (name, count, note) => {
      const made = this.#toggle(
        name,
        `figure ${name}`,
        element("b", {}, number(count)),
        " ",
        element("span", {}, words.figures[name]),
        element("small", {}, note),
      );
      made.title = words.figureHints[name];
      made.disabled = !count;
      return made;
    };
    /** @type {(name: Figure, matches: CheckResults["before"]) => HTMLElement} */
    const matched = (name, { calls = 0, sessions = 0, ofSessions = 0 }) =>
      figure(name, calls, words.inSessions(sessions, ofSessions));
    return element(
      "div",
      { class: "results-row" },
      element(
        "div",
        { class: "figures" },
        matched("before", before),
        matched("since", since),
        figure("stopped", stopped),
        figure("retried", retried),
      ),
      days.length > 0 && matchChart(days, this.#lesson.createdAt, (period) => this.#unfold(period)),
    );
  }

  /**
   * Creates a button that unfolds a detail, or folds it again.
   * @param {Exclude<Detail, Period>} detail
   * @param {string} kind
   * @param {...(Node | string)} content
   */
  #toggle(detail, kind, ...content) {
    const unfolded = this.#details[this.#lesson.id] === detail;
    const toggle = button("", () => this.#unfold(unfolded ? undefined : detail), kind);
    toggle.append(...content);
    toggle.dataset.focus = detail;
    toggle.ariaExpanded = String(unfolded);
    return toggle;
  }

  /** @param {Detail | undefined} detail */
  #unfold(detail) {
    this.#details[this.#lesson.id] = detail;
    this.#draw();
  }

  async #drawDetail() {
    const lesson = this.#lesson;
    const detail = this.#details[lesson.id];
    const content = detail && (await this.#contentOf(detail).catch(problem));
    const current = lesson === this.#lesson && detail === this.#details[lesson.id];
    if (current && !this.#form) redraw(this.#detail, content);
  }

  /** @param {Detail} detail */
  async #contentOf(detail) {
    const host = this.#host;
    const { id: lessonId, createdAt, ratings, results } = this.#lesson;
    if (detail === "history") return this.#history();
    if (detail === "similar") return this.#similar();
    if (detail === "ratings") {
      const entries = await entriesOf(host.client, ratings);
      return element("ul", {}, ...entries.map((entry) => quoteItem(host, quoteOf(entry))));
    }
    if (!results) return undefined;
    const filters = /** @type {const} */ ({
      before: { until: createdAt },
      since: { since: createdAt },
      stopped: { since: createdAt, outcome: "stopped" },
      retried: { since: createdAt, outcome: "retried" },
    });
    await this.#calls.show({
      lessonId,
      ...(typeof detail === "string" ? filters[detail] : detail),
    });
    return this.#calls.element;
  }

  #history() {
    const revisions = this.#lesson.history.map((revision) =>
      element(
        "li",
        { class: "revision" },
        facts(this.#words.actions[revision.action], when(revision.ts)),
        element("span", {}, revision.text),
        element("span", { class: "terms" }, scopeBadge(revision.cwd), ...describeCheck(revision)),
      ),
    );
    return element("ul", {}, ...revisions.reverse());
  }

  /** Lists the similar thumbs-downs. Adding the same lesson again links one to it. */
  #similar() {
    const { text, scope, cwd, retiredAt, similar = [] } = this.#lesson;
    const items = similar.map((entry) => {
      const { sessionId, messageId } = entry;
      const params = { text, scope, cwd, ratings: [{ sessionId, messageId: messageId ?? "" }] };
      const link = () => this.#change(() => this.#host.client.call("lesson.add", params));
      const action = messageId && !retiredAt ? button(this.#words.link, link) : undefined;
      return quoteItem(this.#host, quoteOf(entry), action);
    });
    return items.length ? element("ul", {}, ...items) : undefined;
  }

  #edit() {
    const { id: lessonId } = this.#lesson;
    this.clearStatus();
    this.#form = new LessonForm(this.#host, {
      name: lessonId,
      initial: this.#lesson,
      submit: this.#words.save,
      save: ({ changed, ifVersion }) => {
        const restore = Boolean(this.#lesson.retiredAt);
        return this.#host.client.call("lesson.edit", { lessonId, ...changed, restore, ifVersion });
      },
      onClose: (saved) => {
        this.#form = undefined;
        this.#draw();
        if (saved) this.showSaved(saved);
      },
    });
    this.#form.compareWith(this.#lesson);
    this.element.classList.remove("retired");
    redraw(this.#summary, this.#form.element);
    redraw(this.#detail);
    return this.#form;
  }

  /** @param {boolean} retired */
  async #setRetired(retired) {
    const { client } = this.#host;
    const params = { lessonId: this.#lesson.id, ifVersion: this.#lesson.version };
    this.#listedAs ??= this.retired;
    const changed = await this.#change(() =>
      retired
        ? client.call("lesson.retire", params)
        : client.call("lesson.edit", { ...params, restore: true }),
    );
    if (!changed || retired === this.#listedAs) return;
    const undo = button(this.#words.undo, () => this.#setRetired(!retired), "link");
    redraw(this.#status, this.#words.done[retired ? "retired" : "restored"], " ", undo);
  }

  /**
   * Runs one change at a time, and resolves to whether it was stored.
   * @param {() => Promise<OneLesson>} change
   */
  async #change(change) {
    if (this.#busy) return false;
    this.#busy = true;
    try {
      this.update((await change()).lesson);
      redraw(this.#status);
      return true;
    } catch (error) {
      redraw(this.#status, problem(error));
      return false;
    } finally {
      this.#busy = false;
    }
  }
}

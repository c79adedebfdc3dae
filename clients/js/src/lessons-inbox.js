// The inbox of suggestions. A row that was accepted or dismissed keeps its place and offers Undo,
// so nothing moves under the pointer. New rows go to the end for the same reason.

import { button, element, redraw } from "./dom.js";
import { hasCode } from "./errors.js";
import { quiet } from "./format.js";
import { checkOf, describeCheck, scopeBadge } from "./lessons-check.js";
import { CallList, quoteItem, quoteOf } from "./lessons-evidence.js";
import { LessonForm, draftOf, relatedLessons } from "./lessons-form.js";
import { lessonWords, problem } from "./lessons-text.js";
import { Stored } from "./stored.js";

/** @import { Params } from "./lessons-form.js" */
/** @import { Host } from "./lessons.js" */
/** @import { Lesson, OneLesson, Suggestion } from "./protocol.js" */

/** @typedef {Host & {lesson(id?: string): Lesson | undefined}} InboxHost */

const FIRST_CALLS = 5;

/** @type {Stored<Record<string, Suggestion>>} Those being edited. The daemon may drop one. */
const edited = new Stored("edited suggestions");

export class Inbox {
  #host;
  #words = lessonWords();
  /** @type {Map<string, SuggestionRow>} In the order of the list. */
  #rows = new Map();
  /** @type {SuggestionRow[]} Those that were accepted or dismissed, the latest last. */
  #decided = [];
  /** @type {SuggestionRow | undefined} The row that keys act on. */
  #current;
  #list = element("ul", { class: "inbox", hidden: true });
  #empty = element(
    "div",
    { class: "empty", hidden: true },
    element("h2", {}, this.#words.noSuggestions),
    quiet(this.#words.noSuggestionsHint),
  );
  #hints = this.#keyHints();

  element = element("div", {}, this.#hints, this.#list, this.#empty);

  /** @param {InboxHost} host */
  constructor(host) {
    this.#host = host;
  }

  /** @param {Suggestion[]} suggestions */
  update(suggestions) {
    const drafts = Object.values(edited.value ?? {}).filter(({ id }) => draftOf(id).value);
    const wanted = new Map([...drafts, ...suggestions].map((each) => [each.id, each]));
    for (const [id, row] of this.#rows) {
      if (wanted.has(id) || row.inUse) continue;
      row.element.remove();
      this.#rows.delete(id);
      // The key that the user is about to press must not reach another row.
      if (row === this.#current) this.#current = undefined;
    }
    const wasEmpty = !this.#rows.size;
    for (const [id, suggestion] of wanted) {
      if (this.#rows.has(id)) this.#rows.get(id)?.update(suggestion);
      else this.#add(suggestion);
    }
    if (wasEmpty) this.#mark([...this.#rows.values()][0]);
    this.#empty.hidden = wanted.size > 0;
    this.#hints.hidden = this.#list.hidden = !this.#rows.size;
  }

  /**
   * Runs the shortcut for a key, and returns whether there is one.
   * @param {KeyboardEvent} event
   */
  press({ key, repeat }) {
    const row = this.#current;
    /** @type {Record<string, () => unknown>} */
    const shortcuts = {
      j: () => this.#move(1),
      k: () => this.#move(-1),
      a: () => row?.decide("accepted"),
      x: () => row?.decide("dismissed"),
      e: () => row?.edit()?.focus(),
      z: () => this.#undo(),
    };
    if (!Object.hasOwn(shortcuts, key)) return false;
    if (!repeat || "jk".includes(key)) shortcuts[key]();
    if ("ax".includes(key) && !repeat && row?.decision) this.#move(1);
    return true;
  }

  /** @param {Suggestion} suggestion */
  #add(suggestion) {
    const row = new SuggestionRow(this.#host, suggestion, () => this.#decided.push(row));
    row.element.addEventListener("focusin", () => this.#mark(row));
    this.#rows.set(suggestion.id, row);
    this.#list.append(row.element);
  }

  #undo() {
    const row = this.#decided.findLast((each) => each.decision);
    row?.undo();
    row?.element.focus();
  }

  /** @param {1 | -1} step */
  #move(step) {
    const rows = [...this.#rows.values()];
    const next = this.#current ? rows[rows.indexOf(this.#current) + step] : rows[0];
    next?.element.focus({ preventScroll: true });
    next?.element.scrollIntoView({ block: "nearest" });
    if (next) this.#mark(next);
  }

  /** @param {SuggestionRow | undefined} row */
  #mark(row) {
    this.#current?.element.classList.remove("current");
    this.#current = row;
    row?.element.classList.add("current");
  }

  #keyHints() {
    const { move, accept, edit, dismiss, undo } = this.#words;
    const hints = Object.entries({ jk: move, a: accept, e: edit, x: dismiss, z: undo }).map(
      ([keys, label]) =>
        element("span", {}, ...[...keys].map((key) => element("kbd", {}, key)), label),
    );
    return element("p", { class: "key-hints", hidden: true }, ...hints);
  }
}

class SuggestionRow {
  #host;
  #suggestion;
  #onDecided;
  #words = lessonWords();
  #calls;
  /** @type {"quotes" | "calls" | undefined} */
  #unfolded;
  /** @type {LessonForm | undefined} */
  #form;
  /** @type {Node[]} The last failure, or the lessons that resemble the accepted one. */
  #notes = [];
  /** Requests run in order, so Undo may be pressed before the decision has been stored. */
  #requests = Promise.resolve();
  #pending = 0;

  /** @type {"accepted" | "dismissed" | undefined} */
  decision;
  element = element("li", { class: "suggestion", tabindex: -1 });

  /**
   * @param {InboxHost} host
   * @param {Suggestion} suggestion
   * @param {() => void} onDecided
   */
  constructor(host, suggestion, onDecided) {
    this.#host = host;
    this.#suggestion = suggestion;
    this.#onDecided = onDecided;
    this.#calls = new CallList(host, FIRST_CALLS);
    if (!(draftOf(suggestion.id).value && this.edit())) this.#draw();
  }

  /** Whether the row must stay, even if the daemon no longer lists the suggestion. */
  get inUse() {
    return Boolean(this.decision || this.#form || this.#pending);
  }

  /** @param {Suggestion} suggestion */
  update(suggestion) {
    if (this.decision || JSON.stringify(suggestion) === JSON.stringify(this.#suggestion)) return;
    this.#suggestion = suggestion;
    if (!this.#form) this.#draw();
  }

  /** @param {"accepted" | "dismissed"} decision */
  decide(decision) {
    if (this.decision || this.#form) return;
    // A note about one answer is not yet a rule.
    if (decision === "accepted" && this.#suggestion.needsWording) return this.edit()?.focus();
    this.element.scrollIntoView({ block: "nearest" });
    this.#onDecided();
    this.#send(decision, decision, false);
  }

  undo() {
    if (this.decision) this.#send(this.decision, undefined, true);
  }

  edit() {
    const suggestion = this.#suggestion;
    if (this.decision || this.#form || suggestion.change === "retire") return this.#form;
    edited.value = { ...edited.value, [suggestion.id]: suggestion };
    this.#form = new LessonForm(this.#host, {
      name: suggestion.id,
      // The box starts empty for a note, so that a second click cannot save the note as a rule.
      initial: suggestion.needsWording ? { ...suggestion, text: "" } : suggestion,
      submit: this.#words.accept,
      save: ({ all }) => this.#acceptEdited(all),
      onClose: (saved) => {
        const others = Object.entries(edited.value ?? {}).filter(([id]) => id !== suggestion.id);
        edited.value = Object.fromEntries(others);
        this.#form = undefined;
        this.#notes = relatedLessons(saved);
        if (saved) {
          this.decision = "accepted";
          this.#suggestion = { ...this.#suggestion, text: saved.lesson.text };
          this.#onDecided();
        }
        this.#draw();
      },
    });
    const note = suggestion.needsWording && element("p", {}, element("q", {}, suggestion.text));
    redraw(this.element, ...(note ? [note] : []), this.#form.element);
    return this.#form;
  }

  /**
   * Accepts the user's wording. If the suggestion has gone meanwhile, it is added as a lesson.
   * @param {Params} params
   */
  async #acceptEdited({ scope, cwd, ...fields }) {
    const { client } = this.#host;
    const { id: suggestionId, cwd: from, ratings } = this.#suggestion;
    const where = { cwd: from ?? cwd, scope: cwd === from ? undefined : scope };
    let accepted;
    try {
      accepted = await client.call("lesson.accept", { suggestionId, ...where, ...fields });
    } catch (error) {
      // A suggestion that was decided elsewhere is refused as invalid. So is a bad check, and adding
      // it then fails in the same way.
      if (!hasCode(error, "suggestion-not-found", "lesson-not-found", "invalid-params"))
        throw error;
      return client.call("lesson.add", { ...fields, scope, cwd, ratings });
    }
    // Accepting can widen or narrow the scope, but not move a lesson to another project.
    if (!cwd || !from || cwd === from) return accepted;
    return client.call("lesson.edit", { lessonId: accepted.lesson.id, scope, cwd });
  }

  /**
   * Shows the new state at once, and goes back if the daemon refuses.
   * @param {"accepted" | "dismissed"} about
   * @param {"accepted" | "dismissed" | undefined} next
   * @param {boolean} undo
   */
  #send(about, next, undo) {
    const previous = this.decision;
    const { id: suggestionId, cwd } = this.#suggestion;
    const method = about === "accepted" ? "lesson.accept" : "lesson.dismiss";
    this.decision = next;
    this.#notes = [];
    this.#pending++;
    this.#draw();
    this.#requests = this.#requests.then(async () => {
      try {
        const reply = await this.#host.client.call(method, { suggestionId, cwd, undo });
        this.#notes = undo ? [] : relatedLessons(/** @type {OneLesson} */ (reply));
      } catch (error) {
        this.decision = previous;
        this.#notes = [problem(error)];
      }
      this.#pending--;
      if (!this.#form) this.#draw();
    });
  }

  #draw() {
    const words = this.#words;
    const { decision } = this;
    const { text, change, needsWording } = this.#suggestion;
    const buttons = decision
      ? [
          element("span", { role: "status" }, words.done[decision]),
          button(words.undo, () => this.undo()),
        ]
      : [
          button(
            needsWording ? words.reword : words.accept,
            () => this.decide("accepted"),
            "accept",
          ),
          change !== "retire" && !needsWording && button(words.edit, () => this.edit()?.focus()),
          button(words.dismiss, () => this.decide("dismissed")),
        ];
    for (const each of buttons) if (each) each.dataset.focus = each.textContent ?? "";
    this.element.classList.toggle("decided", Boolean(decision));
    redraw(
      this.element,
      element(
        "header",
        {},
        element("h2", { class: "rule" }, text),
        element("div", { class: "buttons" }, ...buttons),
      ),
      ...this.#evidence(),
      ...this.#notes,
    );
  }

  #evidence() {
    const words = this.#words;
    const suggestion = this.#suggestion;
    const { source, change, cwd, count, sessions, matches, matchesSince } = suggestion;
    const quotes = suggestion.quotes.length ? suggestion.quotes : suggestion.entries.map(quoteOf);
    const sample = quotes.filter(({ text }) => text !== suggestion.text).slice(0, 1);
    const shown = this.#unfolded === "quotes" ? quotes : sample;
    const present = change === "edit" && this.#host.lesson(suggestion.lessonId)?.text;
    return [
      element(
        "div",
        { class: "terms" },
        change && element("span", { class: "badge remind" }, words.changes[change]),
        scopeBadge(cwd),
        ...describeCheck(suggestion),
        element(
          "span",
          { class: "links" },
          element("span", {}, words.sources[source]),
          sessions > 0 && this.#toggle("quotes", words.said(count, sessions)),
          matches !== undefined && this.#toggle("calls", words.pastMatches(matches, matchesSince)),
        ),
      ),
      present &&
        present !== suggestion.text &&
        element("p", { class: "related" }, words.replaces, " ", element("q", {}, present)),
      element("ul", { class: "quotes" }, ...shown.map((quote) => quoteItem(this.#host, quote))),
      this.#unfolded === "calls" && element("div", { class: "detail" }, this.#calls.element),
    ];
  }

  /**
   * @param {"quotes" | "calls"} detail
   * @param {string} label
   */
  #toggle(detail, label) {
    const unfolded = this.#unfolded === detail;
    const onClick = () => {
      const { cwd } = this.#suggestion;
      this.#unfolded = unfolded ? undefined : detail;
      if (this.#unfolded === "calls") this.#calls.show({ ...checkOf(this.#suggestion), cwd });
      this.#draw();
    };
    const toggle = button(label, onClick, "link");
    toggle.dataset.focus = detail;
    toggle.ariaExpanded = String(unfolded);
    return toggle;
  }
}

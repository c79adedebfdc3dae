// The lessons in use, the inbox of suggestions and the retired lessons, kept up to date.
// It needs only a client and a function that opens a conversation. `lessons.css` has its look.

import { button, element, redraw, setChildren } from "./dom.js";
import { number, quiet } from "./format.js";
import { LessonCard } from "./lessons-card.js";
import { draftOf, newLessonForm } from "./lessons-form.js";
import { Inbox } from "./lessons-inbox.js";
import { lessonWords, problem } from "./lessons-text.js";
import { coalesced, followLessons, keepUntil } from "./live.js";

/** @import { Client } from "./client.js" */
/** @import { Detail } from "./lessons-card.js" */
/** @import { Lesson } from "./protocol.js" */

/**
 * A place in a conversation. `Transcript` takes `seq` as `at`, and `callId` as it is.
 * @typedef {{sessionId: string, seq?: number, callId?: string}} CallPlace
 */

/**
 * @typedef {object} Host
 * @property {Client} client
 * @property {(place: CallPlace) => void} open Shows a call or a message in its conversation.
 * @property {() => [path: string, name: string][]} [projects] Those that a lesson can be for.
 */

/**
 * @typedef {"active" | "suggestions" | "retired"} Tab
 * @typedef {{tab?: Tab, details?: Record<string, Detail | undefined>}} LessonsState
 */

/**
 * @typedef {object} LessonsOptions
 * @property {string} [cwd] Shows only what applies in this project.
 * @property {LessonsState} [state] The view writes its tab and unfolded lists here. Pass the same
 *   object again to restore them.
 * @property {(tab: Tab) => void} [onTab]
 * @property {AbortSignal} [signal] Stops the updates and the keyboard shortcuts.
 */

const NEW_DRAFT = "new";
// The inbox is not paged. Further suggestions appear as these are decided.
const MAX_SUGGESTIONS = 200;
// A working agent changes its session many times a second.
const SESSION_CHANGES_MS = 3000;

export class Lessons {
  #options;
  #state;
  #words = lessonWords();
  /** @type {Map<string, LessonCard>} Newest first. */
  #cards = new Map();
  /** @type {number | undefined} How many there are, once they are loaded. */
  #suggestions;
  #inbox;
  #tabs = element("div", { class: "tabs", role: "group", "aria-label": this.#words.lists });
  #failures = { lessons: element("div"), suggestions: element("div") };
  #adding = element("div", { class: "lesson adding", hidden: true });
  #list = element("div");
  #empty = element("div", { class: "empty", hidden: true });
  #reloadLessons = coalesced(() => this.#tryLoading("lessons"));
  #reloadSuggestions = coalesced(() => this.#tryLoading("suggestions"));

  element = element("div", { class: "lessons", tabindex: -1 });

  /** @param {Host & LessonsOptions} options */
  constructor(options) {
    this.#options = options;
    this.#state = options.state ?? {};
    this.#inbox = new Inbox({ ...options, lesson: (id = "") => this.#cards.get(id)?.lesson });
  }

  /** Resolves once the lessons and suggestions are shown. Throws if the daemon cannot be reached. */
  async start() {
    const { client, signal } = this.#options;
    const reload = () => [this.#reloadLessons(), this.#reloadSuggestions()];
    await Promise.all([
      followLessons(client, ["lessons", "suggestions"], reload, signal),
      followLessons(client, ["matched", "stopped"], this.#reloadLessons, signal),
      // Thumbs-downs are counted beside lessons, and grouped into suggestions.
      keepUntil(signal, client.subscribeFeedback({}, reload)),
      // A replay also finds calls that no hook reported, as in a folder that is being attached.
      keepUntil(signal, client.watch({}, coalesced(reload, SESSION_CHANGES_MS))),
    ]);
    await this.#loadLessons();
    const add = button(this.#words.newLesson, () => this.#add(), "primary");
    this.element.append(
      element("div", { class: "toolbar" }, this.#tabs, add),
      ...Object.values(this.#failures),
      this.#adding,
      this.#list,
      this.#empty,
      this.#inbox.element,
    );
    if (draftOf(NEW_DRAFT).value) this.#openForm();
    addEventListener("keydown", (event) => this.#press(event), { signal });
    await this.#tryLoading("suggestions");
  }

  /** @param {Tab} tab */
  show(tab) {
    this.#state.tab = tab;
    for (const card of this.#cards.values()) card.clearStatus();
    this.#options.onTab?.(tab);
    this.#draw();
  }

  async #loadLessons() {
    const { client, cwd, signal } = this.#options;
    if (signal?.aborted) return;
    const { lessons } = await client.call("lesson.list", { cwd, includeRetired: true });
    this.#cards = new Map(lessons.reverse().map((lesson) => [lesson.id, this.#cardOf(lesson)]));
    this.#draw();
  }

  async #loadSuggestions() {
    const { client, cwd, signal } = this.#options;
    if (signal?.aborted) return;
    const { suggestions, total } = await client.call("lesson.suggest", {
      cwd,
      limit: MAX_SUGGESTIONS,
    });
    this.#suggestions = total ?? suggestions.length;
    this.#inbox.update(suggestions);
    this.#draw();
  }

  /**
   * Loads a list, and shows any failure with a button to try again.
   * @param {"lessons" | "suggestions"} list
   */
  async #tryLoading(list) {
    const retry = button(this.#words.retry, () => this.#tryLoading(list), "link");
    await (list === "lessons" ? this.#loadLessons() : this.#loadSuggestions()).then(
      () => redraw(this.#failures[list]),
      (error) => redraw(this.#failures[list], problem(error), retry),
    );
  }

  /** @param {Lesson} lesson */
  #cardOf(lesson) {
    const card = this.#cards.get(lesson.id);
    card?.update(lesson);
    return card ?? new LessonCard(this.#options, lesson, (this.#state.details ??= {}));
  }

  #draw() {
    const words = this.#words;
    const { tab = "active" } = this.#state;
    const cards = [...this.#cards.values()];
    const retired = cards.filter((card) => card.retired).length;
    const counts = { active: cards.length - retired, suggestions: this.#suggestions, retired };
    this.#drawTabs(counts, tab);
    const listed = cards.filter((card) => card.listedAsRetired === (tab === "retired"));
    setChildren(
      this.#list,
      listed.map((card) => card.element),
    );
    this.#list.hidden = tab === "suggestions";
    this.#inbox.element.hidden = tab !== "suggestions";
    this.#empty.hidden = tab === "suggestions" || listed.length > 0;
    if (tab === "retired") redraw(this.#empty, quiet(words.noRetired));
    else redraw(this.#empty, element("h2", {}, words.noLessons), quiet(words.noLessonsHint));
  }

  /**
   * Updates the tabs in place, so that a click that is under way still lands.
   * @param {Record<Tab, number | undefined>} counts
   * @param {Tab} shown
   */
  #drawTabs(counts, shown) {
    for (const [at, tab] of /** @type {Tab[]} */ (Object.keys(counts)).entries()) {
      const control =
        this.#tabs.children[at] ??
        this.#tabs.appendChild(button(this.#words.tabs[tab], () => this.show(tab)));
      control.ariaPressed = String(tab === shown);
      const count = control.lastElementChild ?? control.appendChild(element("small"));
      count.textContent = counts[tab] === undefined ? "" : ` ${number(counts[tab])}`;
    }
  }

  #add() {
    if (this.#adding.hidden) this.#openForm();
    this.#adding.querySelector("textarea")?.focus();
  }

  #openForm() {
    const form = newLessonForm(this.#options, {
      name: NEW_DRAFT,
      initial: { text: "", cwd: this.#options.cwd },
      onClose: (saved) => {
        redraw(this.#adding);
        this.#adding.hidden = true;
        if (!saved) return;
        const card = this.#cardOf(saved.lesson);
        if (!this.#cards.has(saved.lesson.id)) {
          this.#cards = new Map([[saved.lesson.id, card], ...this.#cards]);
        }
        this.show("active");
        card.showSaved(saved);
        card.element.focus();
      },
    });
    redraw(this.#adding, form.element);
    this.#adding.hidden = false;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const typing = /** @type {Element} */ (event.target).closest?.("form, input, select, dialog");
    const chord = event.ctrlKey || event.metaKey || event.altKey;
    if (typing || chord || this.#state.tab !== "suggestions") return;
    if (this.#inbox.press(event)) event.preventDefault();
  }
}

// The form for a lesson's text, project and check. It replays the check on history while the user
// types, and keeps what is typed as a draft until it is saved or cancelled.

import { button, element, redraw } from "./dom.js";
import { hasCode } from "./errors.js";
import { folderName } from "./format.js";
import { KINDS, checkFrom, checkOf, conditionsOf } from "./lessons-check.js";
import { describeCheck, scopeBadge } from "./lessons-check.js";
import { CallList } from "./lessons-evidence.js";
import { lessonWords, problem } from "./lessons-text.js";
import { coalesced } from "./live.js";
import { isSubmitKey } from "./modal-guard.js";
import { Stored } from "./stored.js";

/** @import { Check, Condition, Kind } from "./lessons-check.js" */
/** @import { Host } from "./lessons.js" */
/** @import { Lesson, OneLesson } from "./protocol.js" */

/**
 * @typedef {Check & {text: string, cwd?: string}} Fields
 * @typedef {Partial<Fields> & {scope?: Lesson["scope"]}} Params As `lesson.add` and `.edit` take.
 * @typedef {{typed: Fields, base: Fields, version?: number}} Draft `base` is what was edited.
 */

/**
 * @typedef {object} FormOptions
 * @property {string} name Names the draft.
 * @property {Fields & {version?: number}} initial
 * @property {string} submit The text of the button.
 * @property {(edit: {all: Params, changed: Params, ifVersion?: number}) => Promise<OneLesson>} save
 * @property {(saved?: OneLesson) => void} onClose
 */

const REPLAYED_CALLS = 5;

/**
 * Returns the stored draft of a form.
 * @param {string} name
 * @returns {Stored<Draft>}
 */
export function draftOf(name) {
  return new Stored("lesson draft", name);
}

export class LessonForm {
  #options;
  #draft;
  #base;
  #version;
  #saving = false;
  #words = lessonWords();
  #text = element("textarea", { rows: 2, placeholder: this.#words.textHint });
  #project = element("select");
  #conditions = element("div", { class: "conditions" });
  #paths = element("textarea", { rows: 1, class: "pattern", placeholder: this.#words.pathsHint });
  #modes = element("fieldset", { class: "modes" });
  #modeHint = element("span", { class: "quiet" });
  #outcome = element("div");
  #calls;
  #replayed = "";
  #replaySoon = coalesced(() => this.#replay());

  element = element("form", { class: "lesson-form" });

  /**
   * @param {Host} host
   * @param {FormOptions} options
   */
  constructor(host, options) {
    this.#options = options;
    this.#draft = draftOf(options.name);
    const { initial } = options;
    const draft = this.#draft.value ?? { typed: initial, base: initial, version: initial.version };
    this.#base = fieldsOf(draft.base);
    this.#version = draft.version;
    this.#calls = new CallList(host, REPLAYED_CALLS);
    this.#fill(draft.typed, host.projects?.() ?? []);
    this.#layOut();
    this.element.addEventListener("input", () => this.#changed());
    this.element.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#save(this.#version);
    });
    this.element.addEventListener("keydown", (event) => {
      if (isSubmitKey(event)) this.element.requestSubmit();
    });
    this.#changed();
  }

  focus() {
    this.#text.focus();
  }

  /**
   * Shows a conflict if the stored lesson is no longer the version that is being edited.
   * @param {Lesson} current
   */
  compareWith(current) {
    if (this.#saving || current.version === this.#version) return;
    const words = this.#words;
    const retired = current.retiredAt && element("span", { class: "badge" }, words.tabs.retired);
    const conflict = element(
      "div",
      { class: "conflict", role: "alert" },
      element("p", {}, words.conflict),
      element("p", { class: "rule" }, current.text),
      element(
        "p",
        { class: "terms" },
        retired || undefined,
        scopeBadge(current.cwd),
        ...describeCheck(current),
      ),
      button(words.overwrite, () => this.#save(current.version)),
    );
    if (conflict.textContent !== this.#outcome.textContent) redraw(this.#outcome, conflict);
  }

  /** @returns {Fields} */
  get #typed() {
    const conditions = [...this.#conditions.children].map((row) => ({
      kind: /** @type {Kind} */ (row.querySelector("select")?.value),
      pattern: row.querySelector("input")?.value ?? "",
    }));
    const paths = this.#paths.value.split("\n").flatMap((line) => line.trim() || []);
    const mode = /** @type {Check["mode"]} */ (new FormData(this.element).get("mode"));
    const check = checkFrom(conditions, paths, mode);
    return { text: this.#text.value, cwd: this.#project.value || undefined, ...check };
  }

  /**
   * @param {Fields} fields
   * @param {[path: string, name: string][]} projects
   */
  #fill(fields, projects) {
    const words = this.#words;
    const names = new Map([["", words.everywhere], ...projects]);
    for (const cwd of [this.#base.cwd, fields.cwd]) {
      if (cwd && !names.has(cwd)) names.set(cwd, folderName(cwd));
    }
    this.#project.append(...[...names].map(([path, name]) => new Option(name, path)));
    this.#project.value = fields.cwd ?? "";
    this.#text.value = fields.text;
    this.#paths.value = fields.path?.join("\n") ?? "";
    this.#conditions.append(...conditionsOf(fields).map((each) => this.#conditionRow(each)));
    const modes = Object.entries(words.modes).map(([value, label]) => {
      const checked = value === (fields.mode ?? "remind");
      const radio = element("input", { type: "radio", name: "mode", value, checked });
      return element("label", {}, radio, label);
    });
    this.#modes.append(element("legend", {}, words.mode), ...modes, this.#modeHint);
  }

  #layOut() {
    const words = this.#words;
    /** @type {(label: string, control: HTMLElement) => HTMLElement} */
    const field = (label, control) => {
      control.ariaLabel = label;
      return element("label", { class: "field" }, element("span", {}, label), control);
    };
    const addCondition = () => {
      const row = this.#conditionRow({ kind: "command", pattern: "" });
      this.#conditions.appendChild(row).querySelector("input")?.focus();
    };
    const cancel = () => {
      this.#draft.value = undefined;
      this.#options.onClose();
    };
    Object.assign(this.#calls.element, { role: "group", ariaLabel: words.replay });
    this.element.append(
      field(words.text, this.#text),
      element(
        "div",
        { class: "where" },
        field(words.scope, this.#project),
        field(words.paths, this.#paths),
      ),
      element(
        "fieldset",
        {},
        element("legend", {}, words.check, " ", element("small", {}, words.checkHint)),
        this.#conditions,
        button(`+ ${words.addCondition}`, addCondition, "link"),
      ),
      this.#modes,
      this.#outcome,
      // The buttons come before the replay, whose height changes as the user types.
      element(
        "div",
        { class: "buttons" },
        button(this.#options.submit, () => this.element.requestSubmit(), "primary"),
        button(words.cancel, cancel),
      ),
      this.#calls.element,
    );
  }

  /** @param {Condition} condition */
  #conditionRow({ kind, pattern }) {
    const words = this.#words;
    const options = KINDS.map((each) => new Option(words.conditions[each], each));
    const select = element("select", { "aria-label": words.condition }, ...options);
    const input = element("input", {
      class: "pattern",
      value: pattern,
      spellcheck: "false",
      autocapitalize: "off",
      "aria-label": words.pattern,
    });
    const showKind = () => {
      input.placeholder = words.examples[/** @type {Kind} */ (select.value)];
      input.disabled = select.value === "edits";
    };
    const remove = button("×", () => {
      row.remove();
      /** @type {HTMLElement} */ (this.#conditions.nextElementSibling).focus();
      this.#changed();
    });
    remove.ariaLabel = words.removeCondition;
    select.value = kind;
    select.addEventListener("input", showKind);
    showKind();
    const row = element("div", { class: "condition" }, select, input, remove);
    return row;
  }

  #changed() {
    const typed = this.#typed;
    const edited = Object.keys(difference(this.#base, typed)).length > 0;
    this.#draft.value = edited ? { typed, base: this.#base, version: this.#version } : undefined;
    this.#modes.hidden = this.#calls.element.hidden = !typed.mode;
    this.#modeHint.textContent = typed.mode ? this.#words.modeHints[typed.mode] : "";
    this.#replaySoon();
  }

  async #replay() {
    const typed = this.#typed;
    const params = { ...checkOf(typed), mode: undefined, cwd: typed.cwd };
    if (!typed.mode || JSON.stringify(params) === this.#replayed) return;
    this.#replayed = JSON.stringify(params);
    await this.#calls.show(params);
  }

  /** @param {number | undefined} ifVersion */
  async #save(ifVersion) {
    const typed = this.#typed;
    if (this.#saving) return;
    if (!typed.text.trim()) {
      redraw(this.#outcome, element("p", { class: "problem", role: "alert" }, this.#words.blank));
      return this.focus();
    }
    const [all, changed] = [typed, difference(this.#base, typed)].map(withScope);
    this.#setSaving(true);
    try {
      const saved = await this.#options.save({ all, changed, ifVersion });
      this.#draft.value = undefined;
      this.#options.onClose(saved);
    } catch (error) {
      this.#setSaving(false);
      if (hasCode(error, "lesson-conflict")) this.compareWith(error.data.current);
      else redraw(this.#outcome, problem(error));
    }
  }

  /**
   * Locks the text boxes during a save, because the form then closes and would lose further typing.
   * @param {boolean} saving
   */
  #setSaving(saving) {
    this.#saving = saving;
    this.element.ariaBusy = String(saving);
    for (const box of this.element.querySelectorAll("input, textarea")) {
      box.toggleAttribute("readonly", saving);
    }
  }
}

/**
 * Creates a form that adds a lesson.
 * @param {Host} host
 * @param {Pick<FormOptions, "name" | "initial" | "onClose">} options
 */
export function newLessonForm(host, options) {
  return new LessonForm(host, {
    ...options,
    submit: lessonWords().add,
    save: ({ all }) => host.client.call("lesson.add", all),
  });
}

/**
 * Describes the lessons that a saved one seems to repeat or contradict.
 * @param {OneLesson | undefined} saved
 */
export function relatedLessons(saved) {
  return (saved?.related ?? []).map(({ relation, text }) =>
    element(
      "p",
      { class: "related" },
      lessonWords().related[relation],
      " ",
      element("q", {}, text),
    ),
  );
}

/**
 * @param {Fields} holder
 * @returns {Fields}
 */
function fieldsOf(holder) {
  return { text: holder.text, cwd: holder.cwd, ...checkOf(holder) };
}

/**
 * Returns the fields of `after` that differ from `before`.
 * @param {Record<string, unknown>} before
 * @param {Fields} after
 * @returns {Partial<Fields>}
 */
function difference(before, after) {
  const differing = Object.entries(after).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]),
  );
  return Object.fromEntries(differing);
}

/**
 * @param {Partial<Fields>} fields
 * @returns {Params}
 */
function withScope(fields) {
  return "cwd" in fields ? { ...fields, scope: fields.cwd ? "project" : "global" } : fields;
}

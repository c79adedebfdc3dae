// Lessons, and the suggestions that a person may turn into lessons.

import { catalog } from "../catalog.js";
import { daemon, entriesOf } from "../daemon.js";
import { choice, projects } from "../filters.js";
import { button, facts, problem, projectName, quiet, showColumn, when } from "../format.js";
import { element } from "../lib/dom.js";
import { Stored } from "../lib/stored.js";
import { textForm } from "../text-form.js";
import { words } from "../text/words.js";
import { entryCard } from "./cards.js";

/** @import { AddLessonParams, Lesson, Suggestion } from "../lib/protocol.js" */

/** @typedef {() => Promise<void>} Refresh */
/** @typedef {{text: Stored<string>, cwd: Stored<string>}} Drafts */

const said = words.lessons;

/** @type {import("../address.js").View} */
export async function showLessons(view, { shown }) {
  const lists = element("div", { class: "lessons" });
  showColumn(view, said.title, quiet(said.hint), lists);

  /** Whatever is being typed is a draft, so drawing it all again loses nothing. */
  async function refresh() {
    const content = await draw(refresh).catch((error) => [problem(error)]);
    const hadFocus = lists.contains(document.activeElement);
    lists.replaceChildren(...content);
    if (hadFocus) view.focus({ preventScroll: true });
  }

  await catalog.listed;
  if (!shown.aborted) await refresh();
}

/** @param {Refresh} refresh */
async function draw(refresh) {
  const [{ lessons }, { suggestions }] = await Promise.all([
    daemon.call("lesson.list", { includeRetired: true }),
    daemon.call("lesson.suggest", {}),
  ]);
  /** @type {(title: string, items: Node[]) => Node[]} */
  const section = (title, items) =>
    items.length ? [element("section", {}, element("h2", {}, title), ...items)] : [];
  /** @param {boolean} retired */
  const cards = (retired) =>
    lessons
      .filter((each) => Boolean(each.retiredAt) === retired)
      .map((each) => lessonCard(each, refresh));
  const active = cards(false);
  const { form } = lessonForm(
    { label: said.fresh, submit: said.add, drafts: draftsOf("lesson") },
    (lesson) => daemon.call("lesson.add", lesson),
    refresh,
  );
  return [
    ...section(
      said.suggestions,
      suggestions.map((each) => suggestionCard(each, refresh)),
    ),
    ...section(said.active, [
      ...(active.length ? active : [quiet(said.empty)]),
      element("div", { class: "lesson" }, form),
    ]),
    ...section(said.retired, cards(true)),
  ];
}

/**
 * What has been typed and chosen for a lesson, and not yet saved.
 * @param {...string} names
 * @returns {Drafts}
 */
function draftsOf(...names) {
  return { text: new Stored(...names), cwd: new Stored("project of", ...names) };
}

/**
 * @param {{label: string, submit: string, drafts: Drafts, initial?: string,
 *   beside?: Node[], cwd?: string}} options
 * @param {(lesson: Pick<AddLessonParams, "text" | "scope" | "cwd">) => Promise<unknown>} store
 * @param {Refresh} refresh
 */
function lessonForm({ cwd, drafts, beside = [], ...options }, store, refresh) {
  const chosen = drafts.cwd.value ?? cwd;
  const where = choice("cwd", said.scope, [["", words.any.project], ...projects()], chosen);
  where.addEventListener("change", () => (drafts.cwd.value = where.value));
  /** @param {string} text */
  async function save(text) {
    await store({ text, scope: where.value ? "project" : "global", cwd: where.value || undefined });
    drafts.cwd.value = undefined;
    return { saved: true };
  }
  const made = textForm({ ...options, draft: drafts.text, save, beside: [...beside, where] });
  made.form.addEventListener("saved", refresh);
  return made;
}

/**
 * @param {Suggestion} suggestion
 * @param {Refresh} refresh
 */
function suggestionCard({ text, cwd, count, observations, ratings, entries }, refresh) {
  const drafts = draftsOf("suggestion", cwd ?? "", text);
  const { form } = lessonForm(
    { label: said.text, submit: said.approve, drafts, initial: text, cwd },
    (lesson) => daemon.call("lesson.add", { ...lesson, ratings }),
    refresh,
  );
  const summary = facts(said.complaints(count), observations > 0 && said.fromModel(observations));
  const behind = element(
    "details",
    {},
    element("summary", {}, summary),
    ...entries.map((each) => entryCard(each)),
  );
  return element("div", { class: "lesson suggested" }, form, behind);
}

/**
 * @param {Lesson} lesson
 * @param {Refresh} refresh
 */
function lessonCard(lesson, refresh) {
  const { id: lessonId, text, cwd, before, since, retiredAt } = lesson;
  const drafts = draftsOf("lesson", lessonId);
  const body = element("div");
  /** @type {(label: string, change: () => Promise<unknown>) => HTMLElement} */
  const action = (label, change) =>
    button(label, () => change().then(refresh, (error) => body.append(problem(error))));

  function read() {
    const where = element(
      "span",
      { class: "tag", title: cwd },
      cwd ? projectName(cwd) : words.any.project,
    );
    const actions = retiredAt
      ? [action(said.restore, () => daemon.call("lesson.edit", { lessonId, restore: true }))]
      : [
          button(said.edit, () => edit().focus()),
          action(said.retire, () => daemon.call("lesson.retire", { lessonId })),
        ];
    body.replaceChildren(
      element("p", { class: "note" }, text),
      element(
        "div",
        { class: "spread" },
        facts(where, before + since > 0 && said.effect(before, since)),
        element("div", { class: "actions" }, ...actions),
      ),
    );
  }

  function edit() {
    const cancel = button(words.cancel, () => {
      drafts.text.value = drafts.cwd.value = undefined;
      read();
      body.querySelector("button")?.focus();
    });
    const { form, box } = lessonForm(
      { label: said.text, submit: words.save, drafts, initial: text, cwd, beside: [cancel] },
      (changes) => daemon.call("lesson.edit", { lessonId, ...changes }),
      refresh,
    );
    body.replaceChildren(form);
    return box;
  }

  if ((drafts.text.value ?? drafts.cwd.value) === undefined || retiredAt) read();
  else edit();
  return element(
    "div",
    { class: retiredAt ? "lesson retired" : "lesson" },
    body,
    background(lesson),
  );
}

/**
 * Its ratings are looked up when they are asked for.
 * @param {Lesson} lesson
 */
function background({ history, ratings }) {
  const revisions = history.map(({ action, ts, text }) =>
    element("p", { class: "revision" }, facts(said.actions[action], when(ts)), text),
  );
  const details = element("details", {}, element("summary", {}, said.behind), ...revisions);
  const fill = () =>
    entriesOf(ratings).then(
      (entries) => details.append(...entries.map((entry) => entryCard(entry))),
      (error) => details.append(problem(error)),
    );
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

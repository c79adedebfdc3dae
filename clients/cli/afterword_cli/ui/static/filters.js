// The choices that narrow the list, a search, the stats and the queue.

import { setQuery } from "./address.js";
import { catalog } from "./catalog.js";
import { DAY_MS, agentName, projectName, projectOf } from "./format.js";
import { element } from "./lib/dom.js";
import { ratingWords, words } from "./text/words.js";

/** @import { Summary } from "./lib/protocol.js" */

/** @typedef {[value: string, label: string][]} Options */
/** @typedef {Record<string, string>} Chosen By the names of the facets, as in the address. */

/** @satisfies {Record<string, {name: string, options(): Options}>} */
const FACETS = {
  project: { name: "cwd", options: projects },
  agent: { name: "agent", options: () => known((s) => s.agent).map((a) => [a, agentName(a)]) },
  model: { name: "model", options: models },
  category: { name: "category", options: () => Object.entries(ratingWords.categories) },
  period: { name: "days", options: () => Object.entries(words.periods) },
  kind: { name: "kind", options: () => Object.entries(words.search.kinds) },
  rating: { name: "rating", options: () => Object.entries(words.ratings) },
};

/**
 * @param {string} name
 * @param {string} label
 * @param {Options} options
 * @param {string | null} [chosen]
 */
export function choice(name, label, options, chosen) {
  const select = element("select", { name, "aria-label": label });
  setOptions(select, options, chosen ?? options[0][0]);
  return select;
}

/**
 * Creates a filter whose options follow the sessions.
 * @param {keyof typeof FACETS} kind
 * @param {URLSearchParams} query
 * @param {AbortSignal} [shown]
 */
export function facet(kind, query, shown) {
  const { name, options } = FACETS[kind];
  /** @returns {Options} */
  const all = () => [["", words.any[kind]], ...options()];
  const select = choice(name, words.facets[kind], all(), query.get(name));
  select.classList.add("facet");
  catalog.addEventListener("change", () => setOptions(select, all(), select.value), {
    signal: shown,
  });
  return select;
}

/**
 * Creates a form that keeps its state in the view's address.
 * @param {Node[]} fields
 * @param {() => void} onChange
 */
export function filterForm(fields, onChange) {
  const form = element("form", { class: "filters" }, ...fields);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    setQuery(chosenIn(form));
    onChange();
  });
  return form;
}

/**
 * @param {HTMLFormElement} form
 * @returns {Chosen}
 */
export function chosenIn(form) {
  const values = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  return Object.fromEntries(values.filter(([, value]) => value.trim()));
}

/**
 * Converts filters to the daemon's params. A period counts back from now, as `--since 7d` does.
 * @param {Chosen} chosen
 * @returns {any}
 */
export function paramsOf({ days, ...rest }) {
  return days ? { ...rest, since: Date.now() - parseInt(days) * DAY_MS } : rest;
}

/**
 * Returns a test for sessions. A project includes its subfolders and its other checkouts.
 * @param {Chosen} chosen
 * @returns {(summary: Summary) => boolean}
 */
export function matcher(chosen) {
  const { cwd, agent, since = 0 } = paramsOf(chosen);
  /** @param {string} path */
  const folder = (path) => path.normalize().replaceAll("\\", "/").replace(/\/?$/, "/");
  const project = cwd && folder(cwd);
  return (summary) =>
    summary.updatedAt >= since &&
    (!agent || summary.agent === agent) &&
    (!project ||
      [summary.repository, summary.header.cwd].some(
        (path) => path && folder(path).startsWith(project),
      ));
}

/**
 * Lists each project's path and name. A name has as many folders as make it unique.
 * @returns {Options}
 */
export function projects() {
  /** @type {Options} */
  const named = [];
  let paths = known(projectOf);
  for (let folders = 1; paths.length && folders < 4; folders++) {
    const names = paths.map((path) => projectName(path, folders));
    const counts = new Map();
    for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
    for (const [at, name] of names.entries())
      if (counts.get(name) === 1) named.push([paths[at], name]);
    paths = paths.filter((_, at) => counts.get(names[at]) > 1);
  }
  for (const path of paths) named.push([path, path]);
  return named.sort(([, one], [, other]) => one.localeCompare(other));
}

/** @returns {Options} */
function models() {
  const all = new Set([...known(({ model }) => model), ...catalog.ratedModels]);
  return [...all].sort().map((model) => [model, model]);
}

/** @param {(summary: Summary) => string | undefined} field */
function known(field) {
  return [...new Set(catalog.sessions.map(field))].flatMap((value) => value || []).sort();
}

/** @type {WeakMap<HTMLSelectElement, string>} */
const offered = new WeakMap();

/**
 * Sets a menu's options, keeping the chosen one. An unchanged menu is left alone: it may be open.
 * @param {HTMLSelectElement} select
 * @param {Options} options
 * @param {string} chosen
 */
export function setOptions(select, options, chosen) {
  const all = options.some(([value]) => value === chosen)
    ? options
    : [...options, [chosen, chosen]];
  if (offered.get(select) === JSON.stringify(all)) return;
  offered.set(select, JSON.stringify(all));
  select.replaceChildren(...all.map(([value, label]) => new Option(label, value)));
  select.value = chosen;
}

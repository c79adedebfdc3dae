// The live list of sessions, with its filters. They are remembered.

import { currentAddress, sessionLink } from "../address.js";
import { catalog } from "../catalog.js";
import { choice, chosenIn, facet, matcher } from "../filters.js";
import {
  facts,
  number,
  otherAgent,
  projectName,
  projectOf,
  quiet,
  verdict,
  when,
} from "../format.js";
import { giveKeys } from "../keys.js";
import { element } from "../lib/dom.js";
import { Stored } from "../lib/stored.js";
import { words } from "../text/words.js";
import { LongList } from "./long-list.js";
import { parentOf, rowsOf, sessionKey } from "./rows.js";

/** @import { Summary } from "../lib/protocol.js" */
/** @import { Row } from "./rows.js" */

/** @type {Stored<import("../filters.js").Chosen>} */
const filters = new Stored("list");
/** @type {Set<string>} */
const toggled = new Set();
/** @type {WeakMap<HTMLElement, string>} What each item shows. */
const drawn = new WeakMap();
/** @type {LongList<Row>} */
const list = new LongList(draw);
const form = element("form", { class: "filters" });
const notes = element("div", { class: "notes" });
/** @type {string | undefined} The open session, until the list has been scrolled to it. */
let toReveal;

export function sessionList() {
  const query = new URLSearchParams(filters.value);
  const { day, project, agent } = words.by;
  form.append(
    facet("project", query),
    facet("agent", query),
    facet("period", query),
    choice("by", words.groupBy, Object.entries({ day, project, agent }), query.get("by")),
  );
  form.addEventListener("input", () => {
    filters.value = chosenIn(form);
    list.element.scrollTop = 0;
    refresh();
  });
  list.element.classList.add("sessions");
  list.element.addEventListener("keydown", foldWithArrows);
  catalog.addEventListener("change", refresh);
  addEventListener("hashchange", followAddress);
  giveKeys({ moveSession });
  followAddress();
  const attributes = { id: "sidebar", "aria-label": words.list.title };
  return element("aside", attributes, form, list.element, notes);
}

function openSession() {
  const { name, query } = currentAddress();
  return (name === "session" && query.get("id")) || undefined;
}

function followAddress() {
  toReveal = openSession();
  refresh();
}

function refresh() {
  const { by, ...chosen } = chosenIn(form);
  const revealed = catalog.get(toReveal);
  // Links between sessions can form a ring.
  const above = new Set();
  for (let id = parentOf(revealed); id && !above.has(id); id = parentOf(catalog.get(id))) {
    above.add(id);
    toggled.add(sessionKey(id));
  }
  list.rows = rowsOf(catalog.sessions.filter(matcher(chosen)), by, toggled);
  if (revealed) {
    list.reveal(sessionKey(revealed.header.id));
    toReveal = undefined;
  }
  showNotes();
}

function showNotes() {
  const { sessions, indexing, problems } = catalog;
  const noMatch = sessions.length > 0 && !list.rows.length;
  if (!differs(notes, [noMatch, indexing, problems])) return;
  const each = problems.map(({ path, message }) => element("p", {}, `${path}: ${message}`));
  const summary = element("summary", {}, words.list.unreadable(problems.length));
  notes.replaceChildren(
    noMatch ? quiet(words.list.noMatch) : "",
    indexing ? quiet(words.indexing) : "",
    problems.length ? element("details", {}, summary, ...each) : "",
  );
}

/** @param {string} key */
function toggle(key) {
  if (!toggled.delete(key)) toggled.add(key);
  refresh();
}

/** @param {KeyboardEvent} event */
function foldWithArrows({ key, target }) {
  const item = /** @type {Element} */ (target).closest("li");
  const row = list.rows.find((each) => each.key === item?.dataset.key);
  if (row?.count && key === (row.open ? "ArrowLeft" : "ArrowRight")) toggle(row.key);
}

/** @param {1 | -1} step */
function moveSession(step) {
  const ids = list.rows.flatMap(({ summary }) => summary?.header.id ?? []);
  const at = ids.indexOf(openSession() ?? "");
  const next = ids[at < 0 ? 0 : at + step];
  if (next) location.hash = sessionLink(next);
}

/**
 * Records what `target` is about to show, and returns whether that has changed.
 * @param {HTMLElement} target
 * @param {unknown} content
 */
function differs(target, content) {
  const before = drawn.get(target);
  drawn.set(target, JSON.stringify(content));
  return before !== drawn.get(target);
}

/**
 * @param {Row} row
 * @param {HTMLElement} item
 */
function draw(row, item) {
  const { key, label, summary, count, open, depth } = row;
  const current = summary !== undefined && summary.header.id === openSession();
  const rated = summary && catalog.ratings.get(summary.header.id);
  if (!differs(item, [row, current, rated])) return;
  if (!item.firstChild) {
    if (summary) item.append(element("a", { href: sessionLink(summary.header.id) }));
    const kind = summary ? "fold" : "fold group";
    item.append(element("button", { class: kind, tabindex: -1, onclick: () => toggle(key) }));
  }
  const fold = /** @type {HTMLElement} */ (item.lastChild);
  fold.hidden = !count;
  fold.ariaExpanded = String(open);
  fold.replaceChildren(
    label ? element("span", {}, label) : "",
    element("small", {}, number(count)),
  );
  if (!summary) return;
  fold.title = fold.ariaLabel = words.list.subagents(count);
  item.style.setProperty("--depth", String(Math.min(depth, 4)));
  const link = /** @type {HTMLElement} */ (item.firstChild);
  link.ariaCurrent = current ? "page" : null;
  link.title = summary.title ?? "";
  link.replaceChildren(...lines(summary, rated));
}

/**
 * @param {Summary} summary
 * @param {{positive: number, negative: number} | undefined} rated
 */
function lines(summary, rated) {
  const { header, title, agent, updatedAt } = summary;
  const marks = /** @type {const} */ (["positive", "negative"]).map((rating) =>
    rated?.[rating] ? verdict(rating, rated[rating]) : undefined,
  );
  return [
    element(
      "span",
      { class: "line" },
      element("span", { class: "title" }, title || header.id),
      ...marks,
    ),
    facts(projectName(projectOf(summary)), otherAgent(agent), when(updatedAt)),
  ];
}

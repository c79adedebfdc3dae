// The lines of the list of sessions: groups, their sessions, and subagents under their parents.

import { projects } from "../filters.js";
import { DAY_MS, agentName, projectOf } from "../format.js";
import { language, words } from "../text/words.js";

/** @import { Summary } from "../lib/protocol.js" */

/**
 * A group has a `label` and a session a `summary`. `count` is of what folds under it.
 * @typedef {{key: string, count: number, open: boolean, depth: number, label?: string,
 *   summary?: Summary}} Row
 */

const MONTH = new Intl.DateTimeFormat(language, { year: "numeric", month: "long" });

/**
 * @param {Summary[]} sessions Newest first.
 * @param {string} groupBy
 * @param {Set<string>} toggled The keys of the groups that are closed and the parents that are open.
 * @returns {Row[]}
 */
export function rowsOf(sessions, groupBy, toggled) {
  const ids = new Set(sessions.map(({ header }) => header.id));
  const labelOf = labeller(groupBy);
  /** @type {Map<string, Summary[]>} */
  const groups = new Map();
  /** @type {Map<string, Summary[]>} */
  const children = new Map();
  for (const summary of sessions) {
    const parent = parentOf(summary);
    if (parent && ids.has(parent)) addTo(children, parent, summary);
    else addTo(groups, labelOf(summary), summary);
  }

  /** @type {(summary: Summary, depth: number) => Row[]} */
  const family = (summary, depth) => {
    const key = sessionKey(summary.header.id);
    const under = children.get(summary.header.id) ?? [];
    const open = toggled.has(key);
    const row = { key, count: under.length, open, depth, summary };
    return open ? [row, ...under.flatMap((child) => family(child, depth + 1))] : [row];
  };
  return [...groups].flatMap(([label, members]) => {
    const key = `group:${label}`;
    const open = !toggled.has(key);
    const row = { key, count: members.length, open, depth: 0, label };
    return open ? [row, ...members.flatMap((member) => family(member, 0))] : [row];
  });
}

/** @param {string} sessionId */
export function sessionKey(sessionId) {
  return `session:${sessionId}`;
}

/**
 * Returns a subagent's parent. A fork has a parent too, but is listed by itself.
 * @param {Summary | undefined} summary
 */
export function parentOf(summary) {
  const { id, origin, parentSession } = summary?.header ?? {};
  return origin === "subagent" && parentSession !== id ? parentSession : undefined;
}

/**
 * @param {string} groupBy
 * @returns {(summary: Summary) => string}
 */
function labeller(groupBy) {
  if (groupBy === "agent") return ({ agent }) => agentName(agent);
  if (groupBy === "project") {
    const names = new Map(projects());
    return (summary) => names.get(projectOf(summary) ?? "") ?? words.none.project;
  }
  const today = new Date().setHours(0, 0, 0, 0);
  const yesterday = new Date(today - 1).setHours(0, 0, 0, 0);
  // Formatting a date is slow, and sessions come in order, so each month is formatted once.
  let month = { start: Infinity, label: "" };
  return ({ updatedAt }) => {
    if (updatedAt >= yesterday) return updatedAt >= today ? words.list.today : words.list.yesterday;
    if (updatedAt >= today - 7 * DAY_MS) return words.list.week;
    if (updatedAt < month.start) {
      const start = new Date(new Date(updatedAt).setDate(1)).setHours(0, 0, 0, 0);
      month = { start, label: MONTH.format(updatedAt) };
    }
    return month.label;
  };
}

/**
 * @param {Map<string, Summary[]>} lists
 * @param {string} key
 * @param {Summary} summary
 */
function addTo(lists, key, summary) {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key)?.push(summary);
}

// A lesson's check: its conversion to and from a list of conditions, and its one-line description.

import { element } from "./dom.js";
import { folderName } from "./format.js";
import { lessonWords } from "./lessons-text.js";

/** @import { Lesson } from "./protocol.js" */

/**
 * @typedef {"command" | "adds" | "removes" | "edits" | "finishWith"} Kind
 * @typedef {Pick<Lesson, Kind | "path" | "mode">} Check
 * @typedef {{kind: Kind, pattern: string}} Condition
 */

/** @type {Kind[]} */
export const KINDS = ["command", "adds", "removes", "edits", "finishWith"];

/**
 * Lists a check's conditions. A call that meets any one of them matches.
 * @param {Check} check
 * @returns {Condition[]}
 */
export function conditionsOf(check) {
  return KINDS.flatMap((kind) => {
    const patterns = kind === "edits" ? (check.edits ? [""] : []) : (check[kind] ?? []);
    return patterns.map((pattern) => ({ kind, pattern }));
  });
}

/**
 * Builds a check with every field set, since `lesson.edit` keeps a field that is left out.
 * @param {Condition[]} conditions Those with a blank pattern are ignored.
 * @param {string[]} path
 * @param {Check["mode"]} mode
 * @returns {Check}
 */
export function checkFrom(conditions, path, mode) {
  /** @param {Kind} wanted */
  const patterns = (wanted) =>
    conditions.flatMap(({ kind, pattern }) => (kind === wanted && pattern.trim() ? pattern : []));
  const check = {
    command: patterns("command"),
    adds: patterns("adds"),
    removes: patterns("removes"),
    edits: conditions.some(({ kind }) => kind === "edits"),
    finishWith: patterns("finishWith"),
    path,
  };
  return { ...check, mode: conditionsOf(check).length ? (mode ?? "remind") : undefined };
}

/**
 * Returns only the check of a lesson or a suggestion, with every field set.
 * @param {Check} holder
 */
export function checkOf(holder) {
  return checkFrom(conditionsOf(holder), holder.path ?? [], holder.mode);
}

/**
 * Describes a check: its mode, conditions and paths.
 * @param {Check} check
 */
export function describeCheck(check) {
  const words = lessonWords();
  const { mode, path = [] } = checkOf(check);
  /** @type {(label: string, patterns: string[]) => HTMLElement} */
  const part = (label, patterns) =>
    element("span", {}, label, ...patterns.flatMap((each) => [" ", element("code", {}, each)]));
  const parts = KINDS.flatMap((kind) => {
    const patterns = conditionsOf({ [kind]: check[kind] }).map(({ pattern }) => pattern);
    return patterns.length ? part(words.conditions[kind], patterns.filter(Boolean)) : [];
  });
  const attributes = mode && { class: `badge ${mode}`, title: words.modeHints[mode] };
  return [
    mode && element("span", attributes, words.modes[mode]),
    ...parts,
    path.length > 0 && part(words.inPaths, path),
  ];
}

/**
 * Creates the badge that names a lesson's project.
 * @param {string | undefined} cwd
 */
export function scopeBadge(cwd) {
  const name = cwd ? folderName(cwd) : lessonWords().everywhere;
  return element("span", { class: "badge scope", title: cwd }, name);
}

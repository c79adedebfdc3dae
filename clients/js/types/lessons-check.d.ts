/**
 * Lists a check's conditions. A call that meets any one of them matches.
 * @param {Check} check
 * @returns {Condition[]}
 */
export function conditionsOf(check: Check): Condition[];
/**
 * Builds a check with every field set, since `lesson.edit` keeps a field that is left out.
 * @param {Condition[]} conditions Those with a blank pattern are ignored.
 * @param {string[]} path
 * @param {Check["mode"]} mode
 * @returns {Check}
 */
export function checkFrom(conditions: Condition[], path: string[], mode: Check["mode"]): Check;
/**
 * Returns only the check of a lesson or a suggestion, with every field set.
 * @param {Check} holder
 */
export function checkOf(holder: Check): Check;
/**
 * Describes a check: its mode, conditions and paths.
 * @param {Check} check
 */
export function describeCheck(check: Check): (false | HTMLElement | undefined)[];
/**
 * Creates the badge that names a lesson's project.
 * @param {string | undefined} cwd
 */
export function scopeBadge(cwd: string | undefined): HTMLSpanElement;
/** @import { Lesson } from "./protocol.js" */
/**
 * @typedef {"command" | "adds" | "removes" | "edits" | "finishWith"} Kind
 * @typedef {Pick<Lesson, Kind | "path" | "mode">} Check
 * @typedef {{kind: Kind, pattern: string}} Condition
 */
/** @type {Kind[]} */
export const KINDS: Kind[];
export type Kind = "command" | "adds" | "removes" | "edits" | "finishWith";
export type Check = Pick<Lesson, Kind | "path" | "mode">;
export type Condition = {
    kind: Kind;
    pattern: string;
};
import type { Lesson } from "./protocol.js";

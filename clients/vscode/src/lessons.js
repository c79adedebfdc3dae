// Reading, adding, editing and retiring lessons, and approving those that are suggested.

import { realpath } from "node:fs/promises";

import * as vscode from "vscode";

import { askAndSave } from "./asking.js";
import { inert } from "./words.js";

/** @import { Client } from "afterword" */
/** @import { AddLessonParams, Lesson, Suggestion } from "afterword/protocol" */

/** @typedef {vscode.QuickPickItem & {act?: () => PromiseLike<unknown>}} Choice */

/**
 * Shows the list again after each action, until it is dismissed.
 * @param {Client} client
 */
export async function manageLessons(client) {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const folder = folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0];
  if (folders.length && !folder) return;
  const cwd = folder && (await realpath(folder.uri.fsPath));
  while (await choose("Lessons", await overview(client, cwd)));
}

/**
 * @param {Client} client
 * @param {string | undefined} cwd
 * @returns {Promise<Choice[]>}
 */
async function overview(client, cwd) {
  const { lessons } = await client.call("lesson.list", { cwd, includeRetired: true });
  const { suggestions } = await client.call("lesson.suggest", { cwd });
  const here = { label: "$(add) Add a lesson for this project", act: () => add(client, { cwd }) };
  const inForce = lessons.filter((lesson) => !lesson.retiredAt);
  const retired = lessons.filter((lesson) => lesson.retiredAt);
  return [
    ...(cwd ? [here] : []),
    { label: "$(add) Add a lesson for all projects", act: () => add(client, { scope: "global" }) },
    ...group(
      "in force",
      inForce.map((lesson) => lessonChoice(client, lesson)),
    ),
    ...group(
      "suggested",
      suggestions.map((each) => suggestionChoice(client, each)),
    ),
    ...group(
      "retired",
      retired.map((lesson) => lessonChoice(client, lesson)),
    ),
  ];
}

/**
 * @param {Client} client
 * @param {Lesson} lesson
 * @returns {Choice}
 */
function lessonChoice(client, lesson) {
  const lessonId = lesson.id;
  const edit = () =>
    askAndSave({ title: "Edit the lesson", value: lesson.text }, (text) =>
      client.call("lesson.edit", { lessonId, text }),
    );
  const actions = lesson.retiredAt
    ? [{ label: "Restore", act: () => client.call("lesson.edit", { lessonId, restore: true }) }]
    : [
        { label: "Edit", act: edit },
        { label: "Retire", act: () => client.call("lesson.retire", { lessonId }) },
      ];
  const where = lesson.scope === "global" ? "All projects" : "This project";
  return {
    label: inert(lesson.text),
    detail: `${where} · complaints: ${lesson.before} before, ${lesson.since} since`,
    act: () => choose(inert(lesson.text), actions),
  };
}

/**
 * @param {Client} client
 * @param {Suggestion} suggestion
 * @returns {Choice}
 */
function suggestionChoice(client, { text, scope, cwd, ratings, count, observations }) {
  const byModel = observations ? `, ${observations} of them recorded by a model` : "";
  return {
    label: inert(text),
    detail: `Said ${count} times${byModel}. Choose it to word it as a lesson.`,
    act: () => add(client, { text, scope, cwd, ratings }),
  };
}

/**
 * @param {Client} client
 * @param {AddLessonParams} params
 */
function add(client, params) {
  const options = {
    title: `A lesson for ${params.scope === "global" ? "all projects" : "this project"}`,
    prompt: "Agents that have Afterword's hook are told this once in each conversation.",
    value: params.text ?? undefined,
  };
  return askAndSave(options, (text) => client.call("lesson.add", { ...params, text }));
}

/**
 * @param {string} label
 * @param {Choice[]} choices
 */
function group(label, choices) {
  return [{ label, kind: vscode.QuickPickItemKind.Separator }, ...choices];
}

/**
 * Whether anything was chosen.
 * @param {string} title
 * @param {Choice[]} choices
 */
async function choose(title, choices) {
  const chosen = await vscode.window.showQuickPick(choices, { title });
  await chosen?.act?.();
  return Boolean(chosen);
}

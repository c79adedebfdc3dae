// The workspace's folders, as the daemon needs them.

import { realpath } from "node:fs/promises";
import { isAbsolute, relative, sep } from "node:path";

import * as vscode from "vscode";

/** @param {vscode.WorkspaceFolder} folder */
export function realPathOf({ uri }) {
  return realpath(uri.fsPath).catch(() => uri.fsPath);
}

/** Returns each folder as it was opened and without links, since agents record either. */
export async function workspaceFolders() {
  const opened = vscode.workspace.workspaceFolders ?? [];
  const real = await Promise.all(opened.map(realPathOf));
  return [...new Set([...real, ...opened.map(({ uri }) => uri.fsPath)])];
}

/**
 * Returns the projects that a new lesson can be for.
 * @returns {Promise<[path: string, name: string][]>}
 */
export function workspaceProjects() {
  const opened = vscode.workspace.workspaceFolders ?? [];
  return Promise.all(opened.map(async (folder) => [await realPathOf(folder), folder.name]));
}

/**
 * Checks whether a path is in one of the folders. With no folder open, every path counts.
 * @param {string} path
 */
export async function isInWorkspace(path) {
  const routes = (await workspaceFolders()).map((folder) => relative(folder, path));
  const staysInside = (/** @type {string} */ route) =>
    !isAbsolute(route) && route.split(sep)[0] !== "..";
  return !routes.length || routes.some(staysInside);
}

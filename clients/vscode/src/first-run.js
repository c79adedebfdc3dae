// From a new install to a first conversation: finding the program, and attaching the agents.
//
// No agent's folder is read until the user has said so.

import { homedir } from "node:os";

import { AGENT_VARIABLES } from "afterword/protocol";
import * as vscode from "vscode";

import { askAndSave } from "./asking.js";
import { expanded, isProgram } from "./program.js";
import { agentName, inert, reasonOf } from "./words.js";

/** @import { Client } from "afterword" */
/** @import { Daemon } from "./daemon.js" */

/** @typedef {{agent: string, path: string}} Found */

const DECLINED = "declinedFolders";
const list = new Intl.ListFormat("en");

/** @param {Daemon} daemon */
export async function explainTrouble({ state, problem }) {
  const actions = {
    [state === "missing" ? "How to Install" : "Try Again"]:
      state === "missing" ? "afterword.conversations.focus" : "afterword.connect",
    "Set Its Path": "afterword.locate",
  };
  const chosen = await vscode.window.showWarningMessage(inert(problem), ...Object.keys(actions));
  if (chosen) vscode.commands.executeCommand(actions[chosen]);
}

export function locate() {
  const settings = vscode.workspace.getConfiguration("afterword");
  const options = {
    title: "The afterword program's full path",
    prompt: "In a terminal, `which afterword` prints it (on Windows, `where.exe afterword`).",
    value: settings.get("path", ""),
  };
  return askAndSave(options, async (path) => {
    if (path && !isProgram(expanded(path))) throw new Error("There is no program at that path.");
    await settings.update("path", path || undefined, vscode.ConfigurationTarget.Global);
  });
}

/**
 * Asks about each folder until the user has answered.
 * @param {Client} client
 * @param {vscode.Memento} memory
 */
export async function offerAgents(client, memory) {
  /** @type {string[]} */
  const declined = memory.get(DECLINED, []);
  const { agents } = await usualFolders(client);
  const found = agents.filter(({ path, attached }) => !attached && !declined.includes(path));
  if (!found.length) return;
  const chosen = await vscode.window.showInformationMessage(
    `Afterword found ${namesOf(found)}. Attach the conversations, to rate and search them here? ` +
      "They are read where they are, and stay on this machine.",
    "Attach",
    "Choose",
    "No Thanks",
  );
  if (!chosen) return;
  const wanted = chosen === "Choose" ? await pick(found) : chosen === "Attach" ? found : [];
  if (!wanted) return;
  const unwanted = found.filter((each) => !wanted.includes(each)).map(({ path }) => path);
  await memory.update(DECLINED, [...declined, ...unwanted]);
  await attach(client, wanted);
}

/** @param {Client} client */
export async function attachAgents(client) {
  const { agents } = await usualFolders(client);
  const found = agents.filter(({ attached }) => !attached);
  if (found.length) return attach(client, (await pick(found)) ?? []);
  const state = agents.length ? `Already attached: ${namesOf(agents)}.` : "No agent was found.";
  const advice = "If an agent keeps its conversations somewhere unusual, choose that folder.";
  if (!(await vscode.window.showInformationMessage(`${state} ${advice}`, "Choose a Folder")))
    return;
  const folders = await vscode.window.showOpenDialog({
    canSelectFolders: true,
    canSelectFiles: false,
  });
  await attach(client, folders?.map(({ fsPath }) => ({ agent: fsPath, path: fsPath })) ?? []);
}

/**
 * The daemon may have been started with another environment.
 * @param {Client} client
 */
function usualFolders(client) {
  const set = AGENT_VARIABLES.filter((name) => process.env[name]);
  const environ = Object.fromEntries(set.map((name) => [name, String(process.env[name])]));
  return client.call("daemon.agents", { environ, userHome: homedir() });
}

/** @param {Found[]} found */
async function pick(found) {
  const items = found.map((each) => ({
    label: agentName(each.agent),
    description: inert(each.path),
    picked: true,
    each,
  }));
  const options = {
    title: "Whose conversations may Afterword read?",
    canPickMany: /** @type {const} */ (true),
  };
  return (await vscode.window.showQuickPick(items, options))?.map(({ each }) => each);
}

/**
 * One that fails does not stop the others.
 * @param {Client} client
 * @param {Found[]} wanted
 */
async function attach(client, wanted) {
  const done = [];
  for (const { agent, path } of wanted) {
    const name = inert(agentName(agent));
    const progress = { location: vscode.ProgressLocation.Notification, title: `Reading ${name}` };
    try {
      const { sessions } = await vscode.window.withProgress(progress, () =>
        client.call("daemon.attach", { path }),
      );
      done.push(`${name} (${sessions} conversation${sessions === 1 ? "" : "s"})`);
    } catch (error) {
      vscode.window.showWarningMessage(`${name} was not attached. ${reasonOf(error)}`);
    }
  }
  if (!done.length) return;
  const next = "The thumbs in the status bar rate this workspace's latest answer.";
  if (
    await vscode.window.showInformationMessage(
      `Attached ${list.format(done)}. ${next}`,
      "Show Conversations",
    )
  ) {
    vscode.commands.executeCommand("afterword.conversations.focus");
  }
}

/** @param {Found[]} found */
function namesOf(found) {
  return list.format(new Set(found.map(({ agent }) => agentName(agent))));
}

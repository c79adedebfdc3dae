// Puts the parts together, and binds the commands that package.json declares.

import * as vscode from "vscode";

import { complain } from "./asking.js";
import { Conversations } from "./conversations.js";
import { Daemon } from "./daemon.js";
import { attachAgents, explainTrouble, locate, offerAgents } from "./first-run.js";
import { Panels, VIEW_TYPES } from "./panels.js";
import { chooseAnswer, rateLatest, undoLatest } from "./rating.js";
import { leaveRemark } from "./remark.js";
import { search } from "./search.js";
import { StatusBar } from "./status-bar.js";
import { StopNotice } from "./stop-notice.js";
import { Tree } from "./tree.js";
import { realPathOf } from "./workspace.js";

/** @import { Client } from "afterword" */

/** How often "5m ago" is brought up to date. */
const CLOCK_MS = 60_000;

/** @param {vscode.ExtensionContext} context */
export function activate(context) {
  const daemon = new Daemon();
  const conversations = new Conversations();
  const panels = new Panels(daemon, context.extensionUri);
  const statusBar = new StatusBar(daemon, conversations);
  const stopNotice = new StopNotice(conversations);
  const tree = new Tree(conversations);

  const update = () => [statusBar, tree].forEach((view) => view.update());
  const follow = () => conversations.follow(daemon.client).catch(complain);
  const connect = () => daemon.reconnect().catch(() => explainTrouble(daemon));
  const clock = setInterval(update, CLOCK_MS);

  context.subscriptions.push(
    daemon,
    conversations,
    panels,
    statusBar,
    stopNotice,
    { dispose: () => clearInterval(clock) },
    conversations.onDidChange(update),
    daemon.onDidChange(() => {
      follow();
      if (!daemon.client) return;
      stopNotice.follow(daemon.client).catch(complain);
      offerAgents(daemon.client, context.globalState).catch(complain);
    }),
    vscode.workspace.onDidChangeWorkspaceFolders(follow),
    vscode.workspace.onDidChangeConfiguration(
      (e) => e.affectsConfiguration("afterword") && connect(),
    ),
    // The user may be back from installing the program.
    vscode.window.onDidChangeWindowState(({ focused }) => {
      if (focused && daemon.state === "missing") daemon.reached().catch(() => {});
    }),
    vscode.window.registerTreeDataProvider("afterword.conversations", tree),
    ...Object.values(VIEW_TYPES).map((type) =>
      vscode.window.registerWebviewPanelSerializer(type, panels),
    ),
    vscode.commands.registerCommand("afterword.connect", connect),
    vscode.commands.registerCommand("afterword.locate", locate),
    ...Object.entries(commandsOf(conversations, panels, stopNotice)).map(([name, run]) =>
      vscode.commands.registerCommand(`afterword.${name}`, async (given) => {
        const reached = await daemon.reached().catch(() => explainTrouble(daemon));
        if (reached) await run(reached.client, given).catch(complain);
      }),
    ),
  );
  connect();
}

/**
 * Returns the commands that need the daemon. `given` comes from the side view, and from nowhere else.
 * @param {Conversations} conversations
 * @param {Panels} panels
 * @param {StopNotice} stopNotice
 * @returns {Record<string, (client: Client, given: any) => Promise<unknown>>}
 */
function commandsOf(conversations, panels, stopNotice) {
  const latestId = async () =>
    (await chooseAnswer(conversations, "Which conversation?"))?.summary.header.id;
  return {
    rateUp: (client) => rateLatest(client, conversations, "positive"),
    rateDown: (client) => rateLatest(client, conversations, "negative"),
    undo: undoLatest,
    attach: attachAgents,
    lessons: () => showLessons(panels),
    async showStopped(client) {
      const call = await stopNotice.takeCall(client);
      await (call ? panels.show(call) : showLessons(panels));
    },
    async open(_, given) {
      const sessionId = given?.sessionId ?? (await latestId());
      if (sessionId) await panels.show({ sessionId, at: given?.at });
    },
    async search(client) {
      const place = await search(client);
      if (place) await panels.show(place);
    },
    async remark(client, given) {
      const sessionId = given?.header?.id ?? panels.active ?? (await latestId());
      if (sessionId) await leaveRemark(client, sessionId);
    },
  };
}

/**
 * Opens the lessons of the workspace's folder, or with no folder open, all lessons.
 * @param {Panels} panels
 */
async function showLessons(panels) {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const folder = folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders.at(0);
  if (folder || !folders.length) panels.showLessons(folder && (await realPathOf(folder)));
}

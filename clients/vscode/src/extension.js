// Puts the parts together, and binds the commands that package.json declares.

import * as vscode from "vscode";

import { Conversations } from "./conversations.js";
import { Daemon } from "./daemon.js";
import { attachAgents, explainTrouble, locate, offerAgents } from "./first-run.js";
import { manageLessons } from "./lessons.js";
import { Panels, VIEW_TYPE } from "./panels.js";
import { chooseAnswer, Rater } from "./rating.js";
import { leaveRemark } from "./remark.js";
import { search } from "./search.js";
import { StatusBar } from "./status-bar.js";
import { Tree } from "./tree.js";
import { reasonOf } from "./words.js";

/** @import { Client } from "afterword" */

/** How often "5m ago" is brought up to date. */
const CLOCK_MS = 60_000;

/** @param {vscode.ExtensionContext} context */
export function activate(context) {
  const daemon = new Daemon();
  const conversations = new Conversations();
  const panels = new Panels(daemon, context.extensionUri);
  const statusBar = new StatusBar(daemon, conversations);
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
    { dispose: () => clearInterval(clock) },
    conversations.onDidChange(update),
    daemon.onDidChange(() => {
      follow();
      if (daemon.client) offerAgents(daemon.client, context.globalState).catch(complain);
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
    vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, panels),
    vscode.commands.registerCommand("afterword.connect", connect),
    vscode.commands.registerCommand("afterword.locate", locate),
    ...Object.entries(commandsOf(conversations, panels)).map(([name, run]) =>
      vscode.commands.registerCommand(`afterword.${name}`, async (given) => {
        const reached = await daemon.reached().catch(() => explainTrouble(daemon));
        if (reached) await run(reached.client, given).catch(complain);
      }),
    ),
  );
  connect();
}

/**
 * Those that need the daemon. `given` comes from the side view, and from nowhere else.
 * @param {Conversations} conversations
 * @param {Panels} panels
 * @returns {Record<string, (client: Client, given: any) => Promise<unknown>>}
 */
function commandsOf(conversations, panels) {
  const rater = new Rater(conversations);
  const latestId = async () =>
    (await chooseAnswer(conversations, "Which conversation?"))?.summary.header.id;
  return {
    rateUp: (client) => rater.rate(client, "positive"),
    rateDown: (client) => rater.rate(client, "negative"),
    undo: () => rater.undo(),
    attach: attachAgents,
    lessons: manageLessons,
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

/** @param {unknown} error */
function complain(error) {
  vscode.window.showErrorMessage(`Afterword: ${reasonOf(error)}`);
}

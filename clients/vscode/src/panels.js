// Transcripts and lessons in editor tabs. Each tab runs the page's own code over a connection of its
// own, which is relayed from here, so it works wherever the workspace is.

import { opener } from "afterword";
import * as vscode from "vscode";

import { complain } from "./asking.js";
import { Renderer } from "./renderer.js";
import { titleOf } from "./words.js";
import { workspaceProjects } from "./workspace.js";

/** @import { Daemon } from "./daemon.js" */

/**
 * @typedef {{sessionId: string, at?: number, callId?: string}} Place A place in a conversation.
 * @typedef {Place | {sessionId?: undefined, cwd?: string}} Content A place, or a project's lessons.
 * @typedef {{panel: vscode.WebviewPanel, content: Content}} Tab
 */

/**
 * What a tab may ask for. `id` numbers its renderings, and its connections.
 * @typedef {{type: "content" | "connect" | "close", id: number}
 *   | {type: "open", id: number, place: Place}
 *   | {type: "send", id: number, text: string}
 *   | {type: "render", id: number, request: unknown}} Request
 */

export const VIEW_TYPES = { transcript: "afterword.transcript", lessons: "afterword.lessons" };

// A tab shows what models wrote, so it may call only the methods that its view needs.
const FOLLOWING = [
  "daemon.info",
  "session.watch",
  "feedback.subscribe",
  "lesson.subscribe",
  "subscription.cancel",
];
const ALLOWED = {
  [VIEW_TYPES.transcript]: [
    ...FOLLOWING,
    ...["get", "messages", "readFrom", "subscribe", "actions"].map((name) => `session.${name}`),
    ...["list", "put", "delete"].map((name) => `messageFeedback.${name}`),
    ...["feedback.rate", "feedback.undo", "lesson.add", "lesson.try"],
  ],
  [VIEW_TYPES.lessons]: [
    ...FOLLOWING,
    ...["list", "add", "edit", "retire", "try"].map((name) => `lesson.${name}`),
    ...["lesson.suggest", "lesson.accept", "lesson.dismiss", "feedback.search"],
  ],
};

export class Panels {
  #daemon;
  #root;
  /** @type {Map<string | undefined, Tab>} By session id. The lessons' tab has none. */
  #open = new Map();
  /** @type {Renderer | undefined} */
  #renderer;

  /**
   * @param {Daemon} daemon
   * @param {vscode.Uri} root The extension's folder.
   */
  constructor(daemon, root) {
    this.#daemon = daemon;
    this.#root = root;
  }

  /** The id of the conversation in the active tab. */
  get active() {
    return [...this.#open].find(([, { panel }]) => panel.active)?.[0];
  }

  /** @param {Place} place */
  async show(place) {
    const { client } = await this.#daemon.reached();
    const title = titleOf(await client.call("session.get", { sessionId: place.sessionId }), 40);
    this.#reveal(VIEW_TYPES.transcript, title, place, place.at !== undefined);
  }

  /** @param {string | undefined} cwd The project. Without it, every project's lessons are shown. */
  showLessons(cwd) {
    const shown = /** @type {{cwd?: string} | undefined} */ (this.#open.get(undefined)?.content);
    this.#reveal(VIEW_TYPES.lessons, "Lessons", { cwd }, shown?.cwd !== cwd);
  }

  /**
   * Brings a tab back after the window has been reloaded.
   * @param {vscode.WebviewPanel} panel
   * @param {Content | undefined} content
   */
  async deserializeWebviewPanel(panel, content) {
    if (content && !this.#open.has(content.sessionId)) this.#adopt(panel, content);
    else panel.dispose();
  }

  dispose() {
    this.#renderer?.dispose();
  }

  /**
   * Brings the content's tab to the front, or opens one.
   * @param {string} type
   * @param {string} title
   * @param {Content} content
   * @param {boolean} reload Whether a tab that is already open must load the content.
   */
  #reveal(type, title, content, reload) {
    const tab = this.#open.get(content.sessionId);
    if (tab) {
      tab.panel.reveal();
      if (reload) sendContent(Object.assign(tab, { content }));
    } else {
      const options = { retainContextWhenHidden: true, enableFindWidget: true };
      const column = vscode.ViewColumn.Active;
      this.#adopt(vscode.window.createWebviewPanel(type, title, column, options), content);
    }
  }

  /**
   * @param {vscode.WebviewPanel} panel
   * @param {Content} content
   */
  #adopt(panel, content) {
    const { webview } = panel;
    const tab = { panel, content };
    const relay = new Relay(this.#daemon, webview, ALLOWED[panel.viewType]);
    const dist = vscode.Uri.joinPath(this.#root, "dist");
    this.#open.set(content.sessionId, tab);
    webview.options = { enableScripts: true, localResourceRoots: [dist] };
    webview.html = pageOf(webview, dist);
    webview.onDidReceiveMessage(async (/** @type {Request} */ request) => {
      const { id } = request;
      try {
        if (request.type === "send") relay.send(id, request.text);
        else if (request.type === "close") relay.close(id);
        else if (request.type === "content") await sendContent(tab);
        else if (request.type === "open") await this.show(request.place).catch(complain);
        else if (request.type === "render") {
          webview.postMessage({ id, result: await this.#render(request.request) });
        } else webview.postMessage({ id, result: await relay.connect(id) });
      } catch (error) {
        webview.postMessage({ id, error: /** @type {Error} */ (error).message });
      }
    });
    panel.onDidDispose(() => {
      this.#open.delete(content.sessionId);
      relay.dispose();
      if (!this.#open.size) this.#renderer?.dispose();
    });
  }

  /** @param {unknown} request */
  async #render(request) {
    const { options } = await this.#daemon.reached();
    if (!this.#renderer || this.#renderer.hasEnded) this.#renderer = new Renderer(options.command);
    return this.#renderer.render(request);
  }
}

/** @param {Tab} tab */
async function sendContent(tab) {
  const projects = await workspaceProjects();
  tab.panel.webview.postMessage({ content: tab.content, projects });
}

/** A tab's one connection. The client in the tab asks for another when it has closed. */
class Relay {
  #daemon;
  #webview;
  #allowed;
  /** @type {{id: number, link: {send(text: string): void, close(): void}} | undefined} */
  #current;
  #isDisposed = false;

  /**
   * @param {Daemon} daemon
   * @param {vscode.Webview} webview
   * @param {string[]} allowed The methods to relay.
   */
  constructor(daemon, webview, allowed) {
    this.#daemon = daemon;
    this.#webview = webview;
    this.#allowed = allowed;
  }

  /** @param {number} id */
  async connect(id) {
    const { options } = await this.#daemon.reached();
    const link = await opener(options)({
      onMessage: (text) => this.#webview.postMessage({ link: id, text }),
      onClose: () => this.#webview.postMessage({ link: id, closed: true }),
    });
    this.#current?.link.close();
    this.#current = { id, link };
    if (this.#isDisposed) link.close();
  }

  /**
   * @param {number} id
   * @param {string} text
   */
  send(id, text) {
    if (this.#current?.id !== id) return;
    const message = JSON.parse(text);
    if (this.#allowed.includes(message.method)) {
      return this.#current.link.send(JSON.stringify(message));
    }
    const error = { code: -32601, message: `This tab may not call ${message.method}.` };
    this.#webview.postMessage({ link: id, text: JSON.stringify({ id: message.id, error }) });
  }

  /** @param {number} id */
  close(id) {
    if (this.#current?.id === id) this.#current.link.close();
  }

  dispose() {
    this.#isDisposed = true;
    this.#current?.link.close();
  }
}

/**
 * Returns a tab's HTML. It holds none of the content, which the script asks for.
 * @param {vscode.Webview} webview
 * @param {vscode.Uri} dist
 */
function pageOf(webview, dist) {
  /** @param {string} name */
  const address = (name) => webview.asWebviewUri(vscode.Uri.joinPath(dist, name));
  const own = webview.cspSource;
  const policy = `default-src 'none'; script-src ${own}; style-src ${own}; img-src data:`;
  return `<!doctype html>
<html lang="${vscode.env.language.startsWith("zh") ? "zh" : "en"}">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<link rel="stylesheet" href="${address("webview.css")}">
<script type="module" src="${address("webview.js")}"></script>
</html>`;
}

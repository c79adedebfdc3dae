// Transcripts in editor tabs. Each tab runs the shared transcript over a connection of its own,
// which is relayed from here, so it works wherever the workspace is.

import { opener } from "afterword";
import * as vscode from "vscode";

import { Renderer } from "./renderer.js";
import { titleOf } from "./words.js";

/** @import { Daemon } from "./daemon.js" */

/** @typedef {{sessionId: string, at?: number}} Place */

/**
 * What a tab may ask for. `id` numbers its renderings, and its connections.
 * @typedef {{type: "place" | "connect" | "close", id: number}
 *   | {type: "send", id: number, text: string}
 *   | {type: "render", id: number, request: unknown}} Request
 */

export const VIEW_TYPE = "afterword.transcript";

// A tab shows what models wrote, so it gets no more than reading and rating.
const ALLOWED =
  /^(session\.(get|messages|readFrom|subscribe)|messageFeedback\.\w+|feedback\.subscribe|subscription\.cancel|daemon\.info)$/;

export class Panels {
  #daemon;
  #root;
  /** @type {Map<string, {panel: vscode.WebviewPanel, place: Place}>} */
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
    const shown = this.#open.get(place.sessionId);
    if (shown) {
      shown.panel.reveal();
      if (place.at === undefined) return;
      shown.place = place;
      shown.panel.webview.postMessage({ place });
    } else {
      const options = { retainContextWhenHidden: true, enableFindWidget: true };
      const column = vscode.ViewColumn.Active;
      this.#adopt(vscode.window.createWebviewPanel(VIEW_TYPE, title, column, options), place);
    }
  }

  /**
   * Brings a tab back after the window has been reloaded.
   * @param {vscode.WebviewPanel} panel
   * @param {Place | undefined} place
   */
  async deserializeWebviewPanel(panel, place) {
    if (place && !this.#open.has(place.sessionId)) this.#adopt(panel, place);
    else panel.dispose();
  }

  dispose() {
    this.#renderer?.dispose();
  }

  /**
   * @param {vscode.WebviewPanel} panel
   * @param {Place} place
   */
  #adopt(panel, place) {
    const { webview } = panel;
    const tab = { panel, place };
    const relay = new Relay(this.#daemon, webview);
    const dist = vscode.Uri.joinPath(this.#root, "dist");
    this.#open.set(place.sessionId, tab);
    webview.options = { enableScripts: true, localResourceRoots: [dist] };
    webview.html = pageOf(webview, dist);
    webview.onDidReceiveMessage(async (/** @type {Request} */ request) => {
      const { id } = request;
      try {
        if (request.type === "send") relay.send(id, request.text);
        else if (request.type === "close") relay.close(id);
        else if (request.type === "place") webview.postMessage({ place: tab.place });
        else if (request.type === "render") {
          webview.postMessage({ id, result: await this.#render(request.request) });
        } else webview.postMessage({ id, result: await relay.connect(id) });
      } catch (error) {
        webview.postMessage({ id, error: /** @type {Error} */ (error).message });
      }
    });
    panel.onDidDispose(() => {
      this.#open.delete(place.sessionId);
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

/** A tab's one connection. The client in the tab asks for another when it has closed. */
class Relay {
  #daemon;
  #webview;
  /** @type {{id: number, link: {send(text: string): void, close(): void}} | undefined} */
  #current;
  #isDisposed = false;

  /**
   * @param {Daemon} daemon
   * @param {vscode.Webview} webview
   */
  constructor(daemon, webview) {
    this.#daemon = daemon;
    this.#webview = webview;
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
    if (ALLOWED.test(message.method)) return this.#current.link.send(JSON.stringify(message));
    const error = { code: -32601, message: `A transcript may not call ${message.method}.` };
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
 * It holds nothing of the conversation, which the script asks for.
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

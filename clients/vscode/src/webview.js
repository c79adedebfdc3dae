// Runs inside a tab: the page's transcript or its lessons, over the relay in panels.js.

import { AfterwordError, Client } from "afterword/client";
import { Lessons } from "afterword/lessons";
import { Transcript } from "afterword/transcript";

/** @import { Content } from "./panels.js" */

/** @type {{postMessage(message: object): void, setState(state: Content): void}} */
const host = /** @type {any} */ (globalThis).acquireVsCodeApi();

/** @type {Map<number, {resolve(result: any): void, reject(error: Error): void}>} */
const waiting = new Map();
/** @type {Map<number, {onMessage(text: string): void, onClose(): void}>} */
const links = new Map();
let lastId = 0;
let showing = new AbortController();

const client = new Client(async (handlers) => {
  const id = ++lastId;
  links.set(id, handlers);
  await ask({ type: "connect", id });
  return {
    send: (text) => host.postMessage({ type: "send", id, text }),
    close: () => host.postMessage({ type: "close", id }),
  };
});

/**
 * @param {import("./panels.js").Request} request
 * @returns {Promise<any>}
 */
function ask(request) {
  host.postMessage(request);
  return new Promise((resolve, reject) => waiting.set(request.id, { resolve, reject }));
}

/** @param {import("afterword/lessons").CallPlace} call */
function open({ sessionId, seq, callId }) {
  host.postMessage({ type: "open", place: { sessionId, at: seq, callId } });
}

/** @param {unknown} request */
function render(request) {
  return ask({ type: "render", id: ++lastId, request });
}

/**
 * @param {Content} content
 * @param {[path: string, name: string][]} projects
 */
async function show(content, projects) {
  // After a reload of the window, a conversation opens at its end.
  host.setState(content.sessionId === undefined ? content : { sessionId: content.sessionId });
  showing.abort();
  showing = new AbortController();
  const shared = { client, open, projects: () => projects, signal: showing.signal };
  const view =
    content.sessionId === undefined
      ? new Lessons({ ...shared, cwd: content.cwd })
      : new Transcript({ ...shared, render, ...content });
  document.body.replaceChildren(view.element);
  try {
    await view.start();
  } catch (error) {
    const notice = Object.assign(document.createElement("p"), { role: "alert" });
    const retry = Object.assign(document.createElement("button"), {
      onclick: () => show(content, projects),
    });
    retry.append("Try again");
    notice.append(/** @type {Error} */ (error).message, " ", retry);
    document.body.replaceChildren(notice);
  }
}

addEventListener("message", ({ data }) => {
  if (data.content) return show(data.content, data.projects);
  if (data.text) return links.get(data.link)?.onMessage(data.text);
  if (data.closed) links.get(data.link)?.onClose();
  else if (data.error)
    waiting.get(data.id)?.reject(new AfterwordError("daemon-unavailable", data.error));
  else waiting.get(data.id)?.resolve(data.result);
  links.delete(data.link);
  waiting.delete(data.id);
});

host.postMessage({ type: "content" });

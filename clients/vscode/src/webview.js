// Runs inside a tab: the review page's transcript, over the relay in panels.js.

import { AfterwordError, Client } from "afterword/client";
import { Transcript } from "afterword/transcript";

/** @import { Place } from "./panels.js" */

/** @type {{postMessage(message: object): void, setState(state: Place): void}} */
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

/** @param {Place} place */
async function show(place) {
  host.setState({ sessionId: place.sessionId });
  showing.abort();
  showing = new AbortController();
  /** @param {unknown} request */
  const render = (request) => ask({ type: "render", id: ++lastId, request });
  const transcript = new Transcript({ client, render, ...place, signal: showing.signal });
  document.body.replaceChildren(transcript.element);
  try {
    await transcript.start();
  } catch (error) {
    const notice = Object.assign(document.createElement("p"), { role: "alert" });
    const retry = Object.assign(document.createElement("button"), { onclick: () => show(place) });
    retry.append("Try again");
    notice.append(/** @type {Error} */ (error).message, " ", retry);
    document.body.replaceChildren(notice);
  }
}

addEventListener("message", ({ data }) => {
  if (data.place) return show(data.place);
  if (data.text) return links.get(data.link)?.onMessage(data.text);
  if (data.closed) links.get(data.link)?.onClose();
  else if (data.error)
    waiting.get(data.id)?.reject(new AfterwordError("daemon-unavailable", data.error));
  else waiting.get(data.id)?.resolve(data.result);
  links.delete(data.link);
  waiting.delete(data.id);
});

host.postMessage({ type: "place" });

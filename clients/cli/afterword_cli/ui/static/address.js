// Every view has an address, `#/view?query`, and every visit to one has a place to come back to.

/** @import { Entry } from "./lib/protocol.js" */

/**
 * @typedef {object} Visit
 * @property {URLSearchParams} query
 * @property {AbortSignal} shown Aborted just before the view leaves the page.
 * @property {Record<string, any>} place The same object again after Back or Forward.
 */

/** @typedef {(view: HTMLElement, visit: Visit) => Promise<void>} View */

/** @type {Map<string, Visit["place"]>} */
const places = new Map();

export function currentAddress() {
  const [, name, query] = /^#?\/?([^?]*)\??(.*)/s.exec(location.hash) ?? [];
  return { name, query: new URLSearchParams(query) };
}

export function currentPlace() {
  if (!history.state) history.replaceState(crypto.randomUUID(), "");
  const place = places.get(history.state) ?? {};
  places.set(history.state, place);
  return place;
}

/**
 * @param {string} view
 * @param {Record<string, string | number | null | undefined>} [query] Empty values are left out.
 */
export function link(view, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return `#/${view}${text && "?"}${text}`;
}

/**
 * Changes the address of the view that is shown, without adding to the history.
 * @param {Record<string, string>} query
 */
export function setQuery(query) {
  history.replaceState(history.state, "", link(currentAddress().name, query));
}

/**
 * @param {string} id
 * @param {number} [at] The seq of the message to open at.
 * @param {string} [find] The words to highlight there.
 */
export function sessionLink(id, at, find) {
  return link("session", { id, at, find });
}

/**
 * Goes to a call or a message in its conversation.
 * @param {import("./lib/lessons.js").CallPlace} place
 */
export function openCall({ sessionId, seq, callId }) {
  location.hash = link("session", { id: sessionId, at: seq, call: callId });
}

/**
 * @param {Entry} entry
 * @param {string} [find]
 */
export function entryLink({ kind, branch, sessionId, seq }, find) {
  return kind === "rating" ? sessionLink(branch ?? sessionId, seq, find) : sessionLink(sessionId);
}

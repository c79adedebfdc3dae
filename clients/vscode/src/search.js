// Searching every conversation as the user types.

import { basename } from "node:path";

import * as vscode from "vscode";

import { ago, excerpt, inert, reasonOf, whoAnswered } from "./words.js";

/** @import { Client } from "afterword" */
/** @import { Hit } from "afterword/protocol" */
/** @import { Place } from "./panels.js" */

const TITLE = "Search conversations";
const SHOWN = 50;

/**
 * @param {Client} client
 * @returns {Promise<Place | undefined>} Where the chosen hit is.
 */
export function search(client) {
  /** @type {vscode.QuickPick<ReturnType<typeof itemOf>>} */
  const list = vscode.window.createQuickPick();
  list.title = TITLE;
  list.placeholder = 'Words from a prompt or an answer, or "a phrase"';
  list.onDidChangeValue(async (query) => {
    list.busy = true;
    const { title, hits } = await find(client, query);
    // A later key has begun another search.
    if (list.value === query) Object.assign(list, { title, items: hits.map(itemOf), busy: false });
  });
  return new Promise((resolve) => {
    list.onDidAccept(() => {
      if (!list.selectedItems.length) return;
      resolve(list.selectedItems[0].place);
      list.hide();
    });
    list.onDidHide(() => {
      resolve(undefined);
      list.dispose();
    });
    list.show();
  });
}

/**
 * @param {Client} client
 * @param {string} query
 */
async function find(client, query) {
  if (!query.trim()) return { title: TITLE, hits: [] };
  try {
    const { hits, total } = await client.call("session.search", { query, limit: SHOWN });
    const count = total > hits.length ? `${hits.length} of ${total}` : total;
    return { title: `${TITLE}: ${count} found`, hits };
  } catch (error) {
    return { title: reasonOf(error), hits: [] };
  }
}

/** @param {Hit} hit */
function itemOf(hit) {
  const who = hit.role === "user" ? "You" : whoAnswered(hit);
  const about = [who, ago(hit.time), hit.cwd && basename(hit.cwd), hit.title && excerpt(hit.title)];
  return {
    label: inert(excerpt(hit.snippet, 200)),
    detail: inert(about.filter(Boolean).join(" · ")),
    // The daemon has matched it, in ways that the list's own filter does not know.
    alwaysShow: true,
    place: { sessionId: hit.sessionId, at: hit.seq },
  };
}

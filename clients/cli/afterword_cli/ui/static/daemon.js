// The page's one client of the daemon, what else it asks of `afterword ui`, and how views follow.

import { AfterwordError, Client } from "./lib/client.js";
import { words } from "./text/words.js";

/** @import { Entry, SearchParams } from "./lib/protocol.js" */

const BURST_MS = 150;

/** Why the last attempt to connect failed. */
export let unreachable = /** @type {Error | undefined} */ (undefined);

export const daemon = new Client(
  ({ onMessage, onClose }) =>
    new Promise((resolve, reject) => {
      const socket = new WebSocket(`ws://${location.host}${location.pathname}rpc`);
      socket.onmessage = ({ data }) => onMessage(data);
      socket.onopen = () => {
        unreachable = undefined;
        socket.onclose = onClose;
        resolve(socket);
      };
      // A browser does not tell a page why its WebSocket was refused, so the page asks.
      socket.onclose = async () => {
        const { reason } = await ask("failure").catch(() => ({ reason: words.serverGone }));
        unreachable = new AfterwordError("daemon-unavailable", reason);
        daemon.dispatchEvent(new Event("disconnect"));
        reject(unreachable);
        onClose();
      };
    }),
);

/**
 * @param {"agents" | "failure" | "render"} what
 * @param {object} [request]
 */
export async function ask(what, request) {
  const reply = await fetch(what, request && { method: "POST", body: JSON.stringify(request) });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

/** @type {import("./lib/transcript-views.js").Render} */
export const render = (request) => ask("render", request);

/**
 * Returns a function that runs `work` shortly, once for a burst of calls and never twice at once.
 * @param {() => unknown} work It shows its own failures.
 */
export function coalesced(work) {
  let due = false;
  let running = Promise.resolve();
  return () => {
    if (due) return running;
    due = true;
    running = running.then(async () => {
      await new Promise((resolve) => setTimeout(resolve, BURST_MS));
      due = false;
      await Promise.resolve().then(work).catch(reportError);
    });
    return running;
  };
}

/**
 * Runs `refresh` now, and after each burst of changes to feedback while the view is shown.
 * @param {AbortSignal} shown
 * @param {() => Promise<unknown>} refresh
 */
export async function withFeedback(shown, refresh) {
  const soon = coalesced(() => shown.aborted || refresh());
  const subscription = await daemon.subscribeFeedback({}, soon, { onResume: soon });
  if (shown.aborted) return subscription.cancel();
  shown.addEventListener("abort", () => subscription.cancel());
  await refresh();
}

/**
 * Every match, however many pages that takes.
 * @param {SearchParams} filters
 */
export async function allEntries(filters) {
  /** @type {Entry[]} */
  let found = [];
  for await (const { entries } of daemon.pages("feedback.search", { ...filters, limit: 1000 })) {
    found = found.concat(entries);
  }
  return found;
}

/**
 * The entries of these ratings, in their order. Those that are gone are left out.
 * @param {{sessionId: string, messageId: string}[]} ratings
 */
export async function entriesOf(ratings) {
  const sessions = [...new Set(ratings.map(({ sessionId }) => sessionId))];
  const found = await Promise.all(
    sessions.map((id) => allEntries({ sessionId: id, kind: "rating" })),
  );
  return ratings.flatMap(({ sessionId, messageId }) =>
    found[sessions.indexOf(sessionId)].filter((entry) => entry.messageId === messageId),
  );
}

// The page's one client of the daemon, what else it asks of `afterword ui`, and how views follow.

import { AfterwordError, Client } from "./lib/client.js";
import { coalesced, keepUntil } from "./lib/live.js";
import { words } from "./text/words.js";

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
 * Runs `refresh` now, and after each burst of changes to feedback while the view is shown.
 * @param {AbortSignal} shown
 * @param {() => Promise<unknown>} refresh
 */
export async function withFeedback(shown, refresh) {
  const soon = coalesced(() => shown.aborted || refresh());
  await keepUntil(shown, daemon.subscribeFeedback({}, soon, { onResume: soon }));
  if (!shown.aborted) await refresh();
}

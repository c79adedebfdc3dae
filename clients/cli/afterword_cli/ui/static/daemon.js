// The page's one client of the daemon, and how views follow it.

import { AfterwordError, Client } from "./lib/client.js";

export const daemon = new Client(
  ({ onMessage, onClose }) =>
    new Promise((resolve, reject) => {
      const socket = new WebSocket(`ws://${location.host}${location.pathname}rpc`);
      socket.onmessage = ({ data }) => onMessage(data);
      socket.onopen = () => resolve(socket);
      socket.onclose = () => {
        reject(new AfterwordError("daemon-unavailable", "The daemon cannot be reached."));
        onClose();
      };
    }),
);

/**
 * Keeps a subscription for as long as its view is shown.
 * @param {AbortSignal} shown
 * @param {Promise<{cancel(): void}>} subscribing
 */
export async function keep(shown, subscribing) {
  const subscription = await subscribing;
  if (shown.aborted) subscription.cancel();
  else shown.addEventListener("abort", () => subscription.cancel());
}

/**
 * Runs `refresh` now, and shortly after each burst of changes to feedback.
 * @param {AbortSignal} shown
 * @param {{sessionId?: string}} filter
 * @param {() => Promise<void>} refresh
 */
export async function withFeedback(shown, filter, refresh) {
  let timer = 0;
  const soon = () => {
    timer ||= setTimeout(() => {
      timer = 0;
      if (!shown.aborted) refresh();
    }, 150);
  };
  await keep(shown, daemon.subscribeFeedback(filter, soon, { onResume: soon }));
  await refresh();
}

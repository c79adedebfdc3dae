// Keeps a view up to date with the daemon's notifications.

/** @import { Client } from "./client.js" */
/** @import { LessonChanged } from "./protocol.js" */

const BURST_MS = 150;

/**
 * Returns a function that runs `work` shortly, once for a burst of calls and never twice at once.
 * @param {() => unknown} work It shows its own failures.
 */
export function coalesced(work, delayMs = BURST_MS) {
  let due = false;
  let running = Promise.resolve();
  return () => {
    if (due) return running;
    due = true;
    running = running.then(async () => {
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      due = false;
      await Promise.resolve().then(work).catch(reportError);
    });
    return running;
  };
}

/**
 * Cancels a subscription when `signal` aborts, or at once if it already has.
 * @param {AbortSignal | undefined} signal
 * @param {Promise<{cancel(): void}>} subscribing
 */
export async function keepUntil(signal, subscribing) {
  const subscription = await subscribing;
  if (signal?.aborted) subscription.cancel();
  else signal?.addEventListener("abort", () => subscription.cancel());
}

/**
 * Calls `onChange` for the given kinds of `lesson.changed`, and after a reconnect, which may have
 * missed some.
 * @param {Client} client
 * @param {LessonChanged["kind"][]} kinds
 * @param {() => unknown} onChange
 * @param {AbortSignal} [signal]
 */
export function followLessons(client, kinds, onChange, signal) {
  /** @param {LessonChanged} notice */
  const onNotice = ({ kind }) => void (kinds.includes(kind) && onChange());
  return keepUntil(signal, client.subscribeLessons(onNotice, { onResume: onChange }));
}

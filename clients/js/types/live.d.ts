/**
 * Returns a function that runs `work` shortly, once for a burst of calls and never twice at once.
 * @param {() => unknown} work It shows its own failures.
 */
export function coalesced(work: () => unknown, delayMs?: number): () => Promise<void>;
/**
 * Cancels a subscription when `signal` aborts, or at once if it already has.
 * @param {AbortSignal | undefined} signal
 * @param {Promise<{cancel(): void}>} subscribing
 */
export function keepUntil(signal: AbortSignal | undefined, subscribing: Promise<{
    cancel(): void;
}>): Promise<void>;
/**
 * Calls `onChange` for the given kinds of `lesson.changed`, and after a reconnect, which may have
 * missed some.
 * @param {Client} client
 * @param {LessonChanged["kind"][]} kinds
 * @param {() => unknown} onChange
 * @param {AbortSignal} [signal]
 */
export function followLessons(client: Client, kinds: LessonChanged["kind"][], onChange: () => unknown, signal?: AbortSignal): Promise<void>;
import type { Client } from "./client.js";
import type { LessonChanged } from "./protocol.js";

/** @typedef {Record<string, any>} Json */
/**
 * Only what a person typed is `user`. What a host put in their name is `context`.
 * @param {Json} message
 * @returns {"user" | "context" | "assistant" | "tool" | "system" | "developer"}
 */
export function speakerOf({ role, source, callId }: Json): "user" | "context" | "assistant" | "tool" | "system" | "developer";
/**
 * @param {Json} message
 * @param {string} [type]
 * @returns {Json[]}
 */
export function blocksOf({ content }: Json, type?: string): Json[];
/** @param {Json} message */
export function textOf(message: Json): string;
/**
 * A message of the assistant's that says something, as one that only calls tools does not.
 * @param {Json} message
 */
export function isAnswer(message: Json): boolean;
/**
 * A log must name a model, so one that was not told has a stand-in.
 * @param {unknown} model
 */
export function knownModel(model: unknown): string | undefined;
/**
 * A tool's output is in a block up to log format v3, and from v4 in the message itself.
 * @param {Json} message
 */
export function toolResultOf(message: Json): {
    callId: any;
    output: Record<string, any>;
    failed: boolean;
};
/**
 * The images of a message that `session.record` stored. Its blocks have only a mark for each, and
 * its source has the message as the app gave it.
 * @param {Json} message
 * @returns {string[]}
 */
export function recordedImagesOf({ source }: Json): string[];
/**
 * An image block as a `data:` address, if it holds its bytes.
 * @param {Json} block
 * @returns {string | undefined}
 */
export function imageSourceOf(block: Json): string | undefined;
export type Json = Record<string, any>;

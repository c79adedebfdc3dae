// Reading stored messages, whose shape differs a little between log formats and agents.

/** @typedef {Record<string, any>} Json */

/**
 * Only what a person typed is `user`. What a host put in their name is `context`.
 * @param {Json} message
 * @returns {"user" | "context" | "assistant" | "tool" | "system" | "developer"}
 */
export function speakerOf({ role, source, callId }) {
  if (source?.kind === "tool" || callId) return "tool";
  if (["assistant", "system", "developer", "tool"].includes(role)) return role;
  if (!role && !source?.kind) return "assistant";
  if (source?.plugin === "afterword:system") return "system";
  return source?.kind === "user" ? "user" : "context";
}

/**
 * @param {Json} message
 * @param {string} [type]
 * @returns {Json[]}
 */
export function blocksOf({ content }, type) {
  const blocks = Array.isArray(content) ? content : [];
  return blocks.filter((block) => block && (!type || block.type === type));
}

/** @param {Json} message */
export function textOf(message) {
  return blocksOf(message, "text")
    .map((block) => block.text)
    .join("\n");
}

/**
 * A message of the assistant's that says something, as one that only calls tools does not.
 * @param {Json} message
 */
export function isAnswer(message) {
  return speakerOf(message) === "assistant" && Boolean(textOf(message).trim());
}

/**
 * A log must name a model, so one that was not told has a stand-in.
 * @param {unknown} model
 */
export function knownModel(model) {
  return typeof model === "string" && model !== "unknown" ? model : undefined;
}

/**
 * A tool's output is in a block up to log format v3, and from v4 in the message itself.
 * @param {Json} message
 */
export function toolResultOf(message) {
  const output = blocksOf(message, "tool-result")[0] ?? message;
  const callId = output.toolCallId ?? message.callId ?? message.source?.callId;
  return { callId, output, failed: Boolean(output.isError) };
}

/**
 * The images of a message that `session.record` stored. Its blocks have only a mark for each, and
 * its source has the message as the app gave it.
 * @param {Json} message
 * @returns {string[]}
 */
export function recordedImagesOf({ source }) {
  let original;
  try {
    ({ original } = JSON.parse(source.rpcId));
  } catch {
    return [];
  }
  return blocksOf(original ?? {}).flatMap((part) => {
    if (part.image_url) return part.image_url.url ?? part.image_url;
    const { data, media_type: mediaType } = part.source ?? {};
    return (part.type === "image" && imageSourceOf({ data, mediaType })) || [];
  });
}

/**
 * An image block as a `data:` address, if it holds its bytes.
 * @param {Json} block
 * @returns {string | undefined}
 */
export function imageSourceOf(block) {
  const { data, mediaType, url } = { ...block, ...block.attachment };
  return data ? `data:${mediaType};base64,${data}` : url;
}

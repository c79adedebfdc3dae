// One message of a transcript. Its text only ever becomes text nodes.

import { daemon } from "./daemon.js";
import { when } from "./format.js";
import { element } from "./lib/dom.js";

/** @typedef {Record<string, any>} Json */

// Longer text is shown as it is, without looking for code and emphasis in it.
const MAX_STYLED_CHARS = 100_000;
// Captures a fence, and the code up to the next one that is at least as long.
const FENCED = /\n?^[ \t]*(`{3,})[^`\n]*\n([^]*?)(?:\n?^[ \t]*\1`*[ \t]*$\r?\n?|(?![^]))/m;

/**
 * @param {string} sessionId
 * @param {import("./lib/protocol.js").Message} entry
 */
export function messageView(sessionId, { seq, time, message }) {
  const speaker = speakerOf(message);
  const text = textOf(blocksOf(message, "tool-result")[0] ?? message);
  if (speaker !== "user" && speaker !== "assistant") return folded(speaker, text);
  const name = speaker === "user" ? "User" : String(message.source?.model ?? "Assistant");
  const view = element(
    "article",
    { class: speaker, "data-seq": seq },
    element("header", {}, element("b", {}, name), when(time)),
    ...blocksOf(message, "reasoning").map((block) => folded("reasoning", String(block.text))),
    text && element("div", { class: "text" }, ...styled(text)),
    ...blocksOf(message, "image").map(() => element("span", { class: "tag" }, "image")),
    ...blocksOf(message, "tool-call").map((call) => folded(`${call.name}`, `${call.arguments}`)),
  );
  if (speaker === "assistant" && typeof message.id === "string") {
    const thumbs = document.createElement("afterword-rating");
    const lang = navigator.language;
    view.append(
      Object.assign(thumbs, { sessionId, messageId: message.id, lang, transport: daemon }),
    );
  }
  return view;
}

/** @param {Json} message */
function speakerOf({ role, source, callId }) {
  if (source?.kind === "tool" || callId) return "result";
  if (role && role !== "user") return role === "tool" ? "result" : String(role);
  if (!role && !source?.kind) return "assistant";
  return source?.kind === "user" ? "user" : "context";
}

/**
 * @param {Json} message
 * @param {string} type
 * @returns {Json[]}
 */
function blocksOf({ content }, type) {
  return Array.isArray(content) ? content.filter((block) => block?.type === type) : [];
}

/** @param {Json} message */
function textOf(message) {
  return blocksOf(message, "text")
    .map((block) => block.text)
    .join("\n");
}

/**
 * @param {string} label
 * @param {string} text
 */
function folded(label, text) {
  const summary = element("summary", {}, element("b", {}, label), " ", text.slice(0, 200));
  const fill = () => details.append(element("pre", {}, text));
  const details = element("details", { class: "folded" }, summary);
  details.addEventListener("toggle", () => details.childElementCount > 1 || fill());
  return details;
}

/**
 * Fenced code, inline code, bold and headings. The rest of Markdown reads well enough as typed.
 * @param {string} text
 */
function styled(text) {
  if (text.length > MAX_STYLED_CHARS) return [text];
  return text.split(FENCED).flatMap((part, index) => {
    if (index % 3) return index % 3 === 2 ? element("pre", {}, part) : [];
    return part.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*|^#{1,6} .+)/m).map((piece, position) => {
      if (position % 2 === 0) return piece;
      if (piece.startsWith("`")) return element("code", {}, piece.slice(1, -1));
      return element(
        "b",
        {},
        piece.startsWith("*") ? piece.slice(2, -2) : piece.replace(/#+ /, ""),
      );
    });
  });
}

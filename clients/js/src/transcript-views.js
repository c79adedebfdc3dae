// Turns the rows of one session into elements. A tool's result goes under its call, whichever of
// the two is loaded first.

import { element, setChildren } from "./dom.js";
import { languageOf } from "./language.js";
import {
  blocksOf,
  knownModel,
  imageSourceOf,
  isAnswer,
  recordedImagesOf,
  speakerOf,
  textOf,
  toolResultOf,
} from "./messages.js";
import { TRANSCRIPT_WORDS } from "./transcript-text.js";
import { build, codeBlock, image } from "./tree.js";
import "./rating.js";

/** @import { Json } from "./messages.js" */
/** @import { Transport } from "./rating-store.js" */
/** @import { Row } from "./transcript-rows.js" */
/** @import { TranscriptWords } from "./transcript-text.js" */
/** @import { Tree } from "./tree.js" */

/**
 * Hands a request to `afterword render`, and resolves to its reply.
 * @typedef {(request: object) => Promise<any>} Render
 * @typedef {{
 *   action: keyof TranscriptWords["actions"] | "other",
 *   subject: string, details: Tree[], added: number, removed: number,
 * }} Call
 */

// Longer text is shown as it is, since the whole page waits for its rendering.
const MAX_RENDERED_CHARS = 200_000;
const PREVIEW_CHARS = 200;
// Hosts wrap what they inject in tags, which would fill its one line.
const WRAPPERS = /<\/?[\w-]+>/g;
const LONG_PROMPT = /^(?:.*\n){14}|^[^]{1500}/;
// eslint-disable-next-line no-control-regex
const TERMINAL_COLOURS = /\x1b\[[\d;]*m/g;

export class RowViews {
  #session;
  #language = languageOf(document.documentElement);
  /** @type {Map<string, {view: HTMLElement, seq: number}>} By call id, those without a result. */
  #calls = new Map();
  /** @type {Map<string, {view: HTMLElement, seq: number, message: Json}>} Those without a call. */
  #results = new Map();

  /** @type {WeakMap<Element, Json>} The block that each part of an answer shows. */
  #blocks = new WeakMap();

  words = TRANSCRIPT_WORDS[this.#language];

  /** @param {{client: Transport, render: Render, sessionId: string, cwd?: string}} session */
  constructor(session) {
    this.#session = session;
  }

  /**
   * @param {Row[]} rows Consecutive ones, oldest first.
   * @returns {Promise<HTMLElement[]>}
   */
  async of(rows) {
    const rendered = await this.#render(rows);
    const earlierResults = [...this.#results];
    const views = rows.flatMap((row) => this.#view(row, rendered) ?? []);
    this.#joinAll(earlierResults);
    return views;
  }

  /**
   * Updates an answer that has grown since it was shown.
   * @param {HTMLElement} view
   * @param {Row} row
   */
  async revise(view, row) {
    this.#fillAnswer(view, { message: {}, ...row }, await this.#render([row]));
    this.#joinAll([...this.#results]);
  }

  /**
   * Moves results that have lines of their own under their calls, where those are now loaded.
   * @param {[callId: string, result: {view: HTMLElement, seq: number, message: Json}][]} results
   */
  #joinAll(results) {
    for (const [callId, { view, seq, message }] of results) {
      if (!this.#join(message, seq)) continue;
      view.remove();
      this.#results.delete(callId);
    }
  }

  /**
   * Renders each of the assistant's blocks.
   * @param {Row[]} rows
   * @returns {Promise<Map<Json, any>>}
   */
  async #render(rows) {
    const blocks = rows.flatMap(({ message }) =>
      message && speakerOf(message) === "assistant" ? blocksOf(message) : [],
    );
    const texts = blocks.filter(({ text }) => text?.length <= MAX_RENDERED_CHARS);
    const calls = blocks.filter(({ type }) => type === "tool-call");
    if (!texts.length && !calls.length) return new Map();
    const reply = await this.#session.render({
      texts: texts.map(({ text }) => String(text)),
      calls: calls.map(({ name, arguments: given = "" }) => ({
        name: String(name),
        arguments: typeof given === "string" ? given : JSON.stringify(given),
      })),
    });
    if (reply.error) throw new Error(reply.error);
    const renderings = [...reply.texts, ...reply.calls];
    return new Map([...texts, ...calls].map((block, index) => [block, renderings[index]]));
  }

  /**
   * @param {Row} row
   * @param {Map<Json, any>} rendered
   */
  #view({ seq, time, message, reason, unfinished }, rendered) {
    if (unfinished) return element("div", { class: "typed unfinished" }, unfinished);
    if (!message) return this.#ending(reason ?? {});
    const speaker = speakerOf(message);
    if (speaker === "user") return this.#prompt(message, seq, time);
    if (speaker === "assistant") return this.#answer(message, seq, time, rendered);
    if (speaker === "tool") return this.#result(message, seq);
    const preview = textOf(message)
      .slice(0, 2 * PREVIEW_CHARS)
      .replace(WRAPPERS, " ");
    const line = heading(this.words[speaker], preview);
    return folded("context", line, () => this.#output(message));
  }

  /** @param {Json} reason */
  #ending({ kind, error }) {
    const text = new Map(Object.entries(this.words.endings)).get(kind);
    if (!text) return undefined;
    const cause = error?.message && element("span", {}, String(error.message));
    return element("p", { class: `ending ${kind}` }, element("b", {}, text), " ", cause);
  }

  /**
   * Shows a prompt as it was typed: people paste logs and code that Markdown would mangle.
   * @param {Json} message
   * @param {number} seq
   * @param {number} time
   */
  #prompt(message, seq, time) {
    const text = textOf(message);
    const body = element("div", { class: "typed" }, text);
    const long = body.classList.toggle("clipped", LONG_PROMPT.test(text));
    const more = element("button", { type: "button", class: "more" }, this.words.showAll);
    more.addEventListener("click", () => {
      body.classList.remove("clipped");
      more.remove();
    });
    return element(
      "article",
      { class: "user", "data-seq": seq, tabindex: -1 },
      element("header", {}, element("b", {}, this.words.user), this.#time(time)),
      body,
      long && more,
      ...this.#images(message),
    );
  }

  /**
   * @param {Json} message
   * @param {number} seq
   * @param {number} time
   * @param {Map<Json, any>} rendered
   */
  #answer(message, seq, time, rendered) {
    const { client: transport, sessionId } = this.#session;
    const thumbs = typeof message.id === "string" && document.createElement("afterword-rating");
    const view = element(
      "article",
      { class: "assistant", "data-seq": seq, tabindex: -1 },
      element("div", { class: "parts" }),
      element(
        "footer",
        {},
        thumbs && Object.assign(thumbs, { sessionId, messageId: message.id, transport }),
        element("span", { class: "byline" }),
      ),
    );
    this.#fillAnswer(view, { message, seq, time }, rendered);
    return view;
  }

  /**
   * Shows an answer's content. Parts that are already shown stay as they are, unfolded or not.
   * @param {HTMLElement} view
   * @param {{message: Json, seq: number, time: number}} row
   * @param {Map<Json, any>} rendered
   */
  #fillAnswer(view, { message, seq, time }, rendered) {
    const [body, footer] = view.children;
    const shown = [...body.children];
    const parts = blocksOf(message).flatMap((block) => {
      const at = shown.findIndex(
        (part) => JSON.stringify(this.#blocks.get(part)) === JSON.stringify(block),
      );
      const part = at < 0 ? this.#part(block, seq, rendered.get(block)) : shown.splice(at, 1)[0];
      if (part) this.#blocks.set(part, block);
      return part ?? [];
    });
    setChildren(body, parts);
    const model = knownModel(message.source?.model);
    footer.lastElementChild?.replaceChildren(
      model ? element("span", {}, model) : "",
      this.#time(time),
    );
    view.classList.toggle("answer", isAnswer(message));
    view.classList.toggle("step", !isAnswer(message) || blocksOf(message, "tool-call").length > 0);
  }

  /**
   * @param {Json} block
   * @param {number} seq
   * @param {any} rendering
   */
  #part(block, seq, rendering) {
    if (block.type === "tool-call") return this.#call(block, seq, rendering);
    if (block.type === "image") return image(imageSourceOf(block), "", this.words);
    const text = String(block.text ?? "");
    if (!text.trim()) return undefined;
    const body = () =>
      rendering ? this.#prose(rendering) : element("p", { class: "typed" }, text);
    if (block.type !== "reasoning") return body();
    const line = heading(this.words.reasoning, text.slice(0, PREVIEW_CHARS).replaceAll("**", ""));
    return folded("reasoning", line, () => [body()]);
  }

  /**
   * @param {Json} block
   * @param {number} seq
   * @param {Call} call
   */
  #call({ id, name }, seq, { action, subject, details, added, removed }) {
    const { cwd } = this.#session;
    const inProject = cwd && subject.startsWith(cwd) && /[/\\]/.test(subject[cwd.length]);
    const verb = action === "other" ? String(name) : this.words.actions[action];
    const line = [
      ...heading(verb, inProject ? subject.slice(cwd.length + 1) : subject),
      added > 0 && element("span", { class: "added" }, `+${added}`),
      removed > 0 && element("span", { class: "removed" }, `−${removed}`),
    ];
    const view = folded(`tool ${action}`, line, () => [this.#prose(details)]);
    view.firstElementChild?.setAttribute("title", String(name));
    view.dataset.call = String(id);
    this.#calls.set(id, { view, seq });
    return view;
  }

  /**
   * Puts a result under its call, or on a line of its own if the call is not loaded.
   * @param {Json} message
   * @param {number} seq
   */
  #result(message, seq) {
    if (this.#join(message, seq)) return undefined;
    const { callId, output } = toolResultOf(message);
    const view = folded("tool", heading(this.words.result, textOf(output)), () => []);
    this.#fill(view, message);
    this.#results.set(callId, { view, seq, message });
    return view;
  }

  /**
   * Puts a result under its call, if that is loaded. Some models use an id again in a later step.
   * @param {Json} message
   * @param {number} seq
   */
  #join(message, seq) {
    const { callId } = toolResultOf(message);
    const call = this.#calls.get(callId);
    if (!call || call.seq > seq) return false;
    this.#fill(call.view, message);
    return this.#calls.delete(callId);
  }

  /**
   * @param {HTMLElement} view
   * @param {Json} message
   */
  #fill(view, message) {
    const { output, failed } = toolResultOf(message);
    const mark = element("span", { class: "failed" }, this.words.failed);
    if (failed) view.firstElementChild?.append(mark);
    whenOpen(view, () => [element("div", { class: "result" }, ...this.#output(output))]);
  }

  /** @param {Json} message */
  #output(message) {
    const text = textOf(message).replace(TERMINAL_COLOURS, "");
    const shown = [...(text ? [codeBlock(text, this.words)] : []), ...this.#images(message)];
    return shown.length ? shown : [element("span", { class: "absent" }, this.words.noOutput)];
  }

  /** @param {Json} message */
  #images(message) {
    const sources = [
      ...blocksOf(message, "image").map(imageSourceOf),
      ...recordedImagesOf(message),
    ];
    return sources.map((source) => image(source, "", this.words));
  }

  /** @param {Tree[]} trees */
  #prose(trees) {
    return element("div", { class: "prose" }, build(["div", {}, ...trees], this.words));
  }

  /** @param {number} time */
  #time(time) {
    const date = new Date(time);
    const text = date.toLocaleString(this.#language, { dateStyle: "medium", timeStyle: "short" });
    return element("time", {}, text);
  }
}

/**
 * @param {string} label
 * @param {string} subject
 */
function heading(label, subject) {
  const preview = element("span", { class: "subject" }, subject.slice(0, PREVIEW_CHARS));
  return [element("b", {}, label), " ", preview];
}

/**
 * @param {string} kind
 * @param {(Node | string | false)[]} line
 * @param {() => Node[]} content
 */
function folded(kind, line, content) {
  const view = element("details", { class: `folded ${kind}` }, element("summary", {}, ...line));
  whenOpen(view, content);
  return view;
}

/**
 * Adds content when a fold first opens. Most of a session is never unfolded.
 * @param {HTMLElement} view
 * @param {() => Node[]} content
 */
function whenOpen(view, content) {
  const fill = () => view.append(...content());
  if (view.hasAttribute("open")) fill();
  else view.addEventListener("toggle", fill, { once: true });
}

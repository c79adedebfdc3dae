// The client, over any kind of connection. It imports nothing from Node.

import { Connection } from "./connection.js";
import { AfterwordError, fromRefusal, hasCode } from "./errors.js";

/** @import * as p from "./protocol.js" */

export { AfterwordError };

export class Client extends Connection {
  /**
   * Stores what is new in an app's whole message list, which may hold an SDK's objects. Go on
   * with the result's `sessionId`: after an edit or a regenerated answer it is a fork's.
   * @param {string} sessionId
   * @param {readonly object[]} messages
   * @param {Omit<p.ChatParams, "sessionId" | "messages">} [options] In Node, `cwd` defaults to
   *   the current folder.
   * @returns {Promise<p.RecordedChat>}
   */
  record(sessionId, messages, { cwd = currentFolder(), ...options } = {}) {
    return this.call("session.record", { ...options, sessionId, messages: [...messages], cwd });
  }

  /**
   * All that the model sees of a session, ready to send to the API that takes `format`.
   * @param {string} sessionId
   * @param {p.ChatParams["format"]} [format]
   * @returns {Promise<{messages: any[], system?: string}>}
   */
  async history(sessionId, format = "openai") {
    const pages = [];
    for await (const page of this.pages("session.messages", { sessionId, format })) {
      pages.push(/** @type {p.History} */ (page));
    }
    return { messages: pages.flatMap((page) => page.messages), system: pages[0].system };
  }

  /**
   * Yields a session's events in order.
   * @param {string} sessionId
   * @param {{fromSeq?: number, deltas?: boolean}} [options] `deltas: false` leaves out the
   *   `assistant/chunk` events of streamed answers, which is much faster.
   * @returns {AsyncGenerator<p.Event>}
   */
  async *events(sessionId, { fromSeq = 0, deltas } = {}) {
    for (let hasMore = true; hasMore; ) {
      const page = await this.call("session.readFrom", { sessionId, fromSeq, deltas });
      yield* page.events;
      ({ nextSeq: fromSeq, hasMore } = page);
    }
  }

  /**
   * Stores a question and its answer durably, and returns the answer's message id.
   * @param {string} sessionId
   * @param {string} question
   * @param {string} answer
   * @param {{model?: string, provider?: string}} [source]
   * @returns {Promise<string>}
   */
  async recordTurn(sessionId, question, answer, { model = "unknown", provider = "unknown" } = {}) {
    if (typeof question !== "string" || typeof answer !== "string") {
      const advice = "`client.record` takes whole messages, with content parts and tool calls.";
      throw new AfterwordError(
        "invalid-params",
        `The question and the answer must be strings. ${advice}`,
      );
    }
    const asked = textMessage("user", question, { kind: "user" });
    const message = textMessage("assistant", answer, { kind: "model", provider, model });
    for (;;) {
      const { openTurn, lastTurn = 0, nextSeq = 0 } = await this.call("session.get", { sessionId });
      if (openTurn) {
        const advice = `Turn ${openTurn.turn} is still open. Append its end first.`;
        throw new AfterwordError("turn-open", advice, { turn: openTurn.turn });
      }
      const turn = lastTurn + 1;
      /** @type {p.NewEvent[]} */
      const events = [
        { type: "turn/start", data: { turn } },
        { type: "step/start", data: { turn, step: 1 } },
        { type: "user/message", data: asked, surfaceOp: "append" },
        { type: "assistant/message", data: { turn, step: 1, message }, surfaceOp: "append" },
        { type: "step/end", data: { turn, step: 1 } },
        { type: "turn/end", data: { turn, reason: { kind: "completed" } } },
      ];
      try {
        const numbered = events.map((event, index) => ({ ...event, seq: nextSeq + index }));
        await this.append(sessionId, numbered, { flush: true });
        return message.id;
      } catch (error) {
        if (!hasCode(error, "seq-conflict")) throw error;
      }
    }
  }

  /**
   * @param {string} sessionId
   * @returns {Promise<p.Item[]>}
   */
  async ratings(sessionId) {
    const items = [];
    /** @type {p.ListRatingsParams} */
    const params = { sessionId, limit: 2000 };
    do {
      const { value, error } = await this.call("messageFeedback.list", params);
      if (error) throw fromRefusal(error);
      items.push(...(value?.items ?? []));
      params.cursor = value?.nextCursor;
    } while (params.cursor);
    return items;
  }

  /**
   * Sets an answer's whole rating, replacing any. With `ifVersion` only that version is replaced,
   * and with null only a first rating is made; otherwise this throws `version-conflict`.
   * @param {string} sessionId
   * @param {string} messageId
   * @param {p.Rating} rating
   * @param {{note?: string, category?: p.Category, better?: string, ifVersion?: string | null}} [options]
   * @returns {Promise<p.Item>}
   */
  rate(sessionId, messageId, rating, { note, category, better, ifVersion } = {}) {
    const params = { sessionId, messageId, rating, note, category, better };
    return change(ifVersion, (v) => this.call("messageFeedback.put", { ...params, ifVersion: v }));
  }

  /**
   * @param {string} sessionId
   * @param {string} messageId
   * @param {{ifVersion?: string}} [options]
   */
  async unrate(sessionId, messageId, { ifVersion } = {}) {
    const params = { sessionId, messageId };
    await change(ifVersion, (v) =>
      this.call("messageFeedback.delete", { ...params, ifVersion: v }),
    );
  }

  /**
   * Checks a tool call against the lessons before it runs.
   * @param {string} sessionId
   * @param {string} tool
   * @param {unknown} input The call's arguments, as an object or as the JSON that the model wrote.
   * @param {{callId?: string, cwd?: string}} [options] In Node, `cwd` defaults to the current folder.
   * @returns {Promise<string | undefined>} If the call must not run, the result to give the model.
   */
  checkTool(sessionId, tool, input, { callId, cwd = currentFolder() ?? "" } = {}) {
    return refusalOf(this.call("hook.tool", { sessionId, cwd, tool, input, callId }));
  }

  /**
   * Reports a call that has run. Only finish checks need this.
   * @param {string} sessionId
   * @param {string} tool
   * @param {unknown} input
   * @param {{failed?: boolean, callId?: string, cwd?: string}} [options]
   */
  async reportTool(sessionId, tool, input, { failed, callId, cwd = currentFolder() ?? "" } = {}) {
    // With no room for context, no lesson or feedback is marked as delivered.
    const params = { sessionId, cwd, tool, input, failed, callId, maxChars: 0 };
    await refusalOf(this.call("hook.toolResult", params));
  }

  /**
   * Ends the turn, unless a finish check sends the model back.
   * @param {string} sessionId
   * @param {{cwd?: string}} [options]
   * @returns {Promise<string | undefined>} The text to send the model back with.
   */
  checkFinish(sessionId, { cwd = currentFolder() ?? "" } = {}) {
    return refusalOf(this.call("hook.stop", { sessionId, cwd }));
  }

  /**
   * Every page of a method that takes a `cursor`.
   * @template {"session.list" | "session.messages" | "session.search" | "feedback.search"} M
   * @param {M} method
   * @param {p.Methods[M]["params"]} params
   * @returns {AsyncGenerator<p.Methods[M]["result"]>}
   */
  async *pages(method, params) {
    let { cursor } = params;
    do {
      const page = await this.call(method, .../** @type {any} */ ([{ ...params, cursor }]));
      yield page;
      cursor = page.nextCursor;
    } while (cursor);
  }
}

/**
 * As in an agent's hooks, everything goes through if no daemon answers.
 * @param {Promise<p.HookReply>} reply
 */
async function refusalOf(reply) {
  try {
    return (await reply).block ?? undefined;
  } catch (error) {
    if (hasCode(error, "daemon-unavailable") || hasCode(error, "connection-lost")) return undefined;
    throw error;
  }
}

/** @returns {string | undefined} A browser has none. */
function currentFolder() {
  return Reflect.get(globalThis, "process")?.cwd?.();
}

/**
 * @param {string} role
 * @param {string} text
 * @param {Record<string, string>} source
 */
function textMessage(role, text, source) {
  return { id: crypto.randomUUID(), role, content: [{ type: "text", text }], source };
}

/**
 * @template T
 * @param {string | null | undefined} ifVersion Undefined stands for whichever is stored.
 * @param {(version?: string | null) => Promise<{value?: T, error?: p.Refusal}>} send
 * @returns {Promise<T>}
 */
async function change(ifVersion, send) {
  for (let version = ifVersion; ; ) {
    const { value, error } = await send(version);
    if (!error) return /** @type {T} */ (value);
    if (error.code !== "version-conflict" || ifVersion !== undefined) throw fromRefusal(error);
    version = error.current?.version;
  }
}

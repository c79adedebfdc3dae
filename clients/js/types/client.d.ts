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
    record(sessionId: string, messages: readonly object[], { cwd, ...options }?: Omit<p.ChatParams, "sessionId" | "messages">): Promise<p.RecordedChat>;
    /**
     * All that the model sees of a session, ready to send to the API that takes `format`.
     * @param {string} sessionId
     * @param {p.ChatParams["format"]} [format]
     * @returns {Promise<{messages: any[], system?: string}>}
     */
    history(sessionId: string, format?: p.ChatParams["format"]): Promise<{
        messages: any[];
        system?: string;
    }>;
    /**
     * Yields a session's events in order.
     * @param {string} sessionId
     * @param {{fromSeq?: number, deltas?: boolean}} [options] `deltas: false` leaves out the
     *   `assistant/chunk` events of streamed answers, which is much faster.
     * @returns {AsyncGenerator<p.Event>}
     */
    events(sessionId: string, { fromSeq, deltas }?: {
        fromSeq?: number;
        deltas?: boolean;
    }): AsyncGenerator<p.Event>;
    /**
     * Stores a question and its answer durably, and returns the answer's message id.
     * @param {string} sessionId
     * @param {string} question
     * @param {string} answer
     * @param {{model?: string, provider?: string}} [source]
     * @returns {Promise<string>}
     */
    recordTurn(sessionId: string, question: string, answer: string, { model, provider }?: {
        model?: string;
        provider?: string;
    }): Promise<string>;
    /**
     * @param {string} sessionId
     * @returns {Promise<p.Item[]>}
     */
    ratings(sessionId: string): Promise<p.Item[]>;
    /**
     * Sets an answer's whole rating, replacing any. With `ifVersion` only that version is replaced,
     * and with null only a first rating is made; otherwise this throws `version-conflict`.
     * @param {string} sessionId
     * @param {string} messageId
     * @param {p.Rating} rating
     * @param {{note?: string, category?: p.Category, better?: string, ifVersion?: string | null}} [options]
     * @returns {Promise<p.Item>}
     */
    rate(sessionId: string, messageId: string, rating: p.Rating, { note, category, better, ifVersion }?: {
        note?: string;
        category?: p.Category;
        better?: string;
        ifVersion?: string | null;
    }): Promise<p.Item>;
    /**
     * @param {string} sessionId
     * @param {string} messageId
     * @param {{ifVersion?: string}} [options]
     */
    unrate(sessionId: string, messageId: string, { ifVersion }?: {
        ifVersion?: string;
    }): Promise<void>;
    /**
     * Checks a tool call against the lessons before it runs.
     * @param {string} sessionId
     * @param {string} tool
     * @param {unknown} input The call's arguments, as an object or as the JSON that the model wrote.
     * @param {{callId?: string, cwd?: string}} [options] In Node, `cwd` defaults to the current folder.
     * @returns {Promise<string | undefined>} If the call must not run, the result to give the model.
     */
    checkTool(sessionId: string, tool: string, input: unknown, { callId, cwd }?: {
        callId?: string;
        cwd?: string;
    }): Promise<string | undefined>;
    /**
     * Reports a call that has run. Only finish checks need this.
     * @param {string} sessionId
     * @param {string} tool
     * @param {unknown} input
     * @param {{failed?: boolean, callId?: string, cwd?: string}} [options]
     */
    reportTool(sessionId: string, tool: string, input: unknown, { failed, callId, cwd }?: {
        failed?: boolean;
        callId?: string;
        cwd?: string;
    }): Promise<void>;
    /**
     * Ends the turn, unless a finish check sends the model back.
     * @param {string} sessionId
     * @param {{cwd?: string}} [options]
     * @returns {Promise<string | undefined>} The text to send the model back with.
     */
    checkFinish(sessionId: string, { cwd }?: {
        cwd?: string;
    }): Promise<string | undefined>;
    /**
     * Every page of a method that takes a `cursor`.
     * @template {"session.list" | "session.messages" | "session.search" | "feedback.search"} M
     * @param {M} method
     * @param {p.Methods[M]["params"]} params
     * @returns {AsyncGenerator<p.Methods[M]["result"]>}
     */
    pages<M extends "session.list" | "session.messages" | "session.search" | "feedback.search">(method: M, params: p.Methods[M]["params"]): AsyncGenerator<p.Methods[M]["result"]>;
}
import { AfterwordError } from "./errors.js";
import { Connection } from "./connection.js";
import type * as p from "./protocol.js";

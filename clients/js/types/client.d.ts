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

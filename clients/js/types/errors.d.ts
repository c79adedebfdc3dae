/**
 * @param {unknown} error
 * @param {...string} codes
 * @returns {error is AfterwordError}
 */
export function hasCode(error: unknown, ...codes: string[]): error is AfterwordError;
/**
 * The error for a business result of `messageFeedback.*`.
 * @param {import("./protocol.js").Refusal} refusal
 */
export function fromRefusal({ code, ...data }: import("./protocol.js").Refusal): AfterwordError;
/**
 * Any failure of a call. `code` is the protocol's stable word, or one of the client's own:
 * `daemon-unavailable`, `connection-lost`, `client-closed`, `turn-open`.
 */
export class AfterwordError extends Error {
    /**
     * @param {string} code
     * @param {string} message
     * @param {Record<string, any>} [data] The other fields of the error.
     */
    constructor(code: string, message: string, data?: Record<string, any>);
    code: string;
    data: Record<string, any>;
}

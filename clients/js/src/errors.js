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
  constructor(code, message, data = {}) {
    super(message);
    this.name = "AfterwordError";
    this.code = code;
    this.data = data;
  }
}

/**
 * @param {unknown} error
 * @param {...string} codes
 * @returns {error is AfterwordError}
 */
export function hasCode(error, ...codes) {
  return error instanceof AfterwordError && codes.includes(error.code);
}

/**
 * The error for a business result of `messageFeedback.*`.
 * @param {import("./protocol.js").Refusal} refusal
 */
export function fromRefusal({ code, ...data }) {
  const messages = {
    "note-blank": "The note is blank. Write something, or leave it out.",
    "note-too-large": `The note takes ${data.actualBytes} bytes, and may take ${data.maxBytes}.`,
    "session-not-found": `There is no session "${data.sessionId}".`,
    "target-not-found": `The session has no answer with the id "${data.messageId}".`,
    "version-conflict": "The rating is not at the version given. Decide again from `current`.",
  };
  return new AfterwordError(code, messages[code] ?? code, data);
}

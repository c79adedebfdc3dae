/**
 * @typedef {object} Options
 * @property {string} [home] By default `$AFTERWORD_HOME`, else `~/.afterword`.
 * @property {boolean} [start] If false, a missing daemon is `daemon-unavailable`, and an older one
 *   is not replaced.
 * @property {string | string[]} [command] What runs Afterword, if not `afterword` on the PATH.
 */
/**
 * A connected client. It keeps the process alive until `close`.
 * @param {Options} [options]
 */
export function connect(options?: Options): Promise<Client>;
/**
 * Makes bare connections, to relay to a `Client` that runs elsewhere, such as in a webview.
 * @param {Options} [options]
 * @returns {import("./channel.js").Open}
 */
export function opener({ home, start, command }?: Options): import("./channel.js").Open;
export type Options = {
    /**
     * By default `$AFTERWORD_HOME`, else `~/.afterword`.
     */
    home?: string | undefined;
    /**
     * If false, a missing daemon is `daemon-unavailable`, and an older one
     * is not replaced.
     */
    start?: boolean | undefined;
    /**
     * What runs Afterword, if not `afterword` on the PATH.
     */
    command?: string | string[] | undefined;
};
import { Client } from "./client.js";
import { AfterwordError } from "./client.js";
export { AfterwordError, Client };

/**
 * The given folder, else `$AFTERWORD_HOME`, else `~/.afterword`, as a canonical path.
 * @param {string | undefined} given
 */
export function resolveHome(given: string | undefined): string;
/**
 * A connected socket, unless no daemon of this user listens.
 * @param {string} home
 */
export function tryConnect(home: string): Promise<import("net").Socket | undefined>;
/** @param {string} message */
export function unavailable(message: string): AfterwordError;
export const IS_WINDOWS: boolean;
import { AfterwordError } from "./errors.js";

// Where a home's daemon listens, on each system. Nothing is sent to another user's program.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync, realpathSync, statSync } from "node:fs";
import { createConnection } from "node:net";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";

import { AfterwordError } from "./errors.js";

export const IS_WINDOWS = process.platform === "win32";

const MAX_SOCKET_BYTES = 103;
const NOBODY_LISTENS = ["ENOENT", "ENOTDIR", "ECONNREFUSED", "ECONNRESET", "EAGAIN", "ETIMEDOUT"];

/**
 * The given folder, else `$AFTERWORD_HOME`, else `~/.afterword`, as a canonical path.
 * @param {string | undefined} given
 */
export function resolveHome(given) {
  const chosen = given || process.env.AFTERWORD_HOME || "~/.afterword";
  return canonical(resolve(chosen.replace(/^~(?=[/\\]|$)/, homedir)));
}

/**
 * A connected socket, unless no daemon of this user listens.
 * @param {string} home
 */
export async function tryConnect(home) {
  try {
    return await (IS_WINDOWS ? connectToPipe(home) : connectToSocket(home));
  } catch (error) {
    const { code = "" } = /** @type {NodeJS.ErrnoException} */ (error);
    if (NOBODY_LISTENS.includes(code)) return undefined;
    throw unavailable(`Cannot connect to the daemon of ${home}: ${code}.`);
  }
}

/** @param {string} message */
export function unavailable(message) {
  return new AfterwordError("daemon-unavailable", message);
}

/**
 * The path without links, even if its end does not exist yet.
 * @param {string} path
 * @returns {string}
 */
function canonical(path) {
  if (existsSync(path)) return realpathSync(path);
  return dirname(path) === path ? path : join(canonical(dirname(path)), basename(path));
}

/** @param {string} home */
async function connectToSocket(home) {
  let path = join(home, "daemon.sock");
  if (Buffer.byteLength(path) > MAX_SOCKET_BYTES) {
    const digest = createHash("sha256").update(home).digest("hex").slice(0, 32);
    path = `/tmp/afterword-${process.geteuid?.()}/${digest}.sock`;
  }
  const { uid, mode } = statSync(dirname(path));
  // Another user could have put that socket there. A starting daemon explains the refusal.
  return uid !== process.geteuid?.() || mode & 0o022 ? undefined : connected(path);
}

/**
 * Node cannot ask who owns a pipe. But a daemon holds `daemon.pipe` only while the pipe's name is
 * its own, and a name stays another user's while we are connected to it. So the check comes last.
 * @param {string} home
 */
async function connectToPipe(home) {
  const note = join(home, "daemon.pipe");
  if (!isHeld(note)) return undefined;
  const name = readFileSync(note, "utf8");
  if (!name) return undefined;
  const socket = await connected(name);
  if (isHeld(note)) return socket;
  socket.destroy();
  return undefined;
}

/** @param {string} path */
function isHeld(path) {
  try {
    closeSync(openSync(path, "r+"));
    return false;
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code === "EBUSY";
  }
}

/** @param {string} path */
async function connected(path) {
  const socket = createConnection(path);
  await once(socket, "connect");
  // An error is followed by `close`, which is what callers wait for.
  return socket.on("error", () => {});
}

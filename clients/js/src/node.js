// Reaching a home's daemon from Node, and starting one if there is none.

import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, realpathSync, statSync } from "node:fs";
import { createConnection } from "node:net";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { AfterwordError, Client } from "./client.js";

export { AfterwordError, Client };

const START_MS = 20_000;
const MAX_SOCKET_BYTES = 103;
const EXIT_HOME_IN_USE = 3;

/**
 * @typedef {object} Options
 * @property {string} [home] By default `$AFTERWORD_HOME`, else `~/.afterword`.
 * @property {boolean} [start] If false, a missing daemon is `daemon-unavailable`.
 * @property {string | string[]} [command] What runs Afterword, if not `afterword` on the PATH.
 */

/**
 * A connected client. It keeps the process alive until `close`.
 * @param {Options} [options]
 */
export async function connect(options) {
  const client = new Client(opener(options));
  await client.call("daemon.info");
  return client;
}

/**
 * Makes bare connections, to relay to a `Client` that runs elsewhere, such as in a webview.
 * @param {Options} [options]
 * @returns {import("./channel.js").Open}
 */
export function opener({ home, start = true, command = "afterword" } = {}) {
  if (process.platform === "win32") throw unavailable("Windows is not supported yet. Use WSL.");
  const chosen = home || process.env.AFTERWORD_HOME || "~/.afterword";
  const folder = canonical(resolve(chosen.replace(/^~(?=\/|$)/, homedir)));
  return async ({ onMessage, onClose }) => {
    const socket = await reach(folder, start ? [command].flat() : undefined);
    // An error is followed by `close`, which fails the calls in flight.
    socket.on("error", () => {}).once("close", onClose);
    const lines = createInterface({ input: socket })
      .on("line", onMessage)
      .on("error", () => {});
    // What a killed daemon left of its last message is no message.
    socket.prependOnceListener("end", () => lines.off("line", onMessage));
    return { send: (line) => socket.write(`${line}\n`), close: () => socket.destroy() };
  };
}

/**
 * The path without links, even if its end does not exist yet.
 * @param {string} path
 * @returns {string}
 */
function canonical(path) {
  return existsSync(path) ? realpathSync(path) : join(canonical(dirname(path)), basename(path));
}

/** @param {string} home */
function socketPath(home) {
  const inside = join(home, "daemon.sock");
  if (Buffer.byteLength(inside) <= MAX_SOCKET_BYTES) return inside;
  const digest = createHash("sha256").update(home).digest("hex").slice(0, 32);
  return `/tmp/afterword-${process.geteuid?.()}/${digest}.sock`;
}

/**
 * A stopping daemon removes its socket first and releases its lock last, and several clients may
 * be starting one at once, so this goes between connecting and spawning.
 * @param {string} home
 * @param {string[] | undefined} command
 */
async function reach(home, command) {
  const deadline = AbortSignal.timeout(START_MS);
  while (!deadline.aborted) {
    const socket = await tryConnect(socketPath(home));
    if (socket) return socket;
    if (!command) throw unavailable(`No daemon is running on ${home}.`);
    if (!(await startDaemon(home, command, deadline))) await sleep(50);
  }
  throw unavailable(`A daemon owns ${home} but does not answer. Its pid is in daemon.lock there.`);
}

/** @param {string} path */
async function tryConnect(path) {
  try {
    const { uid, mode } = statSync(dirname(path));
    // Another user could have put that socket there. A starting daemon explains the refusal.
    if (uid !== process.geteuid?.() || mode & 0o022) return undefined;
    const socket = createConnection(path);
    await once(socket, "connect");
    return socket;
  } catch (error) {
    const { code = "" } = /** @type {NodeJS.ErrnoException} */ (error);
    if (["ENOENT", "ENOTDIR", "ECONNREFUSED", "ECONNRESET", "EAGAIN"].includes(code)) return;
    throw unavailable(`Cannot connect to ${path}: ${code}.`);
  }
}

/**
 * Whether a new daemon is listening. False if another one has the lock.
 * @param {string} home
 * @param {string[]} command
 * @param {AbortSignal} signal
 */
async function startDaemon(home, [program, ...words], signal) {
  const starter = spawn(program, [...words, "serve", "--detach", "--home", home], {
    stdio: ["ignore", "ignore", "pipe"],
    detached: true,
    signal,
  });
  const ended = Promise.all([once(starter, "exit"), text(starter.stderr)]);
  const [[code], complaint] = await ended.catch((error) => {
    if (signal.aborted) return [[EXIT_HOME_IN_USE], ""];
    const advice = "Install Afterword, or give its path as the `command` option.";
    throw unavailable(`Cannot run ${program} (${error.code}). ${advice}`);
  });
  if (code === 0 || code === EXIT_HOME_IN_USE) return code === 0;
  const reason = String(complaint)
    .trim()
    .replace(/^afterword: /, "");
  throw unavailable(reason || `The daemon exited with code ${code}.`);
}

/** @param {string} message */
function unavailable(message) {
  return new AfterwordError("daemon-unavailable", message);
}

// Reaching a home's daemon from Node: starting one if there is none, and replacing an older one.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { basename, join, parse, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { AfterwordError, Client } from "./client.js";
import { IS_WINDOWS, resolveHome, tryConnect, unavailable } from "./node-address.js";
import { VERSION } from "./protocol.js";

export { AfterwordError, Client };

// A first start compiles every module, and on Windows a virus scanner reads each as well.
const START_MS = IS_WINDOWS ? 60_000 : 20_000;
const EXIT_HOME_IN_USE = 3;
// The clients of another, older installation may be quicker to start theirs again.
const MAX_REPLACEMENTS = 3;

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
  const folder = resolveHome(home);
  return async ({ onMessage, onClose }) => {
    const socket = await reach(folder, start ? [command].flat() : undefined);
    // What a killed daemon left of its last line stays here, since it is no message.
    let partial = "";
    socket.setEncoding("utf8").once("close", onClose);
    socket.on("data", (/** @type {string} */ data) => {
      const lines = data.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      for (const line of lines) onMessage(line);
    });
    return { send: (line) => sendLine(socket, line), close: () => socket.destroy() };
  };
}

/**
 * The lines of one tick go out in one write.
 * @param {import("node:net").Socket} socket
 * @param {string} line
 */
function sendLine(socket, line) {
  if (!socket.writableCorked) {
    socket.cork();
    process.nextTick(() => socket.uncork());
  }
  socket.write(`${line}\n`);
}

/**
 * A stopping daemon stops listening first and releases its lock last, and several clients may be
 * starting one at once, so this goes between connecting and spawning.
 * @param {string} home
 * @param {string[] | undefined} command
 */
async function reach(home, command) {
  const deadline = AbortSignal.timeout(START_MS);
  let replacements = 0;
  while (!deadline.aborted) {
    const outdated =
      command && replacements < MAX_REPLACEMENTS && (await outdatedOwner(home, command, deadline));
    const socket = await tryConnect(home);
    if (socket && !(outdated && outdated === ownerOf(home)?.pid)) return socket;
    if (socket) {
      replacements += 1;
      await dismiss(socket, deadline);
    } else if (!command) throw unavailable(`No daemon is running on ${home}.`);
    else if (!(await startDaemon(home, command, deadline))) await sleep(50);
  }
  throw unavailable(`A daemon (pid ${ownerOf(home)?.pid}) owns ${home} but does not answer.`);
}

/**
 * What the last daemon wrote in its lock. The first release did not give its version.
 * @param {string} home
 * @returns {{pid: number, version: string} | undefined}
 */
function ownerOf(home) {
  try {
    return { version: "0.1.0", ...JSON.parse(readFileSync(join(home, "daemon.lock"), "utf8")) };
  } catch {
    return undefined;
  }
}

/**
 * The pid of a daemon that is older than this client, and than the one that `command` would start.
 * @param {string} home
 * @param {string[]} command
 * @param {AbortSignal} signal
 */
async function outdatedOwner(home, command, signal) {
  const owner = ownerOf(home);
  if (!owner || !isOlder(owner.version, VERSION)) return undefined;
  const installed = await run([...command, "--version"], signal).catch(() => undefined);
  return installed && isOlder(owner.version, installed.output) ? owner.pid : undefined;
}

/**
 * By the three numbers of a release.
 * @param {string} version
 * @param {string} than
 */
function isOlder(version, than) {
  const [theirs, ours] = [version, than].map((each) => /\d+\.\d+\.\d+/.exec(each)?.[0] ?? "");
  return theirs.localeCompare(ours, "en", { numeric: true }) < 0;
}

/**
 * It stops as for `afterword stop`, and hangs up only after it has stopped listening.
 * @param {import("node:net").Socket} socket
 * @param {AbortSignal} signal
 */
async function dismiss(socket, signal) {
  socket.resume().write('{"jsonrpc":"2.0","id":0,"method":"daemon.shutdown"}\n');
  await once(socket, "close", { signal }).catch(() => socket.destroy());
}

/**
 * Whether a new daemon is listening. False if another one has the lock.
 * @param {string} home
 * @param {string[]} command
 * @param {AbortSignal} signal
 */
async function startDaemon(home, command, signal) {
  const words = [...command, "serve", "--detach", "--home", home];
  const { code, complaint } = await run(words, signal).catch((error) => {
    if (signal.aborted) return { code: EXIT_HOME_IN_USE, complaint: "" };
    const advice = "Install Afterword, or give its path as the `command` option.";
    throw unavailable(`Cannot run ${command[0]} (${error.code}). ${advice}`);
  });
  if (code === 0 || code === EXIT_HOME_IN_USE) return code === 0;
  const reason = complaint.trim().replace(/^afterword: /, "");
  throw unavailable(reason || `The daemon exited with code ${code}.`);
}

/**
 * @param {string[]} command
 * @param {AbortSignal} signal
 */
async function run([program, ...words], signal) {
  const child = spawn(basename(program) === program ? program : resolve(program), words, {
    stdio: ["ignore", "pipe", "pipe"],
    signal,
    // Windows would open a console for a detached launcher's Python. It would also look for the
    // program in the caller's folder, and keep that folder from being removed.
    ...(IS_WINDOWS ? { windowsHide: true, cwd: parse(process.execPath).root } : { detached: true }),
  });
  const ended = Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
  const [[code], output, complaint] = await ended;
  return { code: /** @type {number | null} */ (code), output, complaint };
}

// `afterword render`, which turns Markdown and tool calls into what the shared transcript shows.

import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { createInterface } from "node:readline";

/** One process. It answers in the order asked, and after its end refuses everything. */
export class Renderer {
  #child;
  /** @type {{resolve(reply: unknown): void, reject(error: Error): void}[]} */
  #waiting = [];
  hasEnded = false;

  /** @param {string} program */
  constructor(program) {
    this.#child = spawn(program, ["render"], {
      cwd: homedir(),
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    });
    const end = () => {
      this.hasEnded = true;
      const error = new Error("`afterword render` has stopped. Is Afterword up to date?");
      for (const { reject } of this.#waiting.splice(0)) reject(error);
    };
    this.#child.on("error", end).on("close", end).stdin.on("error", end);
    createInterface({ input: this.#child.stdout }).on("line", (line) =>
      this.#waiting.shift()?.resolve(JSON.parse(line)),
    );
  }

  /** @param {unknown} request */
  render(request) {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ resolve, reject });
      this.#child.stdin.write(`${JSON.stringify(request)}\n`);
    });
  }

  dispose() {
    this.hasEnded = true;
    this.#child.stdin.end();
  }
}

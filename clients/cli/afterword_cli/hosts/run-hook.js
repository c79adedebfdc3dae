// Running Afterword's hook from a plugin. `afterword setup` fills in the constants.

import { execFile } from "node:child_process";
import { appendFile } from "node:fs/promises";

/** @type {string[]} */
const COMMAND = [];
const FAILURES_FILE = "";
const TIMEOUT_MS = 30_000;

// Whatever might be a rating. The hook decides.
export const RATING = /^\s*[-+－＋−][1１][:：]/u;

/**
 * Run the hook with the input that Claude Code would give it. Never throws: if the hook cannot
 * run, the prompt or call goes through, and only a rating is blocked and given back.
 *
 * Beyond Claude Code's fields, `mid_turn` says that the agent is working, and `no_context` that
 * nothing can be given to the model at this event.
 * @param {string} event
 * @param {Record<string, unknown> & { prompt?: string }} input
 * @returns {Promise<{ block?: string, context?: string, message?: string }>}
 */
export async function runHook(event, input) {
  try {
    /** @type {string} */
    const printed = await new Promise((resolve, reject) => {
      const [program, ...words] = COMMAND;
      const options = { windowsHide: true, timeout: TIMEOUT_MS };
      const child = execFile(program, words, options, (error, stdout) =>
        error ? reject(error) : resolve(stdout),
      );
      child.stdin?.on("error", reject).end(JSON.stringify({ hook_event_name: event, ...input }));
    });
    const { reason, systemMessage, hookSpecificOutput: specific } = JSON.parse(printed || "{}");
    return {
      block: reason ?? specific?.permissionDecisionReason,
      context: specific?.additionalContext,
      message: systemMessage,
    };
  } catch (error) {
    await appendFile(FAILURES_FILE, "missing\n", { mode: 0o600 }).catch(() => {});
    if (!RATING.test(input.prompt ?? "")) return {};
    return { block: `Afterword could not save this rating. ${error}\nYou typed: ${input.prompt}` };
  }
}

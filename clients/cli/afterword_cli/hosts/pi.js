// Afterword for pi: `-1: why` rates the last answer, and the model is told of it with the next
// prompt. `afterword setup pi --apply` writes this file, and `--undo` removes it.

import { execFile } from "node:child_process";

/** @type {string[]} */
const COMMAND = [];

// Whatever might be a rating. The hook decides.
const RATING = /^\s*[-+－＋−][1１][:：]/u;

/**
 * The hook's output, which is empty if it has nothing to say.
 * @param {import("@earendil-works/pi-coding-agent").ExtensionContext} ctx
 * @param {string} [prompt]
 * @returns {Promise<{ reason?: string, hookSpecificOutput?: { additionalContext: string } }>}
 */
async function runHook(ctx, prompt) {
  const payload = {
    session_id: ctx.sessionManager.getSessionId(),
    transcript_path: ctx.sessionManager.getSessionFile(),
    cwd: ctx.cwd,
    prompt,
  };
  /** @type {string} */
  const printed = await new Promise((resolve, reject) => {
    const [program, ...words] = COMMAND;
    const child = execFile(program, words, { windowsHide: true }, (error, stdout) =>
      error ? reject(error) : resolve(stdout),
    );
    child.stdin?.on("error", reject).end(JSON.stringify(payload));
  });
  return JSON.parse(printed || "{}");
}

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function (pi) {
  pi.on("input", async ({ text, source }, ctx) => {
    if (source === "extension" || !RATING.test(text)) return { action: "continue" };
    const { reason } = await runHook(ctx, text).catch((error) => ({
      reason: `Afterword could not save this rating. ${error.message}\nYou typed: ${text}`,
    }));
    if (!reason) return { action: "continue" };
    if (ctx.hasUI) ctx.ui.notify(reason, "info");
    else console.error(reason);
    return { action: "handled" };
  });

  pi.on("before_agent_start", async (_event, ctx) => {
    // A broken hook never stands in a prompt's way. `afterword doctor` says what is wrong with it.
    const output = await runHook(ctx).catch(() => undefined);
    const content = output?.hookSpecificOutput?.additionalContext;
    return content ? { message: { customType: "afterword", content, display: false } } : undefined;
  });

  // pi does not tell an MCP server which conversation is calling.
  pi.on("tool_call", ({ toolName, input }, ctx) => {
    if (!toolName.startsWith("mcp__afterword__")) return;
    /** @type {Record<string, unknown>} */ (input).sessionId ||= ctx.sessionManager.getSessionId();
  });
}

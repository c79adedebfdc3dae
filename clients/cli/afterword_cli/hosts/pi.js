// Afterword for pi: gives the model your lessons, stops a call that breaks one, and takes `-1: why`
// as a rating. `afterword setup pi --apply` writes this file, and `--undo` removes it.

import { RATING, runHook } from "./run-hook.js";

const CHECKED_TOOLS = ["bash", "powershell", "edit", "write"];

/** @typedef {import("@earendil-works/pi-coding-agent").ExtensionContext} Context */

/**
 * Run the hook, and show the user its message.
 * @param {Context} ctx
 * @param {string} event
 * @param {Record<string, unknown>} input
 */
async function ask(ctx, event, input) {
  const reply = await runHook(event, {
    session_id: ctx.sessionManager.getSessionId(),
    transcript_path: ctx.sessionManager.getSessionFile(),
    cwd: ctx.cwd,
    ...input,
  });
  if (reply.message) show(ctx, reply.message);
  return reply;
}

/**
 * @param {Context} ctx
 * @param {string} text
 */
function show(ctx, text) {
  if (ctx.hasUI) ctx.ui.notify(text, "info");
  else console.error(text);
}

/** @param {string} content */
const hidden = (content) => ({ customType: "afterword", content, display: false });

/** @param {{ toolName: string, input: unknown, toolCallId: string }} call */
const describe = (call) => ({
  tool_name: call.toolName,
  tool_input: call.input,
  tool_use_id: call.toolCallId,
});

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function (pi) {
  /** @type {string | undefined} What a person typed, until its turn starts. */
  let typed;
  let working = false;
  let sentBack = false;

  pi.on("input", async ({ text, source, streamingBehavior }, ctx) => {
    typed = undefined;
    if (source === "extension") return { action: "continue" };
    const midTurn = streamingBehavior !== undefined;
    // pi may still compact before the turn starts, so an ordinary prompt's hook runs only then.
    if (!midTurn && !RATING.test(text)) {
      typed = text;
      return { action: "continue" };
    }
    const input = { prompt: text, mid_turn: midTurn, no_context: !midTurn };
    const { block, context } = await ask(ctx, "UserPromptSubmit", input);
    if (context) pi.sendMessage(hidden(context), { deliverAs: "steer" });
    if (block) show(ctx, block);
    return { action: block ? "handled" : "continue" };
  });

  pi.on("before_agent_start", async (_event, ctx) => {
    const { context } = await ask(ctx, "UserPromptSubmit", { prompt: typed });
    [typed, sentBack] = [undefined, false];
    return context ? { message: hidden(context) } : undefined;
  });

  pi.on("agent_start", () => void (working = true));
  pi.on("agent_end", () => void (working = false));

  // After the turn's last step, a message would start another. The next prompt gets the lessons.
  pi.on("session_compact", async ({ willRetry }, ctx) => {
    const input = { source: "compact", no_context: !working && !willRetry };
    const { context } = await ask(ctx, "SessionStart", input);
    if (context) pi.sendMessage(hidden(context), { deliverAs: "steer" });
  });

  pi.on("session_tree", async (_event, ctx) => {
    await ask(ctx, "SessionStart", { source: "rewind", no_context: true });
  });

  pi.on("tool_call", async (call, ctx) => {
    // pi does not tell an MCP server which conversation is calling.
    if (call.toolName.startsWith("mcp__afterword__")) {
      const input = /** @type {Record<string, unknown>} */ (call.input);
      input.sessionId ||= ctx.sessionManager.getSessionId();
    }
    if (!CHECKED_TOOLS.includes(call.toolName)) return undefined;
    const { block } = await ask(ctx, "PreToolUse", describe(call));
    return block ? { block: true, reason: block } : undefined;
  });

  pi.on("tool_result", async (result, ctx) => {
    if (!CHECKED_TOOLS.includes(result.toolName)) return;
    const event = result.isError ? "PostToolUseFailure" : "PostToolUse";
    const { context } = await ask(ctx, event, describe(result));
    if (context) pi.sendMessage(hidden(context), { deliverAs: "steer" });
  });

  pi.on("agent_before_settle", async ({ outcome, entries }, ctx) => {
    if (outcome !== "completed") return undefined;
    const { block } = await ask(ctx, "Stop", { stop_hook_active: sentBack });
    if (!block) return undefined;
    sentBack = true;
    return { continue: true, entries: [...entries, { type: "custom_message", ...hidden(block) }] };
  });
}

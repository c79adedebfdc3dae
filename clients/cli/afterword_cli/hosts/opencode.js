// Afterword for OpenCode: gives the model your lessons, stops a call that breaks one, and takes
// `-1: why` as a rating. `afterword setup opencode --apply` writes this file; `--undo` removes it.

import { runHook } from "./run-hook.js";

/** @type {string[]} */
const MCP_COMMAND = [];

const CHECKED_TOOLS = ["bash", "edit", "write", "multiedit", "apply_patch"];
// A refused prompt makes OpenCode show an error, which our receipt has to follow and replace.
const RECEIPT_DELAY_MS = 300;
const TOAST_MS = 10_000;
// `opencode run` shows no toast, quotes its arguments, and exits as soon as a turn ends.
const IS_RUN = process.argv.includes("run");

/**
 * What the plugin knows of one session.
 * @typedef {object} Session
 * @property {{ session_id: string, agent_id?: string }} ids A subagent comes under its root's id.
 * @property {import("@opencode-ai/sdk").UserMessage} [prompt] The latest, until its turn ends.
 * @property {boolean} [sentBack] A finish check has sent the agent back in this turn.
 * @property {ReturnType<typeof runHook>} [stopping] The stop hook, which OpenCode does not await.
 * @property {boolean} [compacting] The model's next text is a summary.
 * @property {boolean} [rewound]
 */

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Afterword = async ({ client, directory }) => {
  /** @type {Map<string, Session>} */
  const sessions = new Map();

  /**
   * @param {string} id
   * @returns {Promise<Session>}
   */
  async function load(id) {
    const known = sessions.get(id);
    if (known) return known;
    const parent = (await client.session.get({ path: { id } }).catch(() => null))?.data?.parentID;
    const root = parent && (await load(parent)).ids.session_id;
    const session = { ids: root ? { session_id: root, agent_id: id } : { session_id: id } };
    sessions.set(id, session);
    return session;
  }

  /**
   * Run the hook, and show the user its message.
   * @param {Session} session
   * @param {string} event
   * @param {Record<string, unknown>} input
   */
  async function ask(session, event, input) {
    const reply = await runHook(event, { ...session.ids, cwd: directory, ...input });
    if (reply.message) show(reply.message, 0);
    return reply;
  }

  /**
   * @param {string} message
   * @param {number} delay
   */
  function show(message, delay) {
    if (IS_RUN) console.error(message);
    const body = { message, variant: /** @type {const} */ ("info"), duration: TOAST_MS };
    setTimeout(() => client.tui.showToast({ body }).catch(() => {}), delay);
  }

  /**
   * @param {{ tool: string, callID: string }} call
   * @param {unknown} args
   */
  const describe = (call, args) => ({
    tool_name: call.tool,
    tool_input: args,
    tool_use_id: call.callID,
  });

  /**
   * Send the agent back if a finish check says so. OpenCode cannot hold a turn's end, so this
   * starts a new turn.
   * @param {string} id
   * @param {Session} session
   */
  async function checkFinish(id, session) {
    const { prompt } = session;
    session.prompt = undefined;
    if (!prompt || session.ids.agent_id) return;
    session.stopping = ask(session, "Stop", { stop_hook_active: session.sentBack || IS_RUN });
    const { block } = await session.stopping;
    if (!block) return;
    session.sentBack = true;
    const parts = [{ type: /** @type {const} */ ("text"), text: block, synthetic: true }];
    const body = { agent: prompt.agent, model: prompt.model, parts };
    await client.session.promptAsync({ path: { id }, body }).catch(() => {});
  }

  return {
    async config(config) {
      (config.mcp ??= {}).afterword ??= { type: "local", command: MCP_COMMAND };
    },

    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID;
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const session = await load(sessionID);
      await session.stopping;
      if (session.rewound) {
        await ask(session, "SessionStart", { source: "rewind", no_context: true });
      }
      session.rewound = session.compacting = false;
      const texts = parts.flatMap((p) => (p.type === "text" && !p.synthetic ? [p.text] : []));
      const input = { prompt: session.ids.agent_id ? undefined : unquoted(texts.join("\n")) };
      const { block, context } = await ask(session, "UserPromptSubmit", input);
      if (block) {
        // Throwing is the only way to keep a prompt from the model.
        show(block, RECEIPT_DELAY_MS);
        throw new Error(block);
      }
      session.prompt = message;
      if (texts.length) session.sentBack = false;
      if (!context) return;
      // Parts are ordered by id.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}_afterword`;
      const place = { id, sessionID, messageID: message.id };
      parts.push({ ...place, type: "text", text: context, synthetic: true });
    },

    async "tool.execute.before"(call, { args }) {
      // OpenCode does not tell an MCP server which conversation is calling.
      if (call.tool.startsWith("afterword_")) args.sessionId ||= call.sessionID;
      if (!CHECKED_TOOLS.includes(call.tool)) return;
      const { block } = await ask(await load(call.sessionID), "PreToolUse", describe(call, args));
      if (block) throw new Error(block);
    },

    async "tool.execute.after"(call, result) {
      if (!CHECKED_TOOLS.includes(call.tool)) return;
      const failed = call.tool === "bash" && result.metadata?.exit !== 0;
      const event = failed ? "PostToolUseFailure" : "PostToolUse";
      const { context } = await ask(await load(call.sessionID), event, describe(call, call.args));
      if (context) result.output += `\n\n${context}`;
    },

    async "experimental.session.compacting"({ sessionID }) {
      (await load(sessionID)).compacting = true;
    },

    // The lessons go into the summary, since no prompt need follow a compaction.
    async "experimental.text.complete"({ sessionID }, summary) {
      const session = sessions.get(sessionID);
      if (!session?.compacting) return;
      session.compacting = false;
      const { context } = await ask(session, "SessionStart", { source: "compact" });
      if (context) summary.text += `\n\n${context}`;
    },

    async event({ event }) {
      if (event.type === "session.updated" && event.properties.info.revert) {
        (await load(event.properties.info.id)).rewound = true;
      } else if (event.type === "session.error" || event.type === "session.idle") {
        const id = event.properties.sessionID ?? "";
        const session = sessions.get(id);
        if (!session) return;
        // A turn that failed, or that the user interrupted, must not be continued.
        if (event.type === "session.error") session.prompt = undefined;
        else await checkFinish(id, session);
      }
    },
  };
};

/**
 * Undo the quoting that `opencode run` gives an argument with spaces.
 * @param {string} prompt
 */
function unquoted(prompt) {
  const isQuoted = IS_RUN && /^".*"$/s.test(prompt);
  return isQuoted ? prompt.slice(1, -1).replaceAll('\\"', '"') : prompt;
}

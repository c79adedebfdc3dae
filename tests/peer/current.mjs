// Current DSH's libraries behind newline-delimited JSON-RPC 2.0 on stdio, for the benchmark.
// Usage: node current.mjs LIBRARIES HOME
// Only storage and ratings are mounted: no telemetry, provider or web plugin.

import { createInterface } from "node:readline";

import { mounted } from "./mount_current.mjs";

const context = await mounted(...process.argv.slice(2), {
  "dsh-message-feedback": { maxNoteBytes: 8192 },
});

async function withLog(sessionId, access, use) {
  const handle = await context.sessionPersistence.open(sessionId, access);
  try {
    return await use(handle);
  } finally {
    await handle.close();
  }
}

const methods = {
  // Opening an older log for writing stores it anew, in the current format.
  "session.upgrade": ({ sessionId }) => withLog(sessionId, "write", () => ({})),
  async "session.readFrom"({ sessionId }) {
    const { events } = await withLog(sessionId, "read", (handle) => handle.read());
    return { events, nextSeq: events.length };
  },
  "messageFeedback.put": (params) => context.messageFeedback.put(params),
};

async function answer({ method, params }) {
  if (!methods[method]) return { error: { code: -32601, message: "Method not found" } };
  try {
    return { result: await methods[method](params) };
  } catch (error) {
    return { error: { code: -32000, message: error.message } };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, ...(await answer(request)) }));
}
await context.fiber.dispose();

// An app on each API, plain and streamed. It records each step, and sends the history back.

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { connect } from "afterword";

const schema = { type: "object", properties: { city: { type: "string" } } };
const [gpt, claude] = [new OpenAI(), new Anthropic()];

const steps = {
  async openai(messages, streamed) {
    const tools = [{ type: "function", function: { name: "weather", parameters: schema } }];
    const request = { model: "mock", messages, tools };
    const answer = streamed
      ? await gpt.chat.completions.stream(request).finalMessage()
      : (await gpt.chat.completions.create(request)).choices[0].message;
    const result = ({ id }) => ({ role: "tool", tool_call_id: id, content: "rain" });
    return [tools, [answer, ...(answer.tool_calls ?? []).map(result)]];
  },

  async "openai-responses"(input, streamed) {
    const tools = [{ type: "function", name: "weather", parameters: schema }];
    const request = { model: "mock", input, tools };
    const { output } = await (streamed
      ? gpt.responses.stream(request).finalResponse()
      : gpt.responses.create(request));
    const result = ({ call_id }) => ({ type: "function_call_output", call_id, output: "rain" });
    return [tools, [...output, ...output.filter((item) => item.call_id).map(result)]];
  },

  async anthropic(messages, streamed) {
    const tools = [{ name: "weather", input_schema: schema }];
    const request = { model: "mock", max_tokens: 100, messages, tools };
    const answer = await (streamed
      ? claude.messages.stream(request).finalMessage()
      : claude.messages.create(request));
    const result = ({ id }) => ({ type: "tool_result", tool_use_id: id, content: "rain" });
    const content = answer.content.filter((block) => block.type === "tool_use").map(result);
    const said = { role: "assistant", content: answer.content };
    return [tools, content.length ? [said, { role: "user", content }] : [answer]];
  },
};

const client = await connect({ start: false });
for (const [format, step] of Object.entries(steps)) {
  for (const streamed of [false, true]) {
    const [session, held] = [`${format} ${streamed}`, [{ role: "user", content: "Weather?" }]];
    let saved;
    for (let round = 0; round < 2; round++) {
      const [tools, more] = await step(held, streamed);
      held.push(...more);
      saved = await client.record(session, held, { format, model: "mock", tools });
    }
    await client.rate(saved.sessionId, saved.messageIds.at(-1), "positive");
    await step([...(await client.history(session, format)).messages, held[0]], streamed);
  }
}
await client.close();

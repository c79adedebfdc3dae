// Times calls of the JavaScript client. Usage: node timed_calls.mjs HOME
// Each line of input is [method, params], and each line of output is {ms, result} or {error}.

import { createInterface } from "node:readline";

import { connect } from "../../clients/js/src/node.js";

const client = await connect({ home: process.argv[2], start: false });
for await (const line of createInterface({ input: process.stdin })) {
  const [method, params] = JSON.parse(line);
  const start = performance.now();
  try {
    const result = await client.call(method, params);
    console.log(JSON.stringify({ ms: performance.now() - start, result }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
await client.close();

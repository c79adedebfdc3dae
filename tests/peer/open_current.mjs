// Opens sessions with current DSH's libraries, which upgrade each log in memory and write nothing.
// Usage: node open_current.mjs LIBRARIES HOME < ids.json
// Only storage is mounted: no telemetry, provider or web plugin.

import { json } from "node:stream/consumers";

import { mounted } from "./mount_current.mjs";

const context = await mounted(...process.argv.slice(2));

async function open(id) {
  const handle = await context.sessionPersistence.open(id, "read");
  try {
    return { events: (await handle.read()).events };
  } finally {
    await handle.close();
  }
}

const results = [];
for (const id of await json(process.stdin)) {
  results.push(await open(id).catch((error) => ({ refusal: `${id}: ${error.message}` })));
}
console.log(JSON.stringify(results));
await context.fiber.dispose();

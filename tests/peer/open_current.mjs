// Opens sessions with current DSH's libraries, which upgrade each log in memory and write nothing.
// Usage: node open_current.mjs LIBRARIES HOME < ids.json
// Only storage is mounted: no telemetry, provider or web plugin.

import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [libraries, home] = process.argv.slice(2).map((path) => resolve(path));
const require = createRequire(join(libraries, "package.json"));
const load = (name) => import(pathToFileURL(require.resolve(`@deepseek-ai/${name}`)));

const context = new (await load("cordis")).Context();
async function mount(name, config) {
  const module = await load(name);
  await context.plugin(module.default ?? module, config);
}
await mount("dsh-session");
await mount("dsh-session-persistence-jsonl", { root: join(home, "sessions"), compression: "zstd" });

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

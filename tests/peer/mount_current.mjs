// Loads current DSH's storage from the folder that `.ci/install/dsh` unpacks.

import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

/** A context with the sessions of `home`, and with `plugins`: each one's settings by its name. */
export async function mounted(libraries, home, plugins = {}) {
  process.env.DSH_HOME = resolve(home);
  const require = createRequire(resolve(libraries, "package.json"));
  const load = (name) => import(pathToFileURL(require.resolve(`@deepseek-ai/${name}`)));
  const context = new (await load("cordis")).Context();
  const storage = {
    "dsh-session": undefined,
    "dsh-session-persistence-jsonl": { root: resolve(home, "sessions"), compression: "zstd" },
  };
  for (const [name, settings] of Object.entries({ ...storage, ...plugins })) {
    const module = await load(name);
    await context.plugin(module.default ?? module, settings);
  }
  return context;
}

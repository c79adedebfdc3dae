// A .vsix holds no node_modules, so the JavaScript client is bundled into each side.

import { build } from "esbuild";

const common = { absWorkingDir: import.meta.dirname, bundle: true, target: "es2022" };

await build({
  ...common,
  entryPoints: ["src/extension.js"],
  outfile: "dist/extension.cjs",
  platform: "node",
  external: ["vscode"],
});
await build({
  ...common,
  entryPoints: ["src/webview.js", "src/webview.css"],
  outdir: "dist",
  format: "esm",
});

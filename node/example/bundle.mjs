// Bundles the example as Zoo Code is bundled: one CommonJS file, which runs with no node_modules.

import { fileURLToPath } from "node:url";

import { copyAddon } from "batonlog/esbuild";
import { build } from "esbuild";

await build({
  absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
  entryPoints: ["example/main.mts"],
  outdir: process.argv[2] ?? "build/example",
  bundle: true,
  format: "cjs",
  platform: "node",
  target: "node20",
  plugins: [copyAddon()],
});

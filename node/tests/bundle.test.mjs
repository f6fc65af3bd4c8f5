import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { copyAddon } from "batonlog/esbuild";
import { build } from "esbuild";

import { folder, path, run } from "./support/index.mjs";

const contents = `require("batonlog").inMemory().then(
  async (ledger) => console.log((await ledger.start({ task: "P" })).task),
  ({ code, hint }) => console.log(code, hint),
)`;

/** Bundles a program into a folder from which no `node_modules` can be reached, and runs it. */
async function bundled(options) {
  const [outfile, stdin] = [join(folder(), "dist", "extension.js"), { contents, resolveDir: path("") }];
  await build({ stdin, outfile, bundle: true, minify: true, platform: "node", logLevel: "silent", ...options });
  return (await run(process.execPath, [outfile])).stdout;
}

test("a bundle runs with the addon beside it, and without says how to get it there", async () => {
  assert.equal(await bundled({ plugins: [copyAddon()] }), "P\n");
  assert.match(await bundled({}), /^unsupported-platform .*copyAddon/);
});

test("a bundle that could not load its addon is not built", async () => {
  await assert.rejects(bundled({ plugins: [copyAddon({ platforms: ["aix-ppc64"] })] }), /aix-ppc64/);
  await assert.rejects(bundled({ plugins: [copyAddon()], format: "esm" }), /"cjs"/);
});

// Runs the examples of the manual's pages on Node and on the protocol.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";

import { batonlog, buildFolder, folder, path, run, talker, tsc } from "./support/index.mjs";

function blocks(page, language) {
  const found = [...readFileSync(path(page), "utf8").matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))];
  assert.ok(found.length > 0, `${page} has no ${language}`);
  return found.map(([, code]) => code);
}

test("the TypeScript examples compile, and print what their comments say", async () => {
  const built = buildFolder("docs");
  const pages = ["../docs/node.md", "../docs/inside-zoo.md", "../README.md", "README.md"];
  const examples = pages.flatMap((page) => blocks(page, "ts"));
  examples.forEach((code, n) => writeFileSync(join(built, `${n}.mts`), code));
  writeFileSync(join(built, "tsconfig.json"), JSON.stringify({ extends: "../../tsconfig.base.json" }));
  await tsc("-p", built);
  for (const [n, code] of examples.entries()) {
    const { stdout } = await run(process.execPath, [join(built, `${n}.mjs`)], { cwd: folder() });
    assert.equal(stdout, [...code.matchAll(/console\.log.* \/\/ (.*\n)/g)].map(([, line]) => line).join(""));
  }
});

test("the Python host is the one on the page, and runs", async () => {
  const [host, PATH] = [path("../docs/host.py"), dirname(batonlog()) + delimiter + process.env.PATH];
  assert.deepEqual(blocks("../docs/protocol.md", "python"), [readFileSync(host, "utf8")]);
  const { stdout } = await run("python3", [host, folder()], { env: { ...process.env, PATH } });
  assert.equal(stdout, "All tests pass\n");
});

test("the protocol's transcripts are what a host says", async (t) => {
  for (const transcript of blocks("../docs/protocol.md", "text")) {
    const host = talker(t, batonlog(), ["host", "--ledger", folder()]);
    for (const [, request, shown] of transcript.matchAll(/^> (.*)\n< (.*)/gm)) {
      const reply = await host.ask(request);
      assert.deepEqual(reply, { ...(shown.includes("…") && reply), ...JSON.parse(shown.replace(", …", "")) });
    }
  }
});

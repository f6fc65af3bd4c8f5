// How a ledger ends with its process or worker.

import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Worker } from "node:worker_threads";

import { inMemory, open } from "batonlog";

import { folder, path, Records, script } from "./support/index.mjs";

async function causeAfter(code) {
  const place = folder();
  await script(`import { open } from "batonlog"; const ledger = await open(process.argv[1]); ${code}`, place);
  const ledger = await open(place);
  return (await ledger.task({ task: "P" }).finally(() => ledger.close())).cause;
}

test("an idle ledger lets the process end, after the calls that were not awaited, and leaves cleanly", async () => {
  const idle = `await ledger.profileQueue.enqueue(async () => {}); ledger.subscribe();
    await ledger.subscribe({}, { signal: AbortSignal.timeout(10) }).next().catch(() => {});`;
  assert.equal(await causeAfter(`${idle} ledger.start({ task: "P" });`), "host-left");
});

test("process.exit in the middle of a wait is a death", async () => {
  const code = `await ledger.start({ task: "P" }); ledger.wait({ task: "P", run: 1 }); process.exit();`;
  assert.equal(await causeAfter(code), "host-died");
});

test("a worker that is terminated in the middle of a handoff leaves it to be recovered", async (t) => {
  const place = folder();
  const code = `
    const { parentPort, workerData } = require("node:worker_threads");
    require(workerData.module).open(workerData.place).then((ledger) => {
      ledger.start({ task: "P" });
      ledger.wait({ task: "P", run: 1 });
      const writeDelegation = () => new Promise(() => parentPort.postMessage("writing"));
      ledger.handOff({ read: async () => ({ status: "active" }), writeDelegation, discardChild() {} }, { parent: "P" });
    });`;
  const worker = new Worker(code, { eval: true, workerData: { module: path("dist/index.js"), place } });
  await once(worker, "message");
  await worker.terminate();
  const ledger = await open(place);
  t.after(() => ledger.close());
  const { handoffs, resumable } = await ledger.recover(new Records("P"));
  assert.deepEqual([handoffs.map(({ state }) => state), resumable], [["rolled-back"], ["P"]]);
});

test("closing gives back every thread", { skip: process.platform !== "linux" }, async () => {
  const name = (thread) => readFile(`/proc/self/task/${thread}/comm`, "utf8").catch(() => "ended");
  const threads = async () =>
    (await Promise.all(readdirSync("/proc/self/task").map(name))).filter((name) => name === "batonlog-node\n").length;
  for (let round = 0; round < 3; round++) {
    const ledger = await inMemory();
    const next = ledger.subscribe().next();
    await ledger.profileQueue.enqueue(() => ledger.serialized({ parent: "P" }, () => ledger.hello()));
    assert.ok((await threads()) > 0);
    await Promise.all([ledger.close(), next]);
  }
  for (let looks = 0; (await threads()) > 0 && looks < 1000; looks++) await setTimeout(20);
  assert.equal(await threads(), 0);
});

test("with no addon that loads, importing works and opening says how to build one", async () => {
  for (const isThere of [false, true]) {
    const copy = folder();
    cpSync(path("dist"), join(copy, "dist"), { recursive: true });
    mkdirSync(join(copy, "native"));
    if (isThere) writeFileSync(join(copy, "native", `${process.platform}-${process.arch}.node`), "another system's");
    const { open } = createRequire(import.meta.url)(join(copy, "dist"));
    await assert.rejects(open(folder()), { code: "unsupported-platform", message: /npm ci && npm pack/ });
  }
});

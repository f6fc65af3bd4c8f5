import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { openZoo } from "batonlog/zoo";

import { folder } from "./support/index.mjs";

async function opened(t, options) {
  const storage = folder();
  const zoo = await openZoo(storage, options);
  t.after(() => zoo.close());
  const file = (task) => join(storage, "tasks", task, "history_item.json");
  return { zoo, storage, file, item: (task) => JSON.parse(readFileSync(file(task))) };
}

test("a prompt may be longer than a title, and than a line of the protocol", async (t) => {
  const [{ zoo, item }, long, longer] = [await opened(t), "é".repeat(32_769), "é".repeat(4_200_000)];
  await zoo.start({ task: "P", title: long });
  await zoo.delegate({ parent: "P", child: "C", title: longer });
  assert.ok(item("P").task === long && item("C").task === longer);
  assert.ok((await zoo.ledger.task({ task: "C" })).title === long.slice(1));
  await zoo.delete({ task: "C" });
});

test("a cache hears of each record before the call settles", async (t) => {
  const heard = [];
  const { zoo } = await opened(t, { onWritten: (task) => setImmediate().then(() => heard.push(task)) });
  await zoo.start({ task: "P", title: "Ship it" });
  await zoo.delegate({ parent: "P", child: "C" });
  assert.deepEqual(heard.splice(0), ["P", "C", "P"]);
  await zoo.stop({ task: "C" });
  await zoo.stop({ task: "C" });
  assert.deepEqual(await zoo.abandon({ task: "C" }), { severed: ["C"] });
  assert.deepEqual(heard, ["C", "P"]);
});

test("bad calls say what is wrong, and make nothing", async (t) => {
  const { zoo, file } = await opened(t);
  await assert.rejects(zoo.start({ task: "typo" }), { code: "unknown-task" });
  await assert.rejects(zoo.start({ task: "../out", title: "x" }), { code: "bad-store", hint: /no slash/ });
  await assert.rejects(zoo.stop({ id: "P" }), { code: "bad-request" });
  await assert.rejects(zoo.spent({ task: "P", usd: -1 }), { code: "bad-request" });
  assert.deepEqual((await zoo.ledger.tasks()).tasks, []);

  await zoo.start({ task: "P", title: "Ship it" });
  await assert.rejects(zoo.delegate({ parent: "P", child: "../out" }), { code: "rolled-back" });
  writeFileSync(file("P"), "{");
  await assert.rejects(zoo.complete({ task: "P" }), { code: "bad-store", hint: /doctor/ });
  await zoo.delete({ task: "P" });
  await zoo.close();
  await assert.rejects(zoo.recover(), { code: "host-ended" });
});

test("an import overrides a host only when it is told that the store is newer", async (t) => {
  const { zoo, storage, file, item } = await opened(t);
  await zoo.start({ task: "P", title: "Ship it" });
  await zoo.stop({ task: "P" });
  writeFileSync(file("P"), JSON.stringify({ ...item("P"), status: "completed" }));
  assert.deepEqual((await zoo.ledger.importZoo({ store: storage })).leftAlone, ["P"]);
  assert.deepEqual((await zoo.ledger.importZoo({ store: storage, newer: true })).updated, ["P"]);
});

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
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

const profiles = () => ({
  currentApiConfigName: "big",
  apiConfigs: {
    big: { id: "1", apiProvider: "mock", apiKey: "sk-big" },
    small: { id: "2", apiProvider: "mock", apiKey: "sk-small", headers: { my_header: "a" } },
  },
  modeApiConfigs: { code: "2" },
});

test("a child gets a frozen configuration, and its profile goes through the queue until that works", async (t) => {
  const written = [];
  const onProfile = async ({ task, mode, intent, mapsMode }) => {
    written.push([task, mode, intent.set ?? intent, mapsMode]);
    if (written.length === 2) throw new Error("the secret store is locked");
  };
  const [{ zoo }, given] = [await opened(t, { onProfile }), profiles()];
  assert.ok(await (await zoo.start({ task: "P", title: "Ship it", mode: "ask", profiles: given })).projected);
  const delegating = zoo.delegate({ parent: "P", child: "C", mode: "code", profiles: given });
  given.apiConfigs.small.apiKey = "changed";
  const { execution, projected } = await delegating;
  assert.deepEqual(execution, { mode: "code", profile: "small", configuration: profiles().apiConfigs.small });
  assert.ok(Object.isFrozen(execution.configuration.headers) && !(await projected));

  for (let twice = 0; twice < 2; twice++) assert.ok(await (await zoo.start({ task: "C", profiles: given })).projected);
  assert.ok(await (await zoo.switch({ task: "C", mode: "debug", profiles: given })).projected);
  assert.deepEqual(written, [
    ["P", "ask", "big", false],
    ["C", "code", "small", false],
    ["C", "code", "small", false],
    ["C", "debug", "small", true],
  ]);
  await assert.rejects(zoo.start({ task: "C", profiles: { apiConfigs: "sk-big" } }), (error) => {
    return error.code === "bad-request" && !error.message.includes("sk-");
  });
  assert.doesNotMatch(JSON.stringify(await zoo.ledger.events({})), /sk-/);
});

test("a record's lock holds up the calls about its task, in order, and no others", async (t) => {
  const [{ zoo, file, item }, ended] = [await opened(t), []];
  await zoo.start({ task: "P", title: "Ship it" });
  mkdirSync(`${file("P")}.lock`);
  const waiting = [
    zoo.spent({ task: "P", usd: 1 }).then(() => ended.push("spent")),
    zoo.delegate({ parent: "P", child: "C" }).then(() => ended.push("delegate")),
  ];
  await zoo.start({ task: "Q", title: "Another" });
  await zoo.complete({ task: "Q" });
  assert.deepEqual(ended, []);
  rmdirSync(`${file("P")}.lock`);
  await Promise.all(waiting);
  assert.deepEqual([ended, item("P").totalCost, item("P").status], [["spent", "delegate"], 1, "delegated"]);
  assert.equal((await zoo.ledger.task({ task: "P" })).spent.usd, 1);
});

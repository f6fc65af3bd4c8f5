import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";

import * as module from "batonlog";
import { LedgerError, open } from "batonlog";

import { batonlog, folder, talker, withRoots } from "./support/index.mjs";

test("ES modules and CommonJS get the same exports", () => {
  assert.deepEqual({ ...module }, { ...createRequire(import.meta.url)("batonlog") });
});

test("a refusal has its code, its hint, what is in the way, and the caller's stack", async (t) => {
  const ledger = await withRoots(t, ["P"]);
  await ledger.delegate({ parent: "P", child: "C" });
  async function secondDelegation() {
    await ledger.delegate({ parent: "P" });
  }
  const expected = { name: "LedgerError", code: "child-running", task: "C", status: "active", hint: /\w/ };
  await assert.rejects(secondDelegation, { ...expected, stack: /secondDelegation/ });
  await assert.rejects(secondDelegation, LedgerError);
});

test("names are camelCase, and users' own keys are left as they are", async (t) => {
  const ledger = await withRoots(t, []);
  const data = JSON.parse(`{"tool_call": {"tokens_in": 1, "camelCase": [{"a_b": null}]}, "__proto__": 2}`);
  const modes = { my_mode: "my_Profile", otherMode: "x" };
  await ledger.configure({ modes, maxDepth: 3 });
  await ledger.start({ task: "a_b", data, mode: "my_mode", catalog: { my_Profile: {} } });
  await ledger.charge({ task: "a_b", tokensIn: 5 });
  const [task, settings] = [await ledger.task({ task: "a_b" }), await ledger.profiles()];
  assert.deepEqual([task.data, task.context.profile, task.spentTree.tokensIn], [data, "my_Profile", 5]);
  assert.deepEqual([settings.modes, settings.maxDepth], [modes, 3]);
  assert.deepEqual((await ledger.events({ kind: "started" })).events[0].data, data);
});

test("calls that are not awaited run in order, and a bad one costs only itself", async (t) => {
  const ledger = await open(folder());
  t.after(() => ledger.close());
  const calls = [ledger.start({ task: "P" })];
  for (let n = 1; n <= 200; n++) {
    calls.push(ledger.delegate({ parent: "P", child: `C${n}` }), ledger.complete({ task: `C${n}` }));
    calls.push(assert.rejects(ledger.ack({ task: "P" }), { code: "bad-request" }));
    if (n % 50 === 0) calls.push(ledger.task({ task: "P" }).then(({ inbox }) => assert.equal(inbox.length, n)));
  }
  await Promise.all([...calls, ledger.close()]);
});

test("what JSON would lose is refused, and half an emoji is mended", async (t) => {
  const [ledger, circle] = [await withRoots(t, ["P"]), {}];
  circle.circle = circle;
  for (const [call, message] of [
    [() => ledger.charge({ task: "P", usd: NaN }), /`usd` is NaN/],
    [() => ledger.switch({ task: "P", catalog: new Map([["big", {}]]) }), /`catalog` is a Map/],
    [() => ledger.annotate({ task: "P", data: circle }), /circular/],
    [() => ledger.annotate({ task: "P", data: 1n }), /BigInt/],
    [() => ledger.annotate({ task: "P", title: "x".repeat(9 << 20) }), /over the limit/],
    [() => ledger.task("P"), /takes one object/],
    [() => ledger.task(() => "P"), /takes one object/],
    [() => ledger.task(), /missing field `task`/],
    [() => open(folder(), { nmae: "x" }), /nmae/],
  ]) {
    await assert.rejects(call, { code: "bad-request", message });
  }
  await ledger.annotate({ task: "P", title: "go 🚀".slice(0, -1) });
  assert.equal((await ledger.task({ task: "P" })).title, "go \ufffd");
});

test("opening says what is wrong with the place", async () => {
  await assert.rejects(open(join(folder(), "none"), { create: false }), { code: "storage", message: /no ledger/ });
  await assert.rejects(open(undefined), { code: "storage", message: /path is empty/ });
});

test("a panic rejects its own call, and the ledger carries on", async (t) => {
  const ledger = await withRoots(t, ["P"]);
  const [panic, next] = [ledger.call("panic", {}), ledger.delegate({ parent: "P", child: "C" })];
  await assert.rejects(panic, { code: "outcome-unknown", message: /panicked/ });
  await ledger.serialized({ parent: "P" }, () => assert.rejects(ledger.call("panic", {}), { message: /panicked/ }));
  assert.equal((await next).task, "C");
});

test("a closed host has left its tasks, and refuses calls", async (t) => {
  const ledger = await withRoots(t, ["P"]);
  const other = await ledger.anotherHost({ name: "other" });
  await Promise.all([ledger.close(), ledger.close(), assert.rejects(ledger.tasks(), { code: "host-ended" })]);
  assert.deepEqual([other.host.name, (await other.task({ task: "P" })).cause], ["other", "host-left"]);
  await other.close();
});

for (const keeper of ["Node", "Rust"]) {
  test(`Node and Rust hosts share a folder that ${keeper} keeps`, async (t) => {
    const place = folder();
    const early = keeper === "Node" && (await open(place));
    const rust = talker(t, batonlog(), ["host", "--ledger", place, "--name", "rust"]);
    await rust.ask({ op: "start", task: "R" });
    const ledger = early || (await open(place));
    t.after(() => ledger.close());
    await ledger.start({ task: "N" });
    assert.equal((await rust.ask({ op: "task", task: "N" })).owner, "node");
    await assert.rejects(ledger.resume({ task: "R" }), { code: "already-owned" });
    await rust.end("SIGKILL");
    assert.equal((await ledger.task({ task: "R" })).cause, "host-died");
    assert.equal((await ledger.delegate({ parent: "N" })).run, 1);
  });
}

test("the event loop and libuv's pool stay free while the keeper is paused", async (t) => {
  const place = folder();
  const rust = talker(t, batonlog(), ["host", "--ledger", place]);
  await rust.ask({ op: "hello" });
  const ledger = await open(place, { timeoutMs: 60_000 });
  t.after(() => ledger.close());
  rust.child.kill("SIGSTOP");
  const calls = Array.from({ length: 20 }, () => [ledger.start(), ledger.events({ waitMs: 60_000 })]).flat();

  assert.equal(await Promise.race([...calls, readdir(place).then(() => "the pool")]), "the pool");
  rust.child.kill("SIGCONT");
  await Promise.all(calls);
});

test("a Zoo Code store is imported once, and its dead chain no longer blocks", async (t) => {
  const [ledger, store] = [await withRoots(t, []), folder()];
  for (const item of [
    { id: "P", status: "delegated", awaitingChildId: "C", childIds: ["C"] },
    { id: "C", status: "interrupted", parentTaskId: "P" },
  ]) {
    mkdirSync(join(store, "tasks", item.id), { recursive: true });
    writeFileSync(join(store, "tasks", item.id, "history_item.json"), JSON.stringify({ ts: 1, task: "x", ...item }));
  }
  assert.deepEqual((await ledger.importZoo({ store })).created, ["P", "C"]);
  assert.deepEqual((await ledger.importZoo({ store })).unchanged.sort(), ["C", "P"]);
  await ledger.resume({ task: "P" });
  assert.deepEqual((await ledger.delegate({ parent: "P" })).severed, ["C"]);
  await assert.rejects(ledger.importZoo({ store: folder() }), { code: "bad-store", hint: /tasks/ });
});

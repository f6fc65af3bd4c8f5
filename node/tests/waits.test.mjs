import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { readdirSync } from "node:fs";
import { test } from "node:test";

import { withRoots } from "./support/index.mjs";

test("a subscription gives every commit in order, over many pages, and ends when its host closes", async (t) => {
  const [ledger, { signal }, positions] = [await withRoots(t, ["P"]), new AbortController(), []];
  const [other, title] = [await ledger.anotherHost(), "x".repeat(20_000)];
  const done = await Promise.all(Array.from({ length: 100 }, () => other.annotate({ task: "P", title })));
  for await (const { position } of ledger.subscribe({ after: 0 }, { signal })) {
    positions.push(position);
    if (position === done.at(-1).position) void other.start();
    if (position > done.at(-1).position) void ledger.close();
  }
  assert.ok(positions.length > done.at(-1).position);
  assert.deepEqual(
    positions,
    positions.map((_, at) => at + 1),
  );
  assert.deepEqual(getEventListeners(signal, "abort"), []);
  await other.close();
});

test("by default it starts from the call, not from the first pull", async (t) => {
  const ledger = await withRoots(t, ["P"]);
  const commits = ledger.subscribe();
  await ledger.delegate({ parent: "P", child: "C" });
  assert.deepEqual(
    (await commits.next()).value.events.map(({ kind, task }) => [kind, task]),
    [["delegated", "C"]],
  );
  await assert.rejects(ledger.subscribe({ after: 99 }).next(), { code: "bad-request", message: /past the end/ });
});

test("every wait ends with its signal's reason, before or after it began", async (t) => {
  const [ledger, controller, reason] = [await withRoots(t, ["P", "Q"]), new AbortController(), new Error("stop")];
  const [options, { position: after }] = [{ signal: controller.signal }, await ledger.hello()];
  const waits = () => [
    ledger.subscribe({ after }, options).next(),
    ledger.wait({ task: "P", run: 1 }, options),
    ledger.events({ after, waitMs: 1e9 }, options),
  ];
  const backlog = ledger.subscribe({ after: 0 }, options);
  await backlog.next();
  const begun = waits();
  await ledger.hello();
  controller.abort(reason);
  await Promise.all([...begun, ...waits(), backlog.next()].map((wait) => assert.rejects(wait, reason)));
});

test("a wait holds up nothing, and says why it ended", async (t) => {
  const ledger = await withRoots(t, ["P"]);
  await ledger.delegate({ parent: "P", child: "C" });
  assert.equal(await ledger.wait({ task: "P", run: 1, timeoutMs: 0 }), null);
  const [woken, listed] = [ledger.wait({ task: "P", run: 1 }), ledger.events({ kind: "delivered", waitMs: 1e9 })];
  await ledger.complete({ task: "C", result: "42" });
  assert.deepEqual(await woken, { wake: "woken", inbox: [{ n: 1, child: "C", outcome: "success", result: "42" }] });
  assert.equal((await listed).events[0].result, "42");
});

test("a wait that asks for it ends when its chain dies", async (t) => {
  const ledger = await withRoots(t, ["P"]);
  await ledger.delegate({ parent: "P", child: "C" });
  const blocked = ledger.wait({ task: "P", run: 1, blocked: true });
  await ledger.kill({ task: "C" });
  assert.deepEqual(await blocked, { wake: "blocked" });
});

test("a thousand waits share their threads", { skip: process.platform !== "linux" }, async (t) => {
  const [ledger, threads] = [await withRoots(t, ["P"]), () => readdirSync("/proc/self/task").length];
  const before = threads();
  const waits = Array.from({ length: 1000 }, () => ledger.wait({ task: "P", run: 1 }));
  await ledger.wait({ task: "P", run: 1, timeoutMs: 1 });
  assert.ok(threads() < before + 10);
  await ledger.cancel({ task: "P" });
  assert.deepEqual(await Promise.all(waits), Array(1000).fill({ wake: "cancelled" }));
});

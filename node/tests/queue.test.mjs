// The library's own tests cover the queue's orderings. These show that they reach async functions.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { gate, withRoots } from "./support/index.mjs";

test("writes run one at a time, in order, and settle as they do", async (t) => {
  const [ledger, order] = [await withRoots(t, []), []];
  const write = (n) => async () => {
    order.push(n, (await ledger.hello()) && n);
    return n === 1 ? Promise.reject(order) : order;
  };
  const results = await Promise.allSettled([0, 1, 2].map((n) => ledger.profileQueue.enqueue(write(n))));
  assert.deepEqual(order, [0, 0, 1, 1, 2, 2]);
  assert.deepEqual(
    results.map(({ status }) => status),
    ["fulfilled", "rejected", "fulfilled"],
  );
  assert.ok(results.every(({ value, reason }) => (value ?? reason) === order));
});

test("a write that times out is told so, frees its caller, and still holds the queue", async (t) => {
  const { profileQueue } = await withRoots(t, [], { profileQueue: { waitingMax: 1, timeoutMs: 1000 } });
  const [begun, go] = [gate(), gate()];
  const slow = profileQueue.enqueue((signal) => (begun.open(signal), go));
  const signal = await begun;
  await Promise.all([
    assert.rejects(slow, { code: "timed-out" }),
    assert.rejects(
      profileQueue.enqueue(async () => assert.fail()),
      { code: "expired" },
    ),
    assert.rejects(
      profileQueue.enqueue(async () => assert.fail()),
      { code: "queue-full" },
    ),
  ]);
  assert.equal(signal.reason.code, "timed-out");
  go.open();
  assert.equal(await profileQueue.enqueue(async () => "next"), "next");
});

test("a mirror reports how its write went", async (t) => {
  const [ledger, error, seen] = [await withRoots(t, []), new Error("EIO"), []];
  await ledger.start({ task: "P", profile: { set: "big" } });
  const mirror = (write) => ledger.profileQueue.mirror({ task: "P" }, write);
  assert.deepEqual(await mirror(() => Promise.reject(error)), { outcome: "stale", error });
  assert.deepEqual(await mirror(async ({ intent }) => seen.push(intent)), { outcome: "synchronized" });
  assert.deepEqual(await mirror(async ({ intent }) => seen.push(intent)), { outcome: "skipped" });
  assert.deepEqual([seen, (await ledger.profiles()).current], [[{ set: "big" }], "big"]);
  await assert.rejects(
    ledger.profileQueue.mirror({ task: "none" }, async () => {}),
    { code: "unknown-task" },
  );
});

test("closing the ledger aborts the running write, waits for it, and drops the rest", async (t) => {
  const [ledger, begun] = [await withRoots(t, []), gate()];
  const running = ledger.profileQueue.enqueue(async (signal) => {
    begun.open();
    await once(signal, "abort");
    return (await ledger.hello()).name;
  });
  const waiting = assert.rejects(
    ledger.profileQueue.enqueue(async () => assert.fail()),
    { code: "queue-closed" },
  );
  await begun;
  assert.deepEqual(await Promise.all([ledger.close(), running, waiting]), [undefined, "node", undefined]);
});

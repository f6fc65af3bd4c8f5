import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";

import { wasGiven } from "batonlog";

import { gate, Records, withRoots } from "./support/index.mjs";

const land = Records.prototype.writeDelegation;

/** Makes the store's write wait, once it has begun, for `go`. */
function stall(store) {
  const [begun, go] = [gate(), gate()];
  store.writeDelegation = async (delegation) => {
    begun.open();
    await go;
    await land.call(store, delegation);
  };
  return { begun, go };
}

test("a handoff writes the store, and gives the child a copy of its configuration", async (t) => {
  const [ledger, store] = [await withRoots(t, ["P"]), new Records("P")];
  const catalog = { big: { api_key: "s3cret", modelId: "large" } };
  const pending = ledger.handOff(store, { parent: "P", child: "C", mode: "code", profile: { set: "big" }, catalog });
  catalog.big.modelId = "edited";
  const { task, run, execution, context } = await pending;
  const configuration = { api_key: "s3cret", modelId: "large" };
  assert.deepEqual([task, run, execution], ["C", 1, { mode: "code", profile: "big", configuration }]);
  assert.deepEqual([wasGiven(context, configuration), wasGiven(context, catalog.big)], [true, false]);
  assert.equal(store.get("P").awaiting, "C");
  assert.doesNotMatch(JSON.stringify(await ledger.events()), /s3cret/);
});

test("the store is told what its write will sever, and the caller what was severed", async (t) => {
  const [ledger, store, told] = [await withRoots(t, ["P"]), new Records("P"), []];
  store.writeDelegation = (delegation) => told.push(delegation.severs) && land.call(store, delegation);
  await ledger.handOff(store, { parent: "P", child: "old" });
  await ledger.kill({ task: "old" });
  assert.deepEqual((await ledger.handOff(store, { parent: "P" })).severed, ["old"]);
  assert.deepEqual(told, [[], ["old"]]);
});

test("a write that throws after it landed is found to be exact", async (t) => {
  const [ledger, store] = [await withRoots(t, ["P"]), new Records("P")];
  store.writeDelegation = (delegation) => land.call(store, delegation).then(() => Promise.reject(new Error("EIO")));
  assert.equal((await ledger.handOff(store, { parent: "P", child: "C" })).verdict, "exact");
  assert.equal((await ledger.handoff({ child: "C" })).error, "EIO");
});

test("a rollback gives back what the write threw, then what the clean-up threw, and recovery cleans up", async (t) => {
  const [ledger, store] = [await withRoots(t, ["P"]), new Records("P", "C")];
  const [cause, cleanup] = [new Error("disk full"), new Error("busy")];
  store.writeDelegation = () => {
    throw cause;
  };
  store.discardChild = () => Promise.reject(cleanup);
  const error = await ledger.handOff(store, { parent: "P", child: "C" }).catch((error) => error);
  assert.deepEqual(
    [error.code, error.child, error.cause === cause, error.cleanup === cleanup],
    ["rolled-back", "C", true, true],
  );

  delete store.discardChild;
  assert.equal((await ledger.recover(store, { dryRun: true })).handoffs[0].needsDiscarding, true);
  assert.ok(store.has("C"));
  assert.equal((await ledger.recover(store)).handoffs[0].needsDiscarding, false);
  assert.ok(!store.has("C"));
});

test("a store that makes no sense of the write degrades the handoff", async (t) => {
  const [ledger, store] = [await withRoots(t, ["P"]), new Records("P")];
  store.writeDelegation = async () => {
    store.set("P", { status: "delegated", awaiting: "other" });
    throw { apiKey: "s3cret" };
  };
  const { code, handoff } = await ledger.handOff(store, { parent: "P" }).catch((error) => error);
  assert.deepEqual([code, handoff.verdict, handoff.error], ["degraded", "other-child", "a thrown object"]);
});

test("nothing begins without the parent's record, or with half a store", async (t) => {
  const [ledger, cause] = [await withRoots(t, ["P"]), new Error("locked")];
  const reading = (read) => ledger.handOff(Object.assign(new Records(), { read }), { parent: "P" });
  await assert.rejects(
    reading(async () => "missing"),
    { code: "no-record", message: /missing/ },
  );
  await assert.rejects(
    reading(async () => undefined),
    { code: "no-record", message: /unreadable/ },
  );
  await assert.rejects(
    reading(async () => ({ children: 3 })),
    { code: "no-record", message: /unreadable/ },
  );
  await assert.rejects(
    reading(() => Promise.reject(cause)),
    { code: "no-record", cause },
  );
  await assert.rejects(reading(undefined), { code: "bad-request", message: /`read`/ });
  assert.deepEqual((await ledger.handoffs()).handoffs, []);
});

test("a slow store holds up its own parent's completion, and nothing else", async (t) => {
  const [ledger, store] = [await withRoots(t, ["P", "Q"]), new Records("P")];
  const { begun, go } = stall(store);
  const handoff = ledger.handOff(store, { parent: "P", child: "C" });
  // Had it not waited, it would have succeeded, or been refused with `handoff-open`.
  const completion = assert.rejects(ledger.complete({ task: "P" }), { code: "child-running" });
  await begun;
  await ledger.complete({ task: (await ledger.handOff(new Records("Q"), { parent: "Q" })).task });
  assert.equal((await ledger.task({ task: "P" })).handoff, "C");
  go.open();
  await Promise.all([handoff, completion]);
});

test("turns of one parent come in the order of the calls", async (t) => {
  const [ledger, order] = [await withRoots(t, ["P"]), []];
  const turn = (n) => ledger.serialized({ parent: "P" }, async () => order.push(n, (await ledger.hello()) && n));
  await Promise.all([0, 1, 2, 3, 4].map(turn));
  assert.deepEqual(order, [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]);
});

test("work in a turn may use the ledger and take the turn again, and keeps its caller's context", async (t) => {
  const [ledger, store, trace] = [await withRoots(t, ["P"]), new Records("P"), new AsyncLocalStorage()];
  store.writeDelegation = async (delegation) => {
    await ledger.annotate({ task: "P", title: trace.getStore() });
    await land.call(store, delegation);
  };
  const work = async () => {
    await ledger.handOff(store, { parent: "P", child: "C" });
    return ledger.complete({ task: "C" });
  };
  assert.equal((await trace.run("traced", () => ledger.serialized({ parent: "P" }, work))).delivered, true);
  assert.equal((await ledger.task({ task: "P" })).title, "traced");
  await assert.rejects(
    ledger.serialized({ parent: "P" }, () => Promise.reject(new RangeError())),
    RangeError,
  );
});

for (const alsoOutside of [false, true]) {
  test(`a write may close the ledger, which leaves after it (also closed outside: ${alsoOutside})`, async (t) => {
    const [ledger, store] = [await withRoots(t, ["P"]), new Records("P")];
    const other = await ledger.anotherHost();
    store.writeDelegation = async (delegation) => {
      await ledger.close();
      assert.equal((await other.handoff({ child: "C" })).writeEnded, false);
      await land.call(store, delegation);
    };
    await Promise.all([ledger.handOff(store, { parent: "P", child: "C" }), alsoOutside && ledger.close()]);
    await ledger.close();
    assert.equal((await other.task({ task: "C" })).cause, "host-left");
    await other.close();
  });
}

test("closing waits for a write that may still land", async (t) => {
  const [ledger, store] = [await withRoots(t, ["P"]), new Records("P")];
  const [other, { begun, go }] = [await ledger.anotherHost(), stall(store)];
  const [handoff, closed] = [ledger.handOff(store, { parent: "P", child: "C" }), ledger.close()];
  await begun;
  assert.equal((await other.handoff({ child: "C" })).state, "prepared");
  go.open();
  await Promise.all([handoff, closed]);
  assert.equal((await other.task({ task: "C" })).cause, "host-left");
  await other.close();
});

import assert from "node:assert/strict";
import { test } from "node:test";

import { withRoots } from "./support/index.mjs";

test("erasures that are made together are all answered, and later calls see no text", async (t) => {
  const ledger = await withRoots(t, ["P", "Q"]);
  await ledger.delegate({ parent: "P", child: "C", title: "secret" });
  const [p, q, child] = await Promise.all([
    ledger.erase({ task: "P", all: true }),
    ledger.erase({ task: "Q" }),
    ledger.task({ task: "C" }),
  ]);
  assert.deepEqual([p.erased, q.erased, child.title, child.erased], [["P", "C"], ["Q"], null, true]);
});

test("a subscription from before a trim is refused, and one from the first commit kept is not", async (t) => {
  const ledger = await withRoots(t, ["P"]);
  await ledger.complete({ task: "P" });
  const { position } = await ledger.start();
  assert.equal((await ledger.trim({ before: position })).tasks, 1);
  await assert.rejects(ledger.subscribe({ after: 0 }).next(), { code: "trimmed" });
  assert.equal((await ledger.subscribe({ after: position - 1 }).next()).value.position, position);
});

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { open } from "batonlog";

import { folder, path, run, talker } from "./support/index.mjs";

const MAIN = path("build/example/main.mjs");
const RESULT = "orchestrator on large (architect on large, code on small (debug on small))";

/** Every task is completed, and the files and the ledger agree on each. */
async function assertFinished(store, count) {
  const ledger = await open(join(store, "ledger"));
  const { tasks } = await ledger.tasks();
  assert.deepEqual([tasks.length, readdirSync(join(store, "tasks")).sort()], [count, tasks.toSorted()]);
  for (const task of tasks) {
    const item = JSON.parse(readFileSync(join(store, "tasks", task, "history_item.json")));
    const { status, parent, children, context, result, inbox } = await ledger.task({ task });
    assert.deepEqual([status, inbox, item.awaitingChildId], ["completed", [], undefined]);
    assert.deepEqual(
      [
        item.status,
        item.parentTaskId ?? null,
        item.childIds ?? [],
        item.mode,
        item.apiConfigName,
        item.completionResultSummary,
      ],
      [status, parent, children, context.mode, context.profile, result],
    );
  }
  await ledger.close();
}

async function linesUntilFinished(host) {
  const lines = [];
  while (!lines.at(-1)?.startsWith("finished")) lines.push(await host.line());
  assert.ok(lines.at(-1).endsWith(RESULT), lines.at(-1));
  return lines;
}

function doomed(t, store, stage) {
  return talker(t, process.execPath, [path("tests/support/doomed-host.mjs"), store, stage]);
}

for (const [stage, settled] of [
  ["before the write", "rolled-back (unchanged)"],
  ["between the two files", "rolled-back (unchanged)"],
  ["after the write", "committed (exact)"],
]) {
  test(`one window is killed ${stage}, and the other finishes its work`, async (t) => {
    const store = folder();
    const victim = doomed(t, store, stage);
    const child = await victim.line();
    const survivor = talker(t, process.execPath, [MAIN, store, "Write the docs", "--watch"]);
    // While the first lives, the second runs only its own three children.
    assert.equal((await linesUntilFinished(survivor)).length, 4);

    await victim.end("SIGKILL");
    assert.equal((await linesUntilFinished(survivor))[0], `handoff to ${child}: ${settled}`);
    assert.equal(await survivor.end("SIGINT"), 0);
    await assertFinished(store, 8);
  });
}

test("with no other window, the next one to start finishes it", async (t) => {
  const store = folder();
  const victim = doomed(t, store, "after the write");
  await victim.line();
  await victim.end("SIGKILL");
  assert.ok((await run(process.execPath, [MAIN, store])).stdout.trim().endsWith(RESULT));
  await assertFinished(store, 4);
});

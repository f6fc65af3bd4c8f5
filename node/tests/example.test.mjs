import assert from "node:assert/strict";
import { existsSync, mkdirSync, rmdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Storage, until } from "./support/example.mjs";

const RESULT = "orchestrator on large (architect on large, code on small (debug on small))";

test("a dead chain is resumed from its end, or severed from its top", async (t) => {
  for (const from of ["end", "top"]) {
    const storage = new Storage(t);
    const [window, top, middle, end] = await storage.threeDeep();
    await window.end("SIGKILL");

    const said = await storage.run("--open", from === "end" ? end : top);
    assert.deepEqual([said[0], said.at(-1)], [`dead chain ${top}: ${middle} ${end}`, `finished ${top}: ${RESULT}`]);
    if (from === "end") await storage.assertFinished(4);
    else await storage.assertFinished(6, middle, end);
  }
});

test("a second window leaves the first one's child alone", async (t) => {
  const storage = new Storage(t);
  const [first, top, middle, end] = await storage.threeDeep();

  assert.deepEqual(await storage.run(), []);
  await assert.rejects(storage.run("--open", end), { stderr: /^already-owned/ });
  await assert.rejects(storage.run("--open", top), { stderr: /^child-running/ });
  assert.ok((await storage.run("Write the docs")).at(-1).endsWith(RESULT));
  assert.deepEqual(storage.statuses(top, middle, end), ["delegated", "delegated", "active"]);

  assert.equal(await first.end(), 0);
  await storage.assertFinished(8);
});

for (const [stage, settled] of [
  ["before the write", "rolled-back (unchanged)"],
  ["between the two files", "rolled-back (unchanged)"],
  ["after the write", "committed (exact)"],
]) {
  test(`a window is killed in a handoff, ${stage}`, async (t) => {
    const storage = new Storage(t);
    // The first window keeps the ledger, so to pause it holds up the victim's commit.
    const keeper = storage.window("Keep the ledger", "--pause", "orchestrator");
    const [bystander] = await keeper.hear(/^running (.*):/);
    const victim = storage.window("Port the parser", "--ask");
    const [parent, child] = await victim.hear(/^may (.*) start architect (.*) /);

    // Each stage is reached by holding the next lock that the handoff needs, as another writer would.
    const [parentsLock, childsLock] = [parent, child].map((task) => `${storage.file(task)}.lock`);
    mkdirSync(childsLock, { recursive: true });
    victim.say("y");
    await until(async () => (await storage.ask("task", { task: parent })).handoff);
    if (stage === "between the two files") {
      // It reads the parent once more, and then waits for the child.
      await setTimeout(1000);
      mkdirSync(parentsLock);
      rmdirSync(childsLock);
      await until(() => existsSync(storage.file(child)) && !storage.isLocked(child));
    } else if (stage === "after the write") {
      keeper.child.kill("SIGSTOP");
      rmdirSync(childsLock);
      await until(() => storage.item(parent).awaitingChildId && !storage.isLocked(parent));
    }
    await victim.end("SIGKILL");
    await keeper.end("SIGKILL");
    for (const lock of [parentsLock, childsLock]) rmSync(lock, { recursive: true, force: true });

    const said = await storage.run("--delete", bystander, "--open", stage === "after the write" ? child : parent);
    assert.deepEqual([said[0], said.at(-1)], [`handoff ${child}: ${settled}`, `finished ${parent}: ${RESULT}`]);
    await storage.assertFinished(4);
  });
}

for (const signal of [undefined, "SIGKILL"]) {
  test(`an approval goes with a window that ${signal ? "is killed" : "closes"}, and blocks nothing`, async (t) => {
    const storage = new Storage(t);
    const window = storage.window("Port the parser", "--ask");
    const [parent, child] = await window.hear(/^may (.*) start architect (.*) /);
    window.say("y");
    await window.hear(/^may .* finish/);
    assert.deepEqual(await storage.run(), [`approval ${child}: finish with "architect on large"`]);
    await assert.rejects(storage.run("--open", child), { stderr: /^already-owned/ });
    assert.deepEqual(storage.statuses(parent, child), ["delegated", "active"]);
    await window.end(signal);

    assert.deepEqual(await storage.run(), [`dead chain ${parent}: ${child}`, `resumable ${child}`]);
    assert.deepEqual(storage.statuses(parent, child), ["delegated", "interrupted"]);
    assert.equal((await storage.run("--open", parent)).at(-1), `finished ${parent}: ${RESULT}`);
  });
}

test("a deletion erases a subtree, and frees its parent", async (t) => {
  const storage = new Storage(t);
  const [window, top, middle, end] = await storage.threeDeep();
  await window.end("SIGKILL");
  const hasPrompt = async () => JSON.stringify(await storage.ask("events", {})).includes("code: Port the parser");
  assert.ok(await hasPrompt());

  assert.deepEqual((await storage.run("--delete", middle)).slice(-2), [`deleted ${middle}`, `deleted ${end}`]);
  assert.ok(!(await hasPrompt()));
  assert.deepEqual([storage.statuses(top), await storage.run()], [["active"], [`resumable ${top}`]]);
  assert.equal((await storage.run("--open", top)).at(-1), `finished ${top}: ${RESULT}`);
  await storage.assertFinished(4);
});

test("what was finished and deleted during a downgrade counts", async (t) => {
  const storage = new Storage(t);
  const other = storage.window("To be deleted", "--pause", "orchestrator");
  const [deleted] = await other.hear(/^running (.*):/);
  const [window, top, middle, end] = await storage.threeDeep();
  await Promise.all([other.end("SIGKILL"), window.end("SIGKILL")]);

  // The older build hands one result on, and dies between the two files of the next.
  const ended = (completionResultSummary) => ({ status: "completed", completionResultSummary, totalCost: 2 });
  storage.edit(end, ended("debug by hand"));
  storage.edit(middle, { ...ended("code by hand"), completedByChildId: end });
  storage.edit(middle, { awaitingChildId: undefined, delegatedToId: undefined });
  rmSync(dirname(storage.file(deleted)), { recursive: true });

  const [result, resumable, missing] = await storage.run();
  assert.deepEqual([result, resumable], [`result for ${top}: code by hand`, `resumable ${top}`]);
  assert.ok(missing.startsWith(`problem ${deleted}: the store has no record`), missing);
  const said = await storage.run("--delete", deleted, "--open", top);
  assert.equal(said.at(-1), `finished ${top}: orchestrator on large (architect on large, code by hand)`);
  await storage.assertFinished(4);
});

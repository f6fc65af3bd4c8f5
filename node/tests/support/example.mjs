// Runs the example host as the extension is shipped: bundled, in a folder from which no `node_modules` is reached.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

import { open } from "batonlog";

import { folder, path, run, talker } from "./index.mjs";

const dist = folder();
await run(process.execPath, [path("example/bundle.mjs"), dist]);

export async function until(condition) {
  while (!(await condition())) await setTimeout(10);
}

export class Storage {
  path = join(folder(), "not made yet");

  constructor(t) {
    this.t = t;
  }

  /** Runs a window to its end, and gives what it said. */
  async run(...args) {
    const running = run(process.execPath, [join(dist, "main.js"), this.path, ...args]);
    running.child.stdin.end();
    return (await running).stdout.split("\n").slice(0, -1);
  }

  /** A window that stays open. `hear` skips to a line, and gives what the pattern captures. */
  window(...args) {
    const window = talker(this.t, process.execPath, [join(dist, "main.js"), this.path, ...args]);
    const hear = async (pattern) => (await window.line()).match(pattern)?.slice(1) ?? hear(pattern);
    return { ...window, hear, say: (line) => window.child.stdin.write(`${line}\n`) };
  }

  /** A window in which the orchestrator waits on `code`, which waits on `debug`, which is running. */
  async threeDeep() {
    const [window, ids] = [this.window("Port the parser", "--pause", "debug"), []];
    for (const mode of ["orchestrator", "code", "debug"]) ids.push(...(await window.hear(`^running (.*): ${mode}`)));
    return [window, ...ids];
  }

  file = (task) => join(this.path, "tasks", task, "history_item.json");
  item = (task) => JSON.parse(readFileSync(this.file(task)));
  statuses = (...tasks) => tasks.map((task) => this.item(task).status);
  isLocked = (task) => existsSync(`${this.file(task)}.lock`);

  /** Writes as a build with no ledger does. */
  edit(task, fields) {
    writeFileSync(this.file(task), JSON.stringify({ ...this.item(task), ...fields }));
  }

  async ask(op, request) {
    const ledger = await open(join(this.path, "batonlog"));
    return ledger.call(op, request).finally(() => ledger.close());
  }

  /** Each record says what the ledger does, and only those named are unfinished. */
  async assertFinished(count, ...unfinished) {
    const tasks = readdirSync(join(this.path, "tasks"));
    assert.equal(tasks.length, count);
    for (const task of tasks) {
      const [item, { status, parent, context, result, spent }] = [this.item(task), await this.ask("task", { task })];
      assert.equal(status, unfinished.includes(task) ? "interrupted" : "completed");
      assert.deepEqual(
        [item.status, item.awaitingChildId, item.parentTaskId ?? null, item.apiConfigName, item.totalCost],
        [status, undefined, parent, context.profile, spent.usd],
      );
      if (status === "completed") assert.equal(item.completionResultSummary, result);
    }
  }
}

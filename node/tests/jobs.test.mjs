import assert from "node:assert/strict";
import { test } from "node:test";

import { withRoots } from "./support/index.mjs";

const LONG = 600_000;

test("values and a question's data cross unchanged, wherever they are shown", async (t) => {
  const [ledger, task] = [await withRoots(t, ["P"]), "P"];
  const value = { snake_case: [{ camelCase: 1, tokens_in: null }], charges: [{ tokensIn: 2 }], value: { a_b: "" } };
  await ledger.step({ task, name: "s", value });
  await ledger.ask({ task, question: "q", data: value });
  const [open] = (await ledger.task({ task })).questions;
  const woken = ledger.wait({ task, run: 1, questions: ["q"], on: [] });
  await ledger.answer({ task, question: "q", value });
  const { events } = await ledger.events();
  const event = (kind) => events.find((each) => each.kind === kind);
  const shown = [
    open.data,
    (await woken).answer.value,
    (await ledger.step({ task, name: "s" })).value,
    (await ledger.steps({ task })).steps[0].value,
    (await ledger.ask({ task, question: "q" })).answer.value,
    event("step-done").value,
    event("asked").data,
    event("answered").value,
    (await ledger.subscribe({ after: 1 }).next()).value.events[0].value,
  ];
  assert.deepEqual(shown, Array(shown.length).fill(value));
});

test("a step's charges are in camelCase, and a bad one is refused", async (t) => {
  const [ledger, task] = [await withRoots(t, ["P"]), "P"];
  await ledger.limit({ task, maxTokens: 12 });
  const woken = ledger.wait({ task, run: 1, on: ["over-budget"] });
  for (const charge of [{ usd: NaN }, { tokensInn: 1 }, null, [1], new Map([["usd", 1]])]) {
    const step = ledger.step({ task, name: "s", charges: [charge] });
    await assert.rejects(step, { code: "bad-request", message: /charges/ });
  }
  const charges = [{ usd: 1, tokensIn: 10, tokensCached: 4 }, { tokensOut: 2 }];
  assert.equal((await ledger.step({ task, name: "s", charges })).overBudget, "P");
  assert.deepEqual((await ledger.task({ task })).spent, { usd: 1, tokensIn: 10, tokensOut: 2, unpriced: 1 });
  assert.deepEqual(await woken, { wake: "over-budget", overBudget: "P" });
});

test("a claim that waits holds up nothing, and keeps its job if the signal aborts afterwards", async (t) => {
  const [ledger, controller] = [await withRoots(t, []), new AbortController()];
  const claim = ledger.claim({ roots: true, waitMs: LONG }, { signal: controller.signal });
  assert.deepEqual((await ledger.claim({ roots: true, waitMs: 1 })).tasks, []);
  await ledger.start({ task: "J", own: false });
  assert.equal((await claim).tasks[0].task, "J");
  controller.abort();
  assert.equal((await ledger.task({ task: "J" })).status, "active");
});

test("an aborted claim leaves its job for the next, whenever the abort comes", async (t) => {
  const ledger = await withRoots(t, []);
  for (let n = 0; n < 40; n++) {
    const [controller, task] = [new AbortController(), `J${n}`];
    const started = ledger.start({ task, own: false });
    const aborted = ledger.claim({ roots: true, waitMs: n % 2 ? LONG : 0 }, { signal: controller.signal });
    // While the event loop is blocked, the claim may take the job, but its reply cannot arrive.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.floor(n / 4));
    controller.abort();
    await Promise.all([started, assert.rejects(aborted, { name: "AbortError" })]);
    assert.equal((await ledger.claim({ roots: true, waitMs: 60_000 })).tasks[0]?.task, task);
  }
  const { events } = await ledger.events({ kind: "interrupted" });
  assert.ok(events.length > 0, "no aborted claim had taken a job");
});

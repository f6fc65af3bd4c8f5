import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { buildFolder, path, Records, tsc, withRoots } from "./support/index.mjs";
import { camelKeys, play, scenarios } from "./support/scenarios.mjs";

/** Statements that compile only if what really crossed has the declared type, with no field more or less. */
const claims = new Set();
const claim = (value, type) => claims.add(`(${JSON.stringify(value)}) satisfies ${type};`);

for (const file of readdirSync(path("../tests/conformance")).filter((name) => name.endsWith(".txt"))) {
  for (const { title, lines } of scenarios(path(`../tests/conformance/${file}`))) {
    test(`${file}: ${title}`, async (t) => {
      // The last line shows every event that the scenario made.
      for (const { op, request, reply } of await play(t, [...lines, ...(/pause/.test(lines) ? [] : ["z events"])])) {
        // `wait` is no plain op, and has its types checked below.
        if (op === "wait") continue;
        claim(
          { ...camelKeys(request), charges: request.charges?.map(camelKeys), id: undefined },
          `b.Ops["${op}"]["request"]`,
        );
        claim({ ...reply, ok: undefined, id: undefined }, `b.Ops["${op}"]["reply"]`);
      }
    });
  }
}

test("what the other calls give is noted too", async (t) => {
  const [ledger, store] = [await withRoots(t, ["P", "Q"]), new Records("P")];
  const write = store.writeDelegation;
  store.writeDelegation = (delegation) => write.call(store, (claim(delegation, "b.Delegation"), delegation));
  const request = { parent: "P", child: "C", profile: { set: "big" }, catalog: { big: { key: 1 } } };
  claim(await ledger.handOff(store, request), "b.HandedOff<{ key: number }>");
  await ledger.profileQueue.mirror({ task: "C" }, async (mirroring) => claim(mirroring, "b.Mirroring"));
  await ledger.complete({ task: "C" });
  await ledger.kill({ task: "Q" });
  for (const task of ["P", "Q", "C"]) claim(await ledger.wait({ task, run: 1 }), "b.Wake");
  claim(await ledger.recover(store), "b.Recovery");
  claim(ledger.host, "b.Host");
  claim((await ledger.subscribe({ after: 0 }).next()).value, "b.Commit");
  const error = await ledger.delegate({ parent: "Q" }).catch((error) => error);
  claim({ ...error, message: error.message }, "b.Refusal");
  assert.equal(error.code, "not-owner");
});

test("all of that has the declared types, and mistakes do not compile", async () => {
  const mistakes = [
    `ledger.delegate({ child: "C" })`,
    `ledger.delegate({ parent: "P", join: "sideways" })`,
    `ledger.charge({ task: "P", tokens_in: 1 })`,
    `(await ledger.task({ task: "P" })).owner.length`,
    `(await ledger.events()).events.map((event) => event.kind === "started" && event.verdict)`,
  ];
  const file = `${buildFolder("types")}/claims.mts`;
  const head = `import type * as b from "batonlog";\ndeclare const ledger: b.Ledger;`;
  writeFileSync(file, [head, ...claims, ...mistakes.map((code) => `// @ts-expect-error\n${code};`)].join("\n"));
  await tsc(
    "--strict",
    "--noEmit",
    "--module",
    "node16",
    "--target",
    "es2022",
    "--lib",
    "es2022",
    "--skipDefaultLibCheck",
    "--types",
    "node",
    file,
  );
});

// Times one durable command from Node and from Rust, each awaited before the next, in alternating rounds.
//
// Usage: npm run bench [-- FOLDER]. The ledgers go in FOLDER, by default build/, since /tmp may be memory.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { open } from "batonlog";

const [ROUNDS, TRIPS] = [21, 200];

const base = process.argv[2] ?? "build";
mkdirSync(base, { recursive: true });
const folder = mkdtempSync(join(base, "bench-"));
const ledger = await open(join(folder, "node"));
const cargo = ["run", "--quiet", "--locked", "--release", "--example", "node-baseline", "--", join(folder, "rust")];
const baseline = spawn("cargo", cargo, { stdio: ["pipe", "pipe", "inherit"] });
const lines = createInterface(baseline.stdout)[Symbol.asyncIterator]();

/** @returns {Promise<number[]>} each command's microseconds */
async function fromRust() {
  baseline.stdin.write(`${TRIPS}\n`);
  return JSON.parse((await lines.next()).value);
}

/** @returns {Promise<number[]>} each command's microseconds */
async function fromNode() {
  const [{ task: parent }, times] = [await ledger.start(), /** @type {number[]} */ ([])];
  for (let n = 1; n <= TRIPS; n++) {
    const child = `${parent}/${n}`;
    for (const command of [
      () => ledger.delegate({ parent, child, title: "Run the tests", mode: "code" }),
      () => ledger.complete({ task: child, result: "All tests pass" }),
      () => ledger.ack({ task: parent, through: n }),
    ]) {
      const began = performance.now();
      await command();
      times.push((performance.now() - began) * 1000);
    }
  }
  await ledger.complete({ task: parent });
  return times;
}

/** @type {(values: number[], share: number) => number} */
const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * share)] ?? NaN;

/** @type {(name: string, values: number[], digits: number) => void} */
function report(name, values, digits) {
  const [median, least, most] = [0.5, 0, 1].map((share) => quantile(values, share).toFixed(digits));
  console.log(`${name.padEnd(12)} ${median}  (${least} to ${most})`);
}

// A round each to warm up.
await fromRust();
await fromNode();
const rounds = [];
while (rounds.length < ROUNDS)
  rounds.push({ rust: quantile(await fromRust(), 0.5), node: quantile(await fromNode(), 0.5) });
baseline.stdin.end();
await Promise.all([ledger.close(), once(baseline, "exit")]);
rmSync(folder, { recursive: true });

console.log(`The median command of a round of ${3 * TRIPS}: the median of ${ROUNDS} rounds, and their range.`);
report(
  "Rust, µs",
  rounds.map(({ rust }) => rust),
  0,
);
report(
  "Node, µs",
  rounds.map(({ node }) => node),
  0,
);
report(
  "Node / Rust",
  rounds.map(({ node, rust }) => node / rust),
  2,
);

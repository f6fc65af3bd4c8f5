// An agent host that keeps Zoo Code's files, with a ledger beside them.

import { join } from "node:path";
import { parseArgs } from "node:util";

import { open } from "batonlog";

import { Host } from "./host.mjs";
import { ZooStore } from "./store.mjs";

const { values, positionals } = parseArgs({ options: { watch: { type: "boolean" } }, allowPositionals: true });
const [folder, prompt] = positionals;
if (folder === undefined) {
  console.error("Usage: npm run example -- FOLDER [PROMPT] [--watch]");
  process.exit(2);
}

const stop = new AbortController();
if (values.watch) {
  process.once("SIGINT", () => {
    stop.abort();
  });
}

await using ledger = await open(join(folder, "ledger"), { name: `window ${String(process.pid)}` });
const host = new Host(ledger, new ZooStore(folder), console.log);
// Taken before recovery, so that no death falls between it and the watch.
const { position } = await ledger.hello();
await host.takeOver();
if (prompt !== undefined) await host.start(prompt);
if (values.watch) {
  await host.watch(position, stop.signal).catch((error: unknown) => {
    if (error !== stop.signal.reason) throw error;
  });
}

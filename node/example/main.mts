// An agent host that keeps Zoo Code's files, with a ledger inside it.

import { createInterface } from "node:readline";
import { parseArgs } from "node:util";

import { LedgerError } from "batonlog";
import { openZoo } from "batonlog/zoo";

import { Conversations } from "./conversations.mjs";
import { Host, type Person } from "./host.mjs";

const USAGE = "Usage: npm run example -- STORAGE [PROMPT | --open TASK | --delete TASK] [--ask] [--pause MODE]";

async function main(): Promise<void> {
  const text = { type: "string" } as const;
  const options = { open: text, delete: text, pause: text, ask: { type: "boolean" } } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const [storage, prompt] = positionals;
  if (storage === undefined) throw new Error(USAGE);

  const input = createInterface(process.stdin);
  const lines = input[Symbol.asyncIterator]();
  const ask: Person["ask"] = async (question) => {
    console.log(`${question} [y/n]`);
    const line = await lines.next();
    return line.done ? "gone" : line.value === "y" ? "yes" : "no";
  };
  const watch: Person["watch"] = async (task, mode) => {
    console.log(`running ${task}: ${mode}`);
    if (mode === values.pause) await lines.next();
  };

  try {
    await using zoo = await openZoo(storage, { name: `window ${String(process.pid)}` });
    const host = new Host(zoo, new Conversations(storage), {
      tell: console.log,
      watch,
      ask: values.ask ? ask : undefined,
    });
    host.report();
    if (values.delete !== undefined) await host.delete(values.delete);
    if (values.open !== undefined) await host.open(values.open);
    if (prompt !== undefined) await host.begin(prompt);
  } finally {
    input.close();
  }
}

main().catch((error: unknown) => {
  console.error(error instanceof LedgerError ? `${error.code}: ${error.message}\n${error.hint}` : String(error));
  process.exitCode = 1;
});

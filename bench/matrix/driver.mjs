// The driver for Node. See interfaces.py. Usage: node driver.mjs PACKAGE PLACE

import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const now = () => Number(process.hrtime.bigint());
const ledger = await createRequire(import.meta.url)(process.argv[2]).open(process.argv[3]);
for await (const line of createInterface({ input: process.stdin })) {
  const done = [];
  for (const { op, ...request } of JSON.parse(line)) {
    const began = now();
    const reply = await ledger[op](request);
    done.push([began, now(), reply]);
  }
  console.log(JSON.stringify(done));
}
await ledger.close();

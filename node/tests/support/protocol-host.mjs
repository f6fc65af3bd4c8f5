// `batonlog host` over the package's methods, so that the scenarios can be played against it.
//
// Replies keep the package's camelCase.

import { createInterface } from "node:readline";
import { parseArgs } from "node:util";

import { LedgerError, open } from "batonlog";

const text = { type: "string" };
const { values } = parseArgs({ options: { ledger: text, name: text }, allowPositionals: true });
const ledger = await open(values.ledger, { name: values.name });
const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const camelKeys = (object) => Object.fromEntries(Object.entries(object).map(([name, value]) => [camel(name), value]));

function parse(line) {
  try {
    return JSON.parse(line);
  } catch {
    return line;
  }
}

for await (const line of createInterface(process.stdin)) {
  const request = parse(line);
  const { id, op = "start", ...fields } = request;
  // What is not an object goes to a method as it is.
  const given = request.op ? camelKeys(fields) : request;
  if (Array.isArray(given.charges)) given.charges = given.charges.map(camelKeys);
  try {
    const reply = await (camel(op) in ledger ? ledger[camel(op)](given) : ledger.call(op, given));
    // A wait whose time is up gives null.
    console.log(JSON.stringify({ ok: true, id, ...(reply ?? { wake: null }) }));
  } catch (error) {
    if (!(error instanceof LedgerError)) throw error;
    console.log(JSON.stringify({ ok: false, id, message: error.message, ...error }));
  }
}
await ledger.close();

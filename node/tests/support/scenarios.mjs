// Plays the scenarios of tests/conformance against host processes that use the package.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { folder, path, talker } from "./index.mjs";

export function scenarios(file) {
  return `\n${readFileSync(file, "utf8")}`
    .split("\n==")
    .slice(1)
    .map((text) => {
      const [title, ...lines] = text.split("\n").map((line) => line.trim());
      return { title, lines: lines.filter((line) => line && !line.startsWith("#")) };
    });
}

/** Gives each accepted request with its reply. */
export async function play(t, lines) {
  const [ledger, hosts, bound, accepted] = [folder(), new Map(), new Map(), []];
  for (const line of lines) {
    const [action, expectation = ""] = line.split(" => ");
    const [, name, op, rest] = /^(\S+) (\S+) ?(.*)$/.exec(action);
    if (name === "kill" || name === "close") {
      assert.equal(await hosts.get(op).end(name === "kill" && "SIGKILL"), name === "kill" ? null : 0);
      hosts.delete(op);
    } else if (name === "sleep") {
      await sleep(Number(op));
    } else if (name === "pause" || name === "continue") {
      hosts.get(op).child.kill(name === "pause" ? "SIGSTOP" : "SIGCONT");
    } else {
      const args = [path("tests/support/protocol-host.mjs"), "--ledger", ledger, "--name", name];
      if (!hosts.has(name)) hosts.set(name, talker(t, process.execPath, args));
      const request =
        op === "raw" ? {} : Object.fromEntries(fields(rest).map(([key, value]) => [key, bound.get(value) ?? value]));
      const reply = await hosts.get(name).ask(op === "raw" ? rest : { op, ...request });
      check(reply, fields(expectation), bound, `${line}\n${JSON.stringify(reply)}`);
      if (reply.ok) accepted.push({ op, request, reply });
    }
  }
  return accepted;
}

export const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

function check(reply, expected, bound, message) {
  assert.equal(
    reply.ok,
    expected.every(([path]) => path !== "code"),
    message,
  );
  for (const [path, value] of expected) {
    const step = (value, name) => (name === "#" ? Object.keys(value).length : value?.[camel(name)]);
    const got = path.split(".").reduce(step, reply);
    assert.notEqual(got, undefined, message);
    if (typeof value === "string" && value.startsWith("$") && !bound.has(value)) bound.set(value, got);
    const want = bound.has(value) ? bound.get(value) : value;
    if (typeof want === "string" && want.startsWith("!$")) assert.notDeepEqual(got, bound.get(want.slice(1)), message);
    else if (typeof want === "string" && want.startsWith("~")) assert.ok(String(got).includes(want.slice(1)), message);
    else
      assert.deepEqual(
        got,
        /^(spent|rows\.\d+$)/.test(path) && want && typeof want === "object" ? camelKeys(want) : want,
        message,
      );
  }
}

export const camelKeys = (object) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [camel(key), value]));

/** Reads `name=value` pairs, where a value is JSON or else a bare word. */
function fields(text) {
  const found = [];
  for (let words = text.split(" ").filter(Boolean); words.length > 0;) {
    const [, name, start] = /^([^=]+)=(.*)$/.exec(words.shift());
    let value = start;
    while (/^[{["]/.test(value) && json(value) === undefined) value += ` ${words.shift() ?? assert.fail(text)}`;
    found.push([name, json(value) === undefined ? value : json(value)]);
  }
  return found;
}

function json(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { inMemory } from "batonlog";

/** A path from the package's folder. */
export const path = (relative) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));

export const run = promisify(execFile);

/** Runs an ES module that may import the package. */
export const script = (code, ...args) =>
  run(process.execPath, ["--input-type=module", "-e", code, ...args], { cwd: path(""), timeout: 60_000 });

/** Compiles with the package's own strict options. A failure shows the compiler's messages. */
export async function tsc(...args) {
  await run(process.execPath, [path("node_modules/typescript/bin/tsc"), ...args]).catch((error) => {
    throw new Error(error.stdout);
  });
}

/** An empty folder inside the package, from which `batonlog` resolves. */
export function buildFolder(name) {
  rmSync(path(`build/${name}`), { recursive: true, force: true });
  mkdirSync(path(`build/${name}`), { recursive: true });
  return path(`build/${name}`);
}

/** The command, which `npm test` builds. */
export function batonlog() {
  const metadata = execFileSync("cargo", ["metadata", "--no-deps", "--format-version=1"], { cwd: path("") });
  return join(JSON.parse(metadata).target_directory, "debug", "batonlog");
}

const scratch = mkdtempSync(join(tmpdir(), "batonlog-"));
after(() => rmSync(scratch, { recursive: true, force: true }));

export const folder = () => mkdtempSync(join(scratch, "test-"));

/** A process that is read a line at a time, and is killed when the test ends. */
export function talker(t, program, args) {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  const [exit, lines] = [once(child, "exit"), createInterface(child.stdout)[Symbol.asyncIterator]()];
  const end = async (signal) => {
    if (signal) child.kill(signal);
    else child.stdin.end();
    return (await exit)[0];
  };
  const line = async () => (await lines.next()).value ?? Promise.reject(new Error(`${args} ended`));
  const ask = async (request) => {
    child.stdin.write(`${typeof request === "string" ? request : JSON.stringify(request)}\n`);
    return JSON.parse(await line());
  };
  t.after(() => end("SIGKILL"));
  return { child, line, ask, end };
}

/** A ledger in memory, whose host owns these roots. */
export async function withRoots(t, roots, options) {
  const ledger = await inMemory(options);
  t.after(() => ledger.close());
  await Promise.all(roots.map((task) => ledger.start({ task })));
  return ledger;
}

/** A promise that the test settles. */
export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

/** A host's store in memory, with an active record for each of these tasks. */
export class Records extends Map {
  constructor(...tasks) {
    super(tasks.map((task) => [task, { status: "active" }]));
  }

  async read(task) {
    return this.get(task) ?? "missing";
  }

  async writeDelegation({ parent, child, before }) {
    this.set(child, { status: "active", parent });
    this.set(parent, { status: "delegated", awaiting: child, children: [...before.children, child] });
  }

  async discardChild({ child }) {
    this.delete(child);
  }
}

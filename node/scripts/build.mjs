// Builds the addon for this platform, and puts it where the package looks for it.
//
// With `--debug` it is not optimised. Other arguments go to Cargo: `build:debug` gives those that select the same
// features as `cargo test --workspace`, so that nothing is compiled twice.

import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

const folder = fileURLToPath(new URL("..", import.meta.url));
const given = process.argv.slice(2);
const isDebug = given.includes("--debug");
const options = [...given.filter((option) => option !== "--debug"), ...(isDebug ? [] : ["--release"])];

const cargo = spawnSync("cargo", ["build", "--locked", "--message-format=json-render-diagnostics", ...options], {
  cwd: folder,
  encoding: "utf8",
  maxBuffer: Infinity,
  stdio: ["ignore", "pipe", "inherit"],
});
if (cargo.error) console.error(`Cannot run cargo (${cargo.error.message}). Building batonlog needs Rust.`);
if (cargo.status !== 0) process.exit(1);

/** @type {{ target?: { name: string, kind: string[] }, filenames?: string[] }[]} */
const messages = cargo.stdout
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const built = messages.find(({ target, filenames }) => filenames && target?.name === "batonlog_node");
const library = built?.filenames?.find((name) => /\.(so|dylib|dll)$/.test(name));
if (!library) throw new Error("Cargo built no addon");

const addon = `${folder}native/${process.platform}-${process.arch}.node`;
mkdirSync(`${folder}native`, { recursive: true });
// A process that has the old one loaded would crash if it were overwritten in place.
rmSync(addon, { force: true });
copyFileSync(library, addon);

// npm packs neither a link nor a file outside the package.
for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) copyFileSync(`${folder}../${licence}`, folder + licence);

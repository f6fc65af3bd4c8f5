// Builds the addon and the command for this platform, and puts them where the package looks for them.
//
// With `--debug` it is not optimised. Other arguments go to Cargo: `build:debug` gives those that select the same
// features as `cargo test --workspace`, so that nothing is compiled twice.

import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { basename, extname } from "node:path";
import { fileURLToPath } from "node:url";

const folder = fileURLToPath(new URL("..", import.meta.url));
const given = process.argv.slice(2);
const isDebug = given.includes("--debug");
const release = ["--release", "--config=../scripts/shipped.toml"];
const options = [...given.filter((option) => option !== "--debug"), ...(isDebug ? [] : release)];

const cargo = spawnSync("cargo", ["build", "--locked", "--message-format=json-render-diagnostics", ...options], {
  cwd: folder,
  encoding: "utf8",
  maxBuffer: Infinity,
  stdio: ["ignore", "pipe", "inherit"],
});
if (cargo.error) console.error(`Cannot run cargo (${cargo.error.message}). Building batonlog needs Rust.`);
if (cargo.status !== 0) process.exit(1);

/** @type {{ target?: { name: string }, filenames?: string[], executable?: string | null }[]} */
const messages = cargo.stdout
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const built = messages.find(({ target, filenames }) => filenames && target?.name === "batonlog_node");
const addon = built?.filenames?.find((name) => /\.(so|dylib|dll)$/.test(name));
const command = messages.find(({ target, executable }) => executable && target?.name === "batonlog")?.executable;
if (!addon || !command) throw new Error("Cargo did not build both the addon and the command");

const platform = `${process.platform}-${process.arch}`;
mkdirSync(`${folder}native`, { recursive: true });
const files = { [`${platform}.node`]: addon, [`batonlog-${platform}${extname(command)}`]: command };
for (const [name, file] of Object.entries(files)) {
  // A process that has the old one loaded would crash if it were overwritten in place.
  rmSync(`${folder}native/${name}`, { force: true });
  copyFileSync(file, `${folder}native/${name}`);
}

// npm packs neither a link nor a file outside the package.
for (const licence of ["LICENSE-APACHE", "LICENSE-MIT", "cli/LICENSE-THIRD-PARTY"]) {
  copyFileSync(`${folder}../${licence}`, folder + basename(licence));
}

// Packs a package for each platform that scripts/dist has built, and `batonlog`, which takes the one that fits.
//
// Usage: node scripts/dist.mjs [FOLDER]      (default: target/dist)

import { execSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const source = fileURLToPath(new URL("..", import.meta.url));
const dist = resolve(process.argv[2] ?? join(source, "../target/dist"));
const out = join(dist, "npm");
const ours = JSON.parse(readFileSync(join(source, "package.json"), "utf8"));
const licences = ["LICENSE-APACHE", "LICENSE-MIT", "cli/LICENSE-THIRD-PARTY"].map((name) => join(source, "..", name));

/**
 * @param {object} manifest
 * @param {string[]} files
 */
function pack(manifest, files) {
  const draft = mkdtempSync(join(out, "draft-"));
  for (const file of [...files, ...licences]) cpSync(file, join(draft, basename(file)), { recursive: true });
  writeFileSync(join(draft, "package.json"), JSON.stringify(manifest, null, 2));
  execSync("npm pack --silent --pack-destination ..", { cwd: draft, stdio: "inherit" });
  rmSync(draft, { recursive: true });
}

rmSync(out, { recursive: true, force: true });
const platforms = readdirSync(dist).filter((name) => /^\w+-\w+$/.test(name));
mkdirSync(out);

const { version, license } = ours;
for (const platform of platforms) {
  const [os, cpu] = platform.split("-");
  const command = join(dist, platform, os === "win32" ? "batonlog.exe" : "batonlog");
  // A workflow's artifacts lose their modes.
  chmodSync(command, 0o755);
  const description = `The addon and the command of batonlog for ${platform}`;
  const fits = { os: [os], cpu: [cpu], ...(os === "linux" && { libc: ["glibc"] }) };
  const manifest = { name: `batonlog-${platform}`, version, description, license, ...fits, preferUnplugged: true };
  pack(manifest, [command, join(dist, platform, "batonlog.node")]);
}

// Only a release names them, since `npm ci` in the source would look for them in the registry.
const optionalDependencies = Object.fromEntries(platforms.map((platform) => [`batonlog-${platform}`, version]));
const manifest = { ...ours, optionalDependencies, scripts: undefined, devDependencies: undefined, prettier: undefined };
pack(manifest, [join(source, "dist"), join(source, "README.md")]);

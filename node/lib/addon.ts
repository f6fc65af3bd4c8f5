// Where the addon and the command are: in this package, in the platform's own, or beside a bundle.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

export const PLATFORM = `${process.platform}-${process.arch}`;

export const HOW_TO_BUILD =
  `Install batonlog-${PLATFORM}, if there is one. Or build it on this platform: install Rust and a C compiler, run ` +
  "`npm ci && npm pack` in the node/ folder of batonlog's source, and install the tarball that it makes.";

/**
 * Finds a binary, preferring a local build in `native/` to the platform's package. If neither exists, returns the local
 * path, for the error to name.
 */
function installed(built: string, released: string): string {
  const own = join(__dirname, "..", "native", built);
  try {
    return existsSync(own) ? own : createRequire(__filename).resolve(released);
  } catch {
    return own;
  }
}

export function installedAddon(platform: string): string {
  return installed(`${platform}.node`, `batonlog-${platform}/batonlog.node`);
}

export function installedCommand(): string {
  const extension = process.platform === "win32" ? ".exe" : "";
  return installed(`batonlog-${PLATFORM}${extension}`, `batonlog-${PLATFORM}/batonlog${extension}`);
}

export function bundledAddon(folder: string, platform: string): string {
  return join(folder, `batonlog.${platform}.node`);
}

/** In a bundle, `__dirname` is the bundle's folder. */
export function findAddon(): string {
  const bundled = bundledAddon(__dirname, PLATFORM);
  return existsSync(bundled) ? bundled : installedAddon(PLATFORM);
}

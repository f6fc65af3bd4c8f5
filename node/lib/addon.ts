// Where the addon is: in the installed package, or beside a bundle that took the package in.

import { existsSync } from "node:fs";
import { join } from "node:path";

export const PLATFORM = `${process.platform}-${process.arch}`;

export function installedAddon(platform: string): string {
  return join(__dirname, "..", "native", `${platform}.node`);
}

export function bundledAddon(folder: string, platform: string): string {
  return join(folder, `batonlog.${platform}.node`);
}

/** In a bundle, `__dirname` is the bundle's folder. */
export function findAddon(): string {
  const bundled = bundledAddon(__dirname, PLATFORM);
  return existsSync(bundled) ? bundled : installedAddon(PLATFORM);
}

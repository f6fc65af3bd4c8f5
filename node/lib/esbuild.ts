// `batonlog/esbuild`: a bundle takes in the package's JavaScript, and this puts the addon beside it.

import { copyFile, mkdir, rename } from "node:fs/promises";
import { dirname, resolve } from "node:path";

import { bundledAddon, installedAddon, PLATFORM } from "./addon.js";

/** As much of esbuild's `Plugin` as is used here, so that the package does not depend on esbuild. */
export interface EsbuildPlugin {
  name: string;
  setup(build: {
    initialOptions: { absWorkingDir?: string; format?: string; outdir?: string; outfile?: string };
    onEnd(callback: () => Promise<void>): void;
  }): void;
}

/** Copies the addon of each platform, named like `linux-x64`, to the bundle's folder. The default is this platform's. */
export function copyAddon({ platforms = [PLATFORM] }: { platforms?: string[] } = {}): EsbuildPlugin {
  return {
    name: "batonlog",
    setup(build) {
      const { absWorkingDir = "", format, outdir, outfile } = build.initialOptions;
      const output = outdir ?? (outfile && dirname(outfile));
      if (!output) throw new Error("the addon goes beside the bundle: set `outfile` or `outdir`");
      if (format === "esm") throw new Error('the addon is found through `__dirname`: set `format` to "cjs"');
      const folder = resolve(absWorkingDir, output);
      build.onEnd(async () => {
        await mkdir(folder, { recursive: true });
        for (const platform of platforms) {
          const addon = bundledAddon(folder, platform);
          // A process that has the old one loaded would crash if it were overwritten in place.
          await copyFile(installedAddon(platform), `${addon}.tmp`);
          await rename(`${addon}.tmp`, addon);
        }
      });
    },
  };
}

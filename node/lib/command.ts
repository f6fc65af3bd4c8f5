#!/usr/bin/env node
// The `batonlog` command of the npm package, which runs the platform's native binary.

import { spawn } from "node:child_process";

import { HOW_TO_BUILD, installedCommand, PLATFORM } from "./addon.js";

const command = spawn(installedCommand(), process.argv.slice(2), { stdio: "inherit" });
// On Windows the binary ends with this process, so no signals need to be forwarded.
if (process.platform !== "win32") {
  for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"] as const) process.on(signal, () => command.kill(signal));
}

command.on("error", ({ message }) => {
  console.error(`Error: this copy of batonlog has no command that runs on ${PLATFORM} (${message})`);
  console.error(`Hint: ${HOW_TO_BUILD}`);
  process.exit(1);
});

command.on("exit", (status, signal) => {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  // A problem comes with commands to paste, and after npx has ended `batonlog` is not on the path.
  if (status === 1 && process.env.npm_command === "exec") console.error("Hint: Put `npx` before each `batonlog`.");
  process.exit(status ?? 1);
});

#!/usr/bin/env node
// The `batonlog` command, which is the platform's binary.

import { spawn } from "node:child_process";

import { HOW_TO_BUILD, installedCommand, PLATFORM } from "./addon.js";

const command = spawn(installedCommand(), process.argv.slice(2), { stdio: "inherit" });
// Windows ends the binary with this process.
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

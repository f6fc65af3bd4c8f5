// Loads the addon on first use, so that merely importing the package never throws.

import { createRequire } from "node:module";

import { findAddon, HOW_TO_BUILD, PLATFORM } from "./addon.js";
import { describe, LedgerError } from "./error.js";

/** The addon's side of a channel. See `node/src/lib.rs`. */
export interface Port {
  send(id: number, op: string, fields: string, within: number | undefined): void;
  answer(question: number, answer: string): void;
  confirm(id: number): void;
  cancel(id: number): void;
  hold(held: boolean): void;
  release(): void;
}

interface Native {
  Port: new (receive: (message: string) => void, beside: Port | undefined) => Port;
  zooLedgerIn(storage: string): string;
  wasGiven(context: string, configuration: string): boolean;
}

let loaded: Native | undefined;

export function native(): Native {
  try {
    return (loaded ??= createRequire(__filename)(findAddon()) as Native);
  } catch (cause) {
    const hint = `${HOW_TO_BUILD} A bundle needs \`copyAddon\` from batonlog/esbuild.`;
    const reason = describe(cause).split("\n", 1).join("");
    const message = `this copy of batonlog has no addon that loads on ${PLATFORM} (${reason}). ${hint}`;
    throw new LedgerError({ code: "unsupported-platform", message, hint }, { cause });
  }
}

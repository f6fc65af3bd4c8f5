/// <reference lib="esnext.disposable" preserve="true" />

export { type ErrorCode, LedgerError } from "./error.js";
export type { Commit, HandOffRequest, HostOptions, Ledger, OpenOptions, WaitRequest, ZooImport } from "./ledger.js";
export { inMemory, open, wasGiven } from "./ledger.js";
export type * from "./protocol.js";
export type { MirrorOutcome, ProfileQueue } from "./queue.js";
export type { HostStore } from "./store.js";
export type * from "./values.js";

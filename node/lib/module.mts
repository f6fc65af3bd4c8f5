// ES modules get the CommonJS build, so that a program that mixes both has one `LedgerError`.

export type * from "./index.js";
export { inMemory, LedgerError, open, wasGiven } from "./index.js";

// The error that every call rejects with, and its codes.

import type { Code, HandoffInfo, HandoffState, Status } from "./protocol.js";

/** A rule's refusal, or a failure of the ledger, a handoff, the profile queue, an import or the install. */
export type ErrorCode =
  | Code
  | ("storage" | "outcome-unknown" | "host-ended")
  | ("no-record" | "rolled-back" | "degraded" | "unsettled")
  | ("queue-full" | "queue-closed" | "expired" | "timed-out")
  | ("bad-store" | "locked")
  | "unsupported-platform";

/** @internal */
export type ErrorFields = Pick<LedgerError, "code" | "message" | "hint">;

/** What every call rejects with. `cause` is the error of the host's own function, if one threw. */
export class LedgerError extends Error {
  /** What went wrong, for a program. */
  declare readonly code: ErrorCode;
  /** What to do next, for a person. */
  declare readonly hint: string;
  /** The task that is in the way. */
  declare readonly task?: string | null;
  /** The status of the task that is in the way. */
  declare readonly status?: Status | null;
  /** The state of the handoff that is in the way. */
  declare readonly state?: HandoffState | null;
  /** The child of a handoff that failed. */
  declare readonly child?: string;
  /** The verdict and evidence of a degraded handoff. */
  declare readonly handoff?: HandoffInfo;
  /** What `discardChild` threw after a rollback. Recovery tries again. */
  declare readonly cleanup?: unknown;

  /** @internal */
  constructor({ message, ...fields }: ErrorFields, options?: ErrorOptions) {
    super(message, options);
    Object.assign(this, fields);
  }

  static {
    this.prototype.name = "LedgerError";
  }
}

/** @internal */
export function describe(thrown: unknown): string {
  if (thrown instanceof Error) return thrown.message;
  // The text may go into the log, and an object may hold anything.
  return typeof thrown === "string" ? thrown : `a thrown ${typeof thrown}`;
}

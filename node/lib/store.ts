// The interface that a host implements over its own records, and the glue that lets Rust call it.

import type { Channel } from "./channel.js";
import { LedgerError } from "./error.js";
import type { Delegation, TaskRecord } from "./protocol.js";
import type { Given, Observed } from "./values.js";

/**
 * A host's own records of its tasks. An error thrown by these functions has its message logged, so that must hold no
 * secret.
 */
export interface HostStore {
  /** Reads a task's record from the store itself, never from a cache. Throwing counts as `"unreadable"`. */
  read(task: string): Promise<Observed<Given<TaskRecord>>>;

  /**
   * Records that the parent's `status` is `delegated` and that it is `awaiting` the child. Called once for each
   * handoff.
   *
   * The promise must settle only when the write can no longer land, because a rollback relies on that. If the child
   * gets a record of its own, write that first.
   */
  writeDelegation(delegation: Delegation): Promise<void>;

  /** Removes whatever a delegation that did not land has left of its child. There may be nothing. */
  discardChild(handoff: { parent: string; child: string }): Promise<void>;
}

/**
 * Runs a call that uses the store. If the call fails, its error gets the value that the store threw, of which Rust has
 * only the text.
 * @internal
 */
export async function withStore<Reply>(
  channel: Channel,
  op: string,
  store: HostStore,
  fields: unknown,
): Promise<Reply> {
  // Check the functions first, because finding one missing halfway through would fail a handoff that has begun.
  for (const name of ["read", "writeDelegation", "discardChild"] as const) {
    if (typeof (store as Partial<HostStore> | undefined)?.[name] !== "function") {
      const hint = "Pass the store first, with `read`, `writeDelegation` and `discardChild`.";
      throw new LedgerError({ code: "bad-request", message: `the store has no function \`${name}\``, hint });
    }
  }
  const thrown = new Map<string, unknown>();
  const functions = async (name: string, input: unknown): Promise<unknown> => {
    try {
      if (name === "read") return await store.read(input as string);
      if (name === "write_delegation") await store.writeDelegation(input as Delegation);
      else await store.discardChild(input as { parent: string; child: string });
      return null;
    } catch (error) {
      thrown.set(name, error);
      throw error;
    }
  };
  try {
    return await channel.call<Reply>(op, fields, { functions, inTurn: true });
  } catch (error) {
    if (!(error instanceof LedgerError)) throw error;
    const first = thrown.has("write_delegation") ? "write_delegation" : "read";
    if (thrown.has(first)) error.cause = thrown.get(first);
    throw thrown.has("discard_child") ? Object.assign(error, { cleanup: thrown.get("discard_child") }) : error;
  }
}

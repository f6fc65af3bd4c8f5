// The queue that orders a host's writes to its own profile settings.

import type { Channel } from "./channel.js";
import { LedgerError } from "./error.js";
import type { Mirroring } from "./protocol.js";

/** How a mirror ended. */
export type MirrorOutcome =
  /** The profile was written, and the ledger's `current` profile follows. */
  | { outcome: "synchronized" }
  /** The write threw. The mirror is `stale`, and may be tried again. */
  | { outcome: "stale"; error: unknown }
  /** Nothing was written: there was nothing to copy, the task changed, or a newer mirror waits behind this one. */
  | { outcome: "skipped" }
  /** The profile was written, but the task changed meanwhile, so the ledger did not count the write. */
  | { outcome: "outdated" };

/**
 * Writes to a host's own profile settings, one at a time and in order. A newer write never overtakes an older one,
 * even one that has timed out. A write's signal aborts when its time is up or the queue closes.
 */
export class ProfileQueue {
  readonly #channel: Channel;
  /** An abort controller for each write that is waiting or running. */
  readonly #writes = new Set<AbortController>();

  /** @internal */
  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** @internal */
  get isBusy(): boolean {
    return this.#writes.size > 0;
  }

  /** Queues a write, and resolves or rejects as the write does. */
  async enqueue<T>(write: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { written } = await this.#queue("enqueue", {}, (_, signal) => write(signal));
    return written as Promise<T>;
  }

  /** Queues the copy of a task's intent into the host's global settings, and reports `mirrored`. */
  async mirror(
    request: { task: string },
    write: (mirroring: Mirroring, signal: AbortSignal) => Promise<void>,
  ): Promise<MirrorOutcome> {
    const { reply, written } = await this.#queue("mirror", request, (input, signal) =>
      write(input as Mirroring, signal),
    );
    const outcome = reply as MirrorOutcome["outcome"];
    return outcome === "stale" ? { outcome, error: await written?.catch((error: unknown) => error) } : { outcome };
  }

  /** Refuses new writes, drops the waiting ones, and waits up to 5 s for the running one. True if none is left. */
  close(): Promise<boolean> {
    const closed = this.#channel.call<boolean>("close_queue", {});
    for (const write of this.#writes) write.abort(queueClosed());
    return closed;
  }

  async #queue(
    op: string,
    request: unknown,
    write: (input: unknown, signal: AbortSignal) => Promise<unknown>,
  ): Promise<{ reply: unknown; written: Promise<unknown> | undefined }> {
    const controller = new AbortController();
    let written: Promise<unknown> | undefined;
    const run = async (input: unknown): Promise<unknown> => {
      // The queue may have been closed just as the write's turn came.
      controller.signal.throwIfAborted();
      return write(input, controller.signal);
    };
    const functions = async (_: string, input: unknown): Promise<void> => {
      await (written = run(input));
    };
    this.#writes.add(controller);
    try {
      return { reply: await this.#channel.call(op, request, { functions }), written };
    } catch (error) {
      controller.abort(error);
      throw error;
    } finally {
      this.#writes.delete(controller);
    }
  }
}

function queueClosed(): LedgerError {
  const hint = "Open the ledger again for a new queue.";
  return new LedgerError({ code: "queue-closed", message: "the profile queue is closed", hint });
}

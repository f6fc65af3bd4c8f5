// Runs a window's calls in order, but lets others pass one that waits for a record's lock.

import { setTimeout } from "node:timers/promises";

import { LedgerError } from "./error.js";

/** Long enough for a dead writer's lock to expire. */
const LOCK_WAIT_MS = 34_000;
const RETRY_MS = 250;

export class CallOrder {
  /** The last attempt that was queued. */
  #last: Promise<unknown> = Promise.resolve();
  /** The last call about each task for which one is waiting for a lock. */
  readonly #waiting = new Map<string | undefined, Promise<unknown>>();
  /** The last failure to reach the ledger. */
  #outage: LedgerError | undefined;

  async run<Reply>(task: string | undefined, attempt: () => Promise<Reply>): Promise<Reply> {
    const deadline = Date.now() + LOCK_WAIT_MS;
    const isLocked = (error: unknown): boolean => error instanceof LedgerError && error.code === "locked";
    const retry = async (earlier: Promise<unknown> | undefined): Promise<Reply> => {
      await earlier?.catch(() => undefined);
      for (;;) {
        try {
          return await this.#queue(attempt);
        } catch (error) {
          if (!isLocked(error) || Date.now() > deadline) throw error;
        }
        await setTimeout(RETRY_MS);
      }
    };
    // The reply is wrapped, so that the queue does not wait for a call that has stepped aside.
    const { reply } = await this.#queue(async () => {
      try {
        if (!this.#waiting.has(task)) return { reply: await attempt() };
      } catch (error) {
        if (!isLocked(error)) throw error;
      }
      const later = retry(this.#waiting.get(task)).finally(() => {
        if (this.#waiting.get(task) === later) this.#waiting.delete(task);
      });
      this.#waiting.set(task, later);
      return { reply: later };
    });
    return reply;
  }

  /** A call that was queued while the ledger was out of reach shares that failure, and does not time out in its turn. */
  #queue<Reply>(attempt: () => Promise<Reply>): Promise<Reply> {
    const known = this.#outage;
    const done = this.#last.then(() =>
      this.#outage && this.#outage !== known ? Promise.reject(this.#outage) : attempt(),
    );
    this.#last = done.catch((error: unknown) => {
      if (error instanceof LedgerError && error.code === "storage") this.#outage = error;
    });
    return done;
  }
}

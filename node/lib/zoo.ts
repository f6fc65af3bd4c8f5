// `batonlog/zoo`: a window of Zoo Code on a ledger. The rules are those of the Rust crate's `Window`.

import { type Ledger, open, type OpenOptions } from "./ledger.js";
import { native } from "./native.js";
import type { Context, DeadChain, DelegateRequest, HandoffInfo, StartRequest } from "./protocol.js";
import type { ImportNote } from "./values.js";

/** How to open a window. */
export interface ZooOptions extends Omit<OpenOptions, "create"> {
  /**
   * Called for each record that a call wrote or removed, before the call settles. Have your cache read the record
   * again.
   */
  onWritten?: ((task: string) => unknown) | undefined;
}

/** A child's result, which its parent has not taken. */
export interface Untaken {
  parent: string;
  child: string;
  result: string | null;
}

/** The work that is left after a recovery. The recovery starts none of this work. */
export interface Recovered {
  /** The handoffs that were in doubt, each with its verdict. */
  handoffs: HandoffInfo[];
  /** The stopped tasks that wait on nothing. */
  resumable: string[];
  /** The tasks that wait on chains in which nothing is running. */
  deadChains: DeadChain[];
  /** The tasks that wait for a person, and what they asked. */
  approvals: { task: string; reason: string | null }[];
  untaken: Untaken[];
  /** The records that had to be left out, or left as they were. */
  problems: ImportNote[];
}

/** Opens the extension's storage folder, which may be empty, and recovers. The ledger is in its `batonlog/`. */
export function openZoo(storage: string, options: ZooOptions = {}): Promise<Zoo> {
  return Zoo.enter(storage, options);
}

/**
 * A window of Zoo Code. Calls run in the order in which they are made, and each leaves the records matching the ledger.
 */
export class Zoo {
  /** This window's host, for queries. */
  readonly ledger: Ledger;

  readonly #onWritten: ZooOptions["onWritten"];
  #recovered!: Recovered;
  #closing: Promise<void> | undefined;

  private constructor(ledger: Ledger, onWritten: ZooOptions["onWritten"]) {
    this.ledger = ledger;
    this.#onWritten = onWritten;
  }

  /** @internal */
  static async enter(storage: string, { onWritten, ...options }: ZooOptions): Promise<Zoo> {
    const zoo = new Zoo(await open(native().zooLedgerIn(storage), options), onWritten);
    try {
      await zoo.ledger.channel.call("zoo.open", { storage });
      await zoo.recover();
      return zoo;
    } catch (error) {
      await zoo.ledger.close();
      throw error;
    }
  }

  /** What the last recovery found. */
  get recovered(): Recovered {
    return this.#recovered;
  }

  /** Recovers again, as after another window's death. The work of live windows is left alone. */
  async recover(): Promise<Recovered> {
    return (this.#recovered = await this.#call("recover", {}));
  }

  /** Makes this window run a task: a new one, or one that is stopped, waits for approval or is completed. */
  start(request: Omit<StartRequest, "key">): Promise<{ task: string; run: number; untaken: Untaken | null }> {
    return this.#call("start", request);
  }

  /** Hands off to a child, and releases the parent. Run the child unless `run` is null. */
  delegate(
    request: Omit<DelegateRequest, "join" | "run" | "key">,
  ): Promise<{ task: string; run: number | null; severed: string[]; context: Context }> {
    return this.#call("delegate", request);
  }

  /** Ends a task, and returns the parent that waits for its result. The call is safe to repeat. */
  complete(request: { task: string; result?: string | undefined }): Promise<{ parent: string | null }> {
    return this.#call("complete", request);
  }

  /** Records that the task's conversation now has its child's result. */
  async take(request: { task: string }): Promise<void> {
    await this.#call("take", request);
  }

  /** Suspends a task while a person decides. `start` goes on with it, also after a restart. */
  async awaitApproval(request: { task: string; reason?: string | undefined }): Promise<void> {
    await this.#call("await_approval", request);
  }

  /** Stops a task that this window runs or has suspended for approval, and leaves any other as it is. */
  async stop(request: { task: string }): Promise<void> {
    // A closing window aborts its tasks, which have all been released.
    if (!this.#closing) await this.#call("stop", request);
  }

  /** Severs a stopped child and its chain. */
  abandon(request: { task: string }): Promise<{ severed: string[] }> {
    return this.#call("abandon", request);
  }

  /** Takes what a task has spent in all, and charges whatever is new in that. */
  async spent(request: { task: string; usd?: number; tokensIn?: number; tokensOut?: number }): Promise<void> {
    await this.#call("spent", request);
  }

  /** Ends a task, with `all` its descendants too, erases their texts and removes their records. */
  delete(request: { task: string; all?: boolean | undefined }): Promise<{ deleted: string[] }> {
    return this.#call("delete", request);
  }

  /** Releases this window's tasks, and leaves. An approval goes on waiting. */
  close(): Promise<void> {
    return (this.#closing ??= this.#call<undefined>("leave", {}).finally(() => this.ledger.close()));
  }

  /** Closes the window at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #call<Reply>(op: string, request: object): Promise<Reply> {
    const { channel } = this.ledger;
    const reply = channel.call<Reply>(`zoo.${op}`, request);
    // A call that fails may have written too.
    const [, written] = await Promise.allSettled([reply, channel.call<string[]>("zoo.written", {})]);
    for (const task of written.status === "fulfilled" ? written.value : []) await this.#onWritten?.(task);
    return reply;
  }
}

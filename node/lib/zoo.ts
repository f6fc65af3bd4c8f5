// `batonlog/zoo`: a window of Zoo Code on a ledger. The rules are those of the Rust crate's `Window`.

import { type Ledger, open, type OpenOptions } from "./ledger.js";
import { native } from "./native.js";
import type { Context, DeadChain, DelegateRequest, HandoffInfo, Intent, Source, StartRequest } from "./protocol.js";
import type { ImportNote } from "./values.js";
import { CallOrder } from "./zoo-order.js";
import { type Execution, executionOf, project, type ProfileWriter, type Profiles } from "./zoo-profiles.js";

export type { Execution, ProfileWriter, Profiles, Projection } from "./zoo-profiles.js";

/** How to open a window. */
export interface ZooOptions extends Omit<OpenOptions, "create"> {
  /**
   * Called for each record that a call wrote or removed, before the call settles. Have your cache read the record
   * again.
   */
  onWritten?: ((task: string) => unknown) | undefined;
  /** Makes a task's mode and profile the window's. It runs in the profile queue, after a call that was given `profiles`. */
  onProfile?: ProfileWriter | undefined;
}

/** What a call that was given `profiles` adds to its reply. */
export interface Chosen<Configuration> {
  /** What the task runs under. It is a frozen copy, which no later change of the settings reaches. */
  execution: Execution<Configuration>;
  /** Resolves when `onProfile` has ended: to false if it failed. It never rejects, and the task need not wait for it. */
  projected: Promise<boolean>;
}

type WithProfiles<Request, Configuration> = Request & { profiles: Profiles<Configuration> };
type Start = Omit<StartRequest, "key">;
type Delegate = Omit<DelegateRequest, "join" | "run" | "key">;

/** A task that this window may now run. */
export interface Running {
  task: string;
  run: number;
  /** A child's result that the task must take before it goes on. */
  untaken: Untaken | null;
  context: Context;
}

/** A task's new mode and profile. `run` is null unless this window runs the task. */
export interface Switched {
  task: string;
  run: number | null;
  context: Context;
  source: Source;
  intent: Intent;
}

/** A new child. Run it unless `run` is null. */
export interface Delegated extends Switched {
  severed: string[];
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
  /** The tasks that wait for a person at a live window, and what they asked. */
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
 * A window of Zoo Code. Calls run in the order in which they are made, but one that waits for a record's lock holds up
 * only those about the same task.
 */
export class Zoo {
  /** This window's host, for queries. */
  readonly ledger: Ledger;

  readonly #onWritten: ZooOptions["onWritten"];
  readonly #onProfile: ZooOptions["onProfile"];
  readonly #order = new CallOrder();
  #recovered!: Recovered;
  #closing: Promise<void> | undefined;

  private constructor(ledger: Ledger, { onWritten, onProfile }: ZooOptions) {
    this.ledger = ledger;
    this.#onProfile = onProfile;
    this.#onWritten = onWritten;
  }

  /** @internal */
  static async enter(storage: string, { onWritten, onProfile, ...options }: ZooOptions): Promise<Zoo> {
    // A refusal names the other window, and a person can find that by its process.
    const named = { ...options, name: options.name ?? `process ${String(process.pid)}` };
    const zoo = new Zoo(await open(native().zooLedgerIn(storage), named), { onWritten, onProfile });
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

  /** Makes this window run a task: a new one, or one that is stopped, has its approval or is completed. */
  start<Configuration>(request: WithProfiles<Start, Configuration>): Promise<Running & Chosen<Configuration>>;
  start(request: Start): Promise<Running>;
  start(request: Start): Promise<Running> {
    return this.#choose("start", request);
  }

  /** Hands off to a child, and releases the parent. Run the child unless `run` is null. */
  delegate<Configuration>(request: WithProfiles<Delegate, Configuration>): Promise<Delegated & Chosen<Configuration>>;
  delegate(request: Delegate): Promise<Delegated>;
  delegate(request: Delegate): Promise<Delegated> {
    return this.#choose("delegate", request);
  }

  /** Changes a task's mode, its profile or both. */
  switch<Configuration>(
    request: WithProfiles<{ task: string; mode?: string | undefined; profile?: Intent | undefined }, Configuration>,
  ): Promise<Switched & Chosen<Configuration>> {
    return this.#choose("switch", request);
  }

  /** The result that a task has yet to take, as things are now. */
  untaken(request: { task: string }): Promise<Untaken | null> {
    return this.#call("untaken", request);
  }

  /** Ends a task, and returns the parent that waits for its result. The call is safe to repeat. */
  complete(request: { task: string; result?: string | undefined }): Promise<{ parent: string | null }> {
    return this.#call("complete", request);
  }

  /** Records that the task's conversation now has its child's result. */
  async take(request: { task: string }): Promise<void> {
    await this.#call("take", request);
  }

  /** Records that a task waits for a person at this window, until `start` or `stop`. The window keeps the task. */
  async awaitApproval(request: { task: string; reason?: string | undefined }): Promise<void> {
    await this.#call("await_approval", request);
  }

  /** Stops a task that this window runs, and leaves any other as it is. */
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

  /** Stops this window's tasks, and leaves. */
  close(): Promise<void> {
    return (this.#closing ??= this.#call<undefined>("leave", {}).finally(() => this.ledger.close()));
  }

  /** Closes the window at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #choose<Reply extends Running | Switched>(op: string, request: object): Promise<Reply> {
    const { profiles: given } = request as { profiles?: Profiles<unknown> };
    // The copy is taken now, so that the choice and the configuration come from the same settings.
    const profiles = given && (JSON.parse(JSON.stringify(given)) as Profiles<unknown>);
    const { needsMirror, ...reply } = await this.#call<Reply & { needsMirror?: boolean }>(op, { ...request, profiles });
    const chosen = reply as unknown as Reply;
    if (!profiles) return chosen;
    const execution = executionOf(chosen.context, profiles);
    const write = needsMirror === false ? undefined : this.#onProfile;
    const projected = write ? project(this.ledger.profileQueue, chosen, execution, write) : Promise.resolve(true);
    return { ...chosen, execution, projected };
  }

  async #call<Reply>(op: string, request: object): Promise<Reply> {
    const { channel } = this.ledger;
    const { task, parent } = (request as { task?: string; parent?: string } | undefined) ?? {};
    try {
      return await this.#order.run(task ?? parent, () => channel.call<Reply>(`zoo.${op}`, request));
    } finally {
      // A call that fails may have written too.
      const written = await channel.call<string[]>("zoo.written", {}).catch(() => []);
      for (const each of written) await this.#onWritten?.(each);
    }
  }
}

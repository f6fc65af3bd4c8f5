// Opens a ledger, and adds to the generated protocol methods the calls that need callbacks or streaming.

import { Channel } from "./channel.js";
import { LedgerError } from "./error.js";
import { native } from "./native.js";
import type { Context, DelegateRequest, Event, HandedOff, Host, Ops, Recovery, Wake, WakeOn } from "./protocol.js";
import { Methods } from "./protocol.js";
import { ProfileQueue } from "./queue.js";
import { type HostStore, withStore } from "./store.js";
import type { Catalog, ImportNote, WaitOptions } from "./values.js";

/** What any host may choose. */
export interface HostOptions {
  /** The host's name, for people. Names need not be unique. The default is `node`. */
  name?: string | undefined;
  /** How many writes may wait (64 by default), and how long each has from being queued (30 s). */
  profileQueue?: { waitingMax: number; timeoutMs: number } | undefined;
}

/** How to open a ledger. */
export interface OpenOptions extends HostOptions {
  /** Whether to make the ledger if there is none. The default is to make it. */
  create?: boolean | undefined;
  /** How long to wait for a keeper that is alive and does not answer. The default is 10 s. */
  timeoutMs?: number | undefined;
}

/** All that one command did. */
export interface Commit {
  position: number;
  time: string;
  host: string;
  events: Event[];
}

/** What an import did about each task of a store. */
export interface ZooImport {
  created: string[];
  updated: string[];
  unchanged: string[];
  /** The tasks that were skipped because a host has changed them, or is running work beneath them. */
  leftAlone: string[];
  notes: ImportNote[];
}

/** Which run of which task to wait on. */
export interface WaitRequest {
  task: string;
  run: number;
  /** Also ends the wait, with `blocked`, when the task waits on a chain in which nothing is running. */
  blocked?: boolean | undefined;
  /** Also ends the wait, with `answered`, when one of these questions has an answer. */
  questions?: readonly string[] | undefined;
  /** What ends the wait beside an answer or the end of the run. The default is `message` and `woken`. */
  on?: readonly WakeOn[] | undefined;
}

/** The fields of `delegate` without `join`, because a handoff is always exclusive. */
export type HandOffRequest<C> = Omit<DelegateRequest, "join" | "catalog"> & { catalog?: Catalog<C> | null | undefined };

/** Opens the ledger in a folder or at a `postgres://` URL, as a new host. */
export function open(place: string, options: OpenOptions = {}): Promise<Ledger> {
  return Ledger.enter("open", { ...options, place });
}

/** Makes a ledger that is never written to disk, for a host's own tests. */
export function inMemory(options: HostOptions = {}): Promise<Ledger> {
  return Ledger.enter("in_memory", options);
}

/** Whether `configuration` is the one that a task with this context was given. */
export function wasGiven(context: Context, configuration: unknown): boolean {
  return native().wasGiven(JSON.stringify(context), JSON.stringify(configuration ?? null));
}

/** A host's handle on a ledger. Calls run in the order in which they are made, awaited or not. */
export class Ledger extends Methods {
  /** This host's name and id. */
  readonly host: Host;
  /** The queue for writes to this host's own profile settings. */
  readonly profileQueue: ProfileQueue;

  readonly #channel: Channel;
  /** Calls that may be writing to the host's store. */
  readonly #writing = new Set<Promise<unknown>>();
  #closing: Promise<void> | undefined;

  private constructor(channel: Channel, host: Host) {
    super();
    this.#channel = channel;
    this.host = host;
    this.profileQueue = new ProfileQueue(channel);
  }

  /** @internal */
  static async enter(op: string, options: object, beside?: Channel): Promise<Ledger> {
    const channel = new Channel(beside);
    try {
      return new Ledger(channel, await channel.call<Host>(op, options));
    } catch (error) {
      channel.end();
      throw error;
    }
  }

  /** @internal */
  get channel(): Channel {
    return this.#channel;
  }

  /** Opens the same ledger again, as a new host. */
  anotherHost(options: HostOptions = {}): Promise<Ledger> {
    return Ledger.enter("open", options, this.#channel);
  }

  /** Runs an op by its name in the protocol. */
  override call<Op extends keyof Ops>(
    op: Op,
    request: Ops[Op]["request"],
    options?: WaitOptions,
  ): Promise<Ops[Op]["reply"]> {
    return this.#channel.call(op, request, { signal: options?.signal });
  }

  /**
   * Delegates in the host's own store and in the ledger, so that the two agree even after a crash.
   *
   * If the write throws, the store is read again, and the handoff goes on if the write landed all the same.
   */
  handOff<C = never>(store: HostStore, request: HandOffRequest<C>): Promise<HandedOff<C>> {
    return this.#write(() => withStore(this.#channel, "hand_off", store, request));
  }

  /** Settles every handoff that is in doubt against the store, and returns what is left to do. Starts no work. */
  recover(store: HostStore, request: { dryRun?: boolean | undefined } = {}): Promise<Recovery> {
    return this.#write(() => withStore(this.#channel, "recover", store, request));
  }

  /** Runs `work` in a parent's turn, so that it cannot overlap this host's handoff from that parent. */
  serialized<T>({ parent }: { parent: string }, work: () => Promise<T>): Promise<T> {
    return this.#write(async () => {
      let result: Promise<T> | undefined;
      const functions = async (): Promise<void> => {
        await (result = (async () => work())());
      };
      await this.#channel.call("serialized", { parent }, { functions, inTurn: true });
      return result as Promise<T>;
    });
  }

  /** Waits until this run of a task wakes, is interrupted or ends. What happened before the call counts too. */
  wait(request: WaitRequest, options?: WaitOptions): Promise<Wake>;
  /** Waits like the overload above, but resolves to null if `timeoutMs` passes first. */
  wait(request: WaitRequest & { timeoutMs: number }, options?: WaitOptions): Promise<Wake | null>;
  async wait(request: object, options?: WaitOptions): Promise<Wake | null> {
    type Reply = (Wake | { wake: null }) & { position?: number };
    const reply = await this.#channel.call<Reply>("wait", request, { signal: options?.signal });
    delete reply.position;
    return reply.wake === null ? null : reply;
  }

  /**
   * Follows whole commits, in order and with no gap, whichever host made them. The iterator ends when this host closes.
   *
   * `after` is a position: 0 starts with the first commit, and the default is the last one there is now.
   */
  subscribe(
    { after }: { after?: number | undefined } = {},
    { signal }: WaitOptions = {},
  ): AsyncGenerator<Commit, void> {
    const start = after ?? this.hello().then(({ position }) => position);
    // Avoid an unhandled rejection. The first `next` reports the failure, and may come much later.
    Promise.resolve(start).catch(() => undefined);
    return this.#follow(start, signal);
  }

  /** Brings the tasks of a Zoo Code, Roo Code or Kilo Code store into the ledger. The store is only read. */
  importZoo(request: { store: string; newer?: boolean | undefined }): Promise<ZooImport> {
    return this.#channel.call("import_zoo", request);
  }

  /**
   * Leaves, once handoffs and the profile queue have ended. This host's tasks are interrupted.
   *
   * Within a store's function or a parent's turn, the call resolves at once, since leaving waits for that function to
   * end.
   */
  close(): Promise<void> {
    this.#closing ??= this.#leave();
    if (this.#channel.turn === undefined) return this.#closing;
    // Avoid an unhandled rejection. A later `close` from outside the turn reports the failure.
    this.#closing.catch(() => undefined);
    return Promise.resolve();
  }

  /** Closes the ledger at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #write<T>(begin: () => Promise<T>): Promise<T> {
    const writing = begin();
    this.#writing.add(writing);
    try {
      return await writing;
    } finally {
      this.#writing.delete(writing);
    }
  }

  async #leave(): Promise<void> {
    if (this.profileQueue.isBusy) await this.profileQueue.close();
    // Wait for the store's writes first: once a host has ended, other hosts assume that its writes can no longer land.
    while (this.#writing.size > 0) await Promise.allSettled(this.#writing);
    const closed = this.#channel.call("leave", {});
    this.#channel.end();
    await closed;
  }

  async *#follow(start: number | Promise<number>, signal: AbortSignal | undefined): AsyncGenerator<Commit, void> {
    try {
      for (let after = await start; ;) {
        const { commits } = await this.#channel.call<{ commits: Commit[] }>("commits", { after }, { signal });
        for (const commit of commits) {
          signal?.throwIfAborted();
          after = commit.position;
          yield commit;
        }
      }
    } catch (error) {
      if (!(this.#closing && error instanceof LedgerError && error.code === "host-ended")) throw error;
    }
  }
}

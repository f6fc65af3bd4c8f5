// One window. It runs tasks, and takes over those of a window that has died.
//
// A task keeps nothing in memory between steps, so going on after a crash is the same code as running.

import { randomUUID } from "node:crypto";

import { type Delivery, type Ledger, LedgerError, type TaskInfo, wasGiven } from "batonlog";

import { modes, type Profile, profiles, think } from "./agent.mjs";
import type { ZooStore } from "./store.mjs";

export class Host {
  /** The roots that this window is running. */
  readonly #running = new Set<string>();

  constructor(
    readonly ledger: Ledger,
    readonly store: ZooStore,
    readonly say: (line: string) => void,
  ) {}

  /** Runs a new orchestrator to its end. */
  async start(prompt: string): Promise<void> {
    const [task, mode] = [randomUUID(), "orchestrator"] as const;
    await this.ledger.configure({ modes, key: "default modes" });
    await this.store.create(task, prompt, { mode, profile: modes[mode] });
    await this.ledger.start({ task, title: prompt, mode, catalog: profiles });
    await this.#runRoot(task);
  }

  /** Settles what a crash left in doubt, and finishes every tree that nobody is running. */
  async takeOver(): Promise<void> {
    const { handoffs, resumable, deadChains } = await this.ledger.recover(this.store);
    for (const { child, state, verdict } of handoffs)
      this.say(`handoff to ${child}: ${state} (${verdict ?? "no verdict"})`);
    for (const task of [...deadChains.map(({ task }) => task), ...resumable]) {
      const { parent, status } = await this.ledger.task({ task });
      if (parent !== null || status === "completed") continue;
      await this.#runRoot(task).catch((error: unknown) => {
        // Another window got there first.
        if (!(error instanceof LedgerError && ["already-owned", "completed"].includes(error.code))) throw error;
      });
    }
  }

  /** Takes over whenever another window dies, until the signal aborts. */
  async watch(after: number, signal: AbortSignal): Promise<void> {
    for await (const { events } of this.ledger.subscribe({ after }, { signal })) {
      if (events.some(({ kind }) => kind === "host-died")) await this.takeOver();
    }
  }

  async #runRoot(task: string): Promise<void> {
    if (this.#running.has(task)) return;
    this.#running.add(task);
    try {
      this.say(`finished ${task}: ${await this.#run(task)}`);
    } finally {
      this.#running.delete(task);
    }
  }

  async #run(task: string): Promise<string> {
    const { run } = await this.ledger.resume({ task });
    await this.ledger.profileQueue.mirror({ task }, ({ context }) => this.store.select(context.mode, context.profile));
    for (;;) {
      for (const child of (await this.ledger.task({ task })).awaiting) await this.#run(child);
      const info = await this.ledger.task({ task });
      for (const delivery of info.inbox) await this.#receive(task, run, delivery);

      const step = think(info.context.mode ?? "code", info.title ?? "", await this.#answers(info), profileOf(info));
      if ("result" in step) {
        // The store first: if the window dies in between, the task only finishes again.
        await this.store.update(task, () => ({ status: "completed", completionResultSummary: step.result }));
        await this.ledger.complete({ task, run, result: step.result });
        return step.result;
      }
      const { mode, message: title } = step.newTask;
      const child = await this.ledger.handOff(this.store, { parent: task, run, mode, title, catalog: profiles });
      this.say(`delegated ${child.task}: ${mode} on ${child.execution?.configuration.apiModelId ?? "no model"}`);
    }
  }

  /** A delivery stays until it is acknowledged, so a crash here only repeats the write. */
  async #receive(task: string, run: number, { n, child, result }: Delivery): Promise<void> {
    await this.ledger.serialized({ parent: task }, async () => {
      const released = { status: "active", awaitingChildId: undefined, delegatedToId: undefined } as const;
      await this.store.update(task, () => ({
        ...released,
        completedByChildId: child,
        completionResultSummary: result ?? "",
      }));
      await this.ledger.ack({ task, run, through: n });
    });
  }

  async #answers({ children }: TaskInfo): Promise<string[]> {
    const tasks = await Promise.all(children.map((task) => this.ledger.task({ task })));
    return tasks.flatMap(({ result }) => result ?? []);
  }
}

/** The ledger has only the profile's name and a digest, which is enough to notice that it was edited. */
function profileOf({ task, context }: TaskInfo): Profile {
  const profile = profiles[context.profile ?? ""];
  if (!profile || !wasGiven(context, profile)) throw new Error(`the profile of ${task} has changed since it began`);
  return profile;
}

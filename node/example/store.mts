// Zoo Code's layout: tasks/ID/history_item.json, each under proper-lockfile's lock.

import { access, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

import type { Context, Delegation, Given, HostStore, Observed, TaskRecord } from "batonlog";
import { lock } from "proper-lockfile";

export interface HistoryItem {
  id: string;
  number: number;
  ts: number;
  task: string;
  tokensIn: number;
  tokensOut: number;
  totalCost: number;
  status: "active" | "delegated" | "completed" | "interrupted";
  mode?: string | undefined;
  apiConfigName?: string | undefined;
  parentTaskId?: string | undefined;
  childIds?: string[];
  awaitingChildId?: string | undefined;
  delegatedToId?: string | undefined;
  completedByChildId?: string;
  completionResultSummary?: string;
}

// A dead window's lock goes stale after 31 s, so the retries last longer than that.
const LOCK = {
  realpath: false,
  stale: 31_000,
  update: 10_000,
  retries: { retries: 45, minTimeout: 10, maxTimeout: 1000 },
};

export class ZooStore implements HostStore {
  constructor(readonly folder: string) {}

  async read(task: string): Promise<Observed<Given<TaskRecord>>> {
    try {
      const item = await locked(this.#file(task), () => this.#load(task));
      return {
        status: item.status,
        awaiting: item.awaitingChildId,
        children: item.childIds,
        parent: item.parentTaskId,
      };
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === "ENOENT" ? "missing" : "unreadable";
    }
  }

  async writeDelegation({ parent, child, title, context, before }: Delegation): Promise<void> {
    await this.create(child, title ?? "", context, parent);
    await this.update(parent, (item) => {
      if ((item.awaitingChildId ?? null) !== before.awaiting) throw new Error(`${parent} changed after it was read`);
      return {
        status: "delegated",
        awaitingChildId: child,
        delegatedToId: child,
        childIds: [...(item.childIds ?? []), child],
      };
    });
  }

  async discardChild({ child }: { child: string }): Promise<void> {
    await rm(dirname(this.#file(child)), { recursive: true, force: true });
  }

  async create(id: string, task: string, { mode, profile }: Partial<Context>, parentTaskId?: string): Promise<void> {
    const usage = { tokensIn: 0, tokensOut: 0, totalCost: 0 };
    const context = { mode: mode ?? undefined, apiConfigName: profile ?? undefined };
    const item: HistoryItem = {
      id,
      number: 1,
      ts: Date.now(),
      task,
      status: "active",
      parentTaskId,
      ...usage,
      ...context,
    };
    await mkdir(dirname(this.#file(id)), { recursive: true });
    await locked(this.#file(id), () => save(this.#file(id), item));
  }

  /** Changes some fields of a record, and keeps the rest. */
  async update(task: string, change: (item: HistoryItem) => Partial<HistoryItem>): Promise<void> {
    await locked(this.#file(task), async () => {
      const item = await this.#load(task);
      await save(this.#file(task), { ...item, ...change(item) });
    });
  }

  /** The selection that the settings page shows. */
  async select(mode: string | null, currentApiConfigName: string | null): Promise<void> {
    const file = join(this.folder, "selection.json");
    await locked(file, () => save(file, { mode, currentApiConfigName }));
  }

  #file(task: string): string {
    return join(this.folder, "tasks", task, "history_item.json");
  }

  async #load(task: string): Promise<HistoryItem> {
    return JSON.parse(await readFile(this.#file(task), "utf8")) as HistoryItem;
  }
}

async function locked<T>(file: string, work: () => Promise<T>): Promise<T> {
  // With no folder there can be no lock, and the retries would only wait.
  await access(dirname(file));
  const release = await lock(file, LOCK);
  try {
    return await work();
  } finally {
    await release();
  }
}

/** A reader sees the old file or the new one, never neither. */
async function save(file: string, value: object): Promise<void> {
  await writeFile(`${file}.next`, JSON.stringify(value), { flush: true });
  await rename(`${file}.next`, file);
}

// One window. Like the extension it runs one task at a time: down to a child, and back up to its parent.
//
// A task keeps nothing in memory between turns, so going on after a crash is the same code as running.

import { randomUUID } from "node:crypto";

import type { Zoo } from "batonlog/zoo";

import { PRICE, profiles, think } from "./agent.mjs";
import type { Conversations } from "./conversations.mjs";

export interface Person {
  tell(line: string): void;
  /** Left out, everything is approved. */
  ask?: ((question: string) => Promise<"yes" | "no" | "gone">) | undefined;
  /** Awaited before each request to the model. */
  watch(task: string, mode: string): Promise<void>;
}

export class Host {
  constructor(
    readonly zoo: Zoo,
    readonly conversations: Conversations,
    readonly person: Person,
  ) {}

  /** Says what opening has found. */
  report(): void {
    const { handoffs, deadChains, approvals, untaken, resumable, problems } = this.zoo.recovered;
    const lines = [
      ...handoffs.map(({ child, state, verdict }) => `handoff ${child}: ${state} (${verdict ?? "no verdict"})`),
      ...deadChains.map(({ task, chain }) => `dead chain ${task}: ${chain.join(" ")}`),
      ...approvals.map(({ task, reason }) => `approval ${task}: ${reason ?? ""}`),
      ...untaken.map(({ parent, result }) => `result for ${parent}: ${result ?? ""}`),
      ...resumable.map((task) => `resumable ${task}`),
      ...problems.map(({ task, message }) => `problem ${task ?? "store"}: ${message}`),
    ];
    for (const line of lines) this.person.tell(line);
  }

  async begin(prompt: string): Promise<void> {
    await this.open((await this.zoo.start({ title: prompt, mode: "orchestrator", profiles })).task);
  }

  async open(task: string): Promise<void> {
    for (let next: string | null = task; next !== null;) next = await this.#turn(next);
  }

  async delete(task: string): Promise<void> {
    for (const deleted of (await this.zoo.delete({ task, all: true })).deleted) {
      await this.conversations.remove(deleted);
      this.person.tell(`deleted ${deleted}`);
    }
  }

  /** One request to the model and the step that it asks for. It gives the task that runs next. */
  async #turn(task: string): Promise<string | null> {
    const { untaken, execution } = await this.zoo.start({ task, profiles });
    if (untaken) {
      await this.conversations.update(task, ({ answers }) => (answers[untaken.child] = untaken.result ?? ""));
      await this.zoo.take({ task });
    }

    const { title } = await this.zoo.ledger.task({ task });
    const [mode, profile] = [execution.mode ?? "code", execution.configuration?.model ?? "no model"];
    await this.person.watch(task, mode);
    const { requests, answers } = await this.conversations.update(task, (it) => it.requests++);
    const step = think(mode, profile, title ?? "", Object.values(answers));
    const [usd, tokensIn, tokensOut] = [requests * PRICE.usd, requests * PRICE.tokensIn, requests * PRICE.tokensOut];
    await this.zoo.spent({ task, usd, tokensIn, tokensOut });

    if ("result" in step) {
      if (!(await this.#isApproved(task, `finish with "${step.result}"`))) return null;
      const { parent } = await this.zoo.complete({ task, result: step.result });
      this.person.tell(`finished ${task}: ${step.result}`);
      return parent;
    }
    const [child, { mode: childsMode, message }] = [randomUUID(), step.newTask];
    if (!(await this.#isApproved(task, `start ${childsMode} ${child}`))) return null;
    const { run, severed } = await this.zoo.delegate({
      parent: task,
      child,
      title: message,
      mode: childsMode,
      profiles,
    });
    for (const task of severed) this.person.tell(`severed ${task}`);
    return run === null ? null : child;
  }

  async #isApproved(task: string, reason: string): Promise<boolean> {
    if (!this.person.ask) return true;
    await this.zoo.awaitApproval({ task, reason });
    const answer = await this.person.ask(`may ${task} ${reason}`);
    if (answer === "no") await this.zoo.stop({ task });
    return answer === "yes";
  }
}

// The host's own file in each task's folder. Like the extension's conversations, the ledger knows nothing of it.

import { existsSync } from "node:fs";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";

export interface Conversation {
  requests: number;
  /** By child, so that hearing one twice does no harm. */
  answers: Record<string, string>;
}

export class Conversations {
  constructor(readonly storage: string) {}

  async update(task: string, change: (conversation: Conversation) => void): Promise<Conversation> {
    const file = join(this.#folder(task), "conversation.json");
    const conversation = existsSync(file)
      ? (JSON.parse(await readFile(file, "utf8")) as Conversation)
      : { requests: 0, answers: {} };
    change(conversation);
    await writeFile(`${file}.next`, JSON.stringify(conversation), { flush: true });
    await rename(`${file}.next`, file);
    return conversation;
  }

  async remove(task: string): Promise<void> {
    await rm(this.#folder(task), { recursive: true, force: true });
  }

  #folder(task: string): string {
    return join(this.storage, "tasks", task);
  }
}

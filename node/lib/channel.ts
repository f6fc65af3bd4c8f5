// Talks to the native addon's port: turns its replies into promises, and its questions into calls of the host's own
// functions.

import { AsyncLocalStorage, AsyncResource } from "node:async_hooks";

import { describe, type ErrorFields, LedgerError } from "./error.js";
import { native, type Port } from "./native.js";

/** Runs the host's function of this name. What it resolves to goes back to Rust. */
export type Functions = (name: string, input: unknown) => Promise<unknown>;

interface CallOptions {
  signal?: AbortSignal | undefined;
  functions?: Functions;
  /** Whether the functions run in a parent's turn, which the calls that they make then share. */
  inTurn?: boolean;
}

interface Pending {
  resolve: (outcome: Outcome) => void;
  answer: ((question: Question) => Promise<void>) | undefined;
}

interface Question {
  question: number;
  name: string;
  input: unknown;
}

type Outcome = { value: unknown } | { error: ErrorFields } | { aborted: true };
type Message = { call: number } & (Question | Outcome);

export class Channel {
  readonly #port: Port;
  readonly #pending = new Map<number, Pending>();
  /** The questions that the running code is answering, outermost first. */
  readonly #answering = new AsyncLocalStorage<number[]>();
  readonly #unanswered = new Set<number>();
  #lastCall = 0;
  #ended = false;

  constructor(beside?: Channel) {
    const receive = (message: string): void => {
      this.#receive(JSON.parse(message) as Message);
    };
    this.#port = new (native().Port)(receive, beside && beside.#port);
  }

  /** The question, asked in a parent's turn, that the running code is answering. */
  get turn(): number | undefined {
    return this.#answering.getStore()?.findLast((question) => this.#unanswered.has(question));
  }

  /** The call is queued before this returns, so calls keep the order in which they were made. */
  async call<Reply>(op: string, fields: unknown, { signal, functions, inTurn }: CallOptions = {}): Promise<Reply> {
    signal?.throwIfAborted();
    if (this.#ended) {
      const [message, hint] = ["this host has ended: it closed the ledger", "Open the ledger again."];
      throw new LedgerError({ code: "host-ended", message, hint });
    }
    const id = ++this.#lastCall;
    const answer = functions && AsyncResource.bind((question: Question) => this.#answer(question, functions, inTurn));
    this.#port.send(id, op, encode(op, fields), this.turn);
    if (this.#pending.size === 0) this.#port.hold(true);
    const abort = (): void => {
      // A call that has its reply resolves with it, and so keeps what it has claimed.
      if (!this.#pending.has(id)) return;
      this.#port.cancel(id);
      this.#take(id)?.resolve({ aborted: true });
    };
    signal?.addEventListener("abort", abort);
    const message = await new Promise<Outcome>((resolve) => this.#pending.set(id, { resolve, answer }));
    signal?.removeEventListener("abort", abort);
    if ("aborted" in message) throw signal?.reason;
    // Create the error here, so that its stack trace leads to the caller.
    if ("error" in message) throw new LedgerError(message.error);
    if (op === "claim") this.#port.confirm(id);
    return message.value as Reply;
  }

  /** Refuses new calls, and releases the port once the last pending call has been answered. */
  end(): void {
    this.#ended = true;
    if (this.#pending.size === 0) this.#port.release();
  }

  #take(id: number): Pending | undefined {
    const pending = this.#pending.get(id);
    if (this.#pending.delete(id) && this.#pending.size === 0) {
      this.#port.hold(false);
      if (this.#ended) this.#port.release();
    }
    return pending;
  }

  #receive(message: Message): void {
    if (!("question" in message)) {
      this.#take(message.call)?.resolve(message);
      return;
    }
    const answer = this.#pending.get(message.call)?.answer;
    if (answer) void answer(message);
    else this.#port.answer(message.question, JSON.stringify({ Err: "its caller has stopped waiting" }));
  }

  async #answer({ question, name, input }: Question, functions: Functions, inTurn = false): Promise<void> {
    const run = (): Promise<unknown> => functions(name, input);
    let answer: string;
    try {
      if (inTurn) this.#unanswered.add(question);
      const result = inTurn ? this.#answering.run([...(this.#answering.getStore() ?? []), question], run) : run();
      answer = JSON.stringify({ Ok: (await result) ?? null });
    } catch (thrown) {
      answer = JSON.stringify({ Err: describe(thrown) });
    }
    this.#unanswered.delete(question);
    // Disable the `AsyncLocalStorage` when idle, because while enabled it slows every promise in the process.
    if (this.#unanswered.size === 0) this.#answering.disable();
    this.#port.answer(question, answer);
  }
}

/** Serializes a request. Refuses values that JSON would silently turn into null or an empty object. */
function encode(op: string, fields: unknown): string {
  try {
    checkFields(fields ?? {});
    const { charges } = (fields ?? {}) as { charges?: unknown };
    if (Array.isArray(charges)) return JSON.stringify({ ...(fields as object), charges: charges.map(encodeCharge) });
    // A function has no JSON at all.
    return typeof fields === "function" ? "null" : JSON.stringify(fields ?? {});
  } catch (cause) {
    const message = `\`${op}\` has no JSON form: ${describe(cause)}`;
    throw new LedgerError({ code: "bad-request", message, hint: "Pass plain objects, and finite numbers." });
  }
}

function checkFields(fields: object, prefix = ""): void {
  for (const [name, value] of Object.entries(fields) as [string, unknown][]) {
    const field = `\`${prefix}${name}\``;
    if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${field} is ${String(value)}`);
    if (value instanceof Map || value instanceof Set) throw new Error(`${field} is a Map or a Set`);
  }
}

/** Gives a charge of a step the protocol's names. The addon renames only a request's top level. */
function encodeCharge(charge: unknown): object {
  if (typeof charge !== "object" || !charge || Symbol.iterator in charge) {
    throw new Error("`charges` holds something other than a plain object");
  }
  checkFields(charge, "charges.");
  const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return Object.fromEntries(Object.entries(charge).map(([name, value]) => [snakeCase(name), value as unknown]));
}

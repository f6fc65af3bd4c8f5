// Generated from schema/protocol.json. To change it, change the Rust types and run schema/update.

import type { Answered, By, Catalog, Done, Given, Json, WaitOptions } from "./values.js";

/** The reply of a command that has nothing more to say. */
export type Accepted = object;

/** A report on a mirror, or an answer. */
export type Applied = {
  /** Whether the command changed anything. */
  applied: boolean;
};

/** A question that has been asked. */
export type Asked = {
  /** The question's answer, if it has one. */
  answer: QuestionAnswer | null;
};

/** An open question, and the task that asks it. */
export type AskedBy = {
  /** The task that asks. */
  task: string;
  /** The question's name within its task. */
  question: string;
  /** The question, for a person. */
  text: string | null;
  /** The question's data. */
  data: Json;
  /** Whether the question is a prompt on its owner's own screen, which only that owner can answer. */
  local: boolean;
  /** When the question was asked. */
  asked: string;
};

/** Tasks that were cancelled. */
export type Cancelled = {
  /** The tasks' ids, parent first. */
  cancelled: string[];
  /** The unfinished background tasks beneath, which go on. */
  background: string[];
};

/** Why an unfinished task has no owner. */
export type Cause =
  /** Someone interrupted the task. */
  | "interrupted"
  /** The task was reported dead with `kill`. */
  | "killed"
  /** The process of the task's host died. */
  | "host-died"
  /** The task's host closed the ledger. */
  | "host-left"
  /** The task waited on a dead chain, which was severed. */
  | "chain-dead"
  /** The task has never been started: it was queued, retried or declined, or its handoff was rolled forward. */
  | "not-started"
  /** The task's handoff was degraded. */
  | "degraded"
  /** The task was imported from another tool. */
  | "imported"
  /** The task's owner released it. */
  | "released"
  /** The task's owner suspended it, to wait for something outside the ledger. */
  | "suspended"
  /** The task showed no sign of life for its `idle_ms`. */
  | "stalled";

/** A task's budgets after a charge. */
export type Charged = {
  /** The least that is left of the `max_usd` of the task or any ancestor, if any has one. */
  remainingUsd: number | null;
  /** The highest task at or above this one whose budget is spent. */
  overBudget: string | null;
};

/** A child's record in the host's store. */
export type ChildRecord = {
  /** The parent that the record names. */
  parent: string | null;
};

/** A context, and how it was chosen. */
export type Choice = {
  /** The context that was chosen. */
  context: Context;
  /** Why the context has its profile. */
  source: Source;
  /** What the host may copy into its global settings. */
  intent: Intent;
};

/** Work that the caller has taken over. */
export type Claimed = {
  /** Tasks of one tree, in order of creation; none if nothing is ready. */
  tasks: ClaimedTask[];
};

/** A task that the caller now owns, by a claim. */
export type ClaimedTask = {
  /** The task's id. */
  task: string;
  /** The task's run. */
  run: number;
  /** The child of the task's handoff in doubt, which the caller must reconcile first. */
  handoff: string | null;
};

/** Which rule refused. */
export type Code =
  /** No task has this id. */
  | "unknown-task"
  /** No handoff has this child. */
  | "unknown-handoff"
  /** A task or a handoff has had this id. */
  | "task-exists"
  /** The task has ended. */
  | "completed"
  /** The caller does not own the task, or did not prepare the handoff. */
  | "not-owner"
  /** `run` is not the task's present run. */
  | "stale-run"
  /** Another host owns the task. */
  | "already-owned"
  /** A running task is in the way. The refusal's `task` and `status` name the first running task. */
  | "child-running"
  /** No parent could wait for the task. */
  | "no-parent"
  /** The child would be deeper than `max_depth`. */
  | "too-deep"
  /** The child would exceed `max_tree` or `max_children`. */
  | "too-many"
  /** The catalog lacks the profile. */
  | "unknown-profile"
  /** The parent has an open handoff. */
  | "handoff-open"
  /** The handoff is in another `state`. */
  | "handoff-state"
  /** The key was used with other content. */
  | "key-reused"
  /** The request is malformed or over a limit. */
  | "bad-request"
  /** A suspended task in the chain is in the way. The refusal's `task` and `status` name the first suspended task. */
  | "child-suspended"
  /** The task has something that it has not acknowledged. */
  | "unread"
  /** A budget is spent. The refusal's `task` names the nearest task whose budget is spent. */
  | "over-budget"
  /** The request needs a commit that a trim has dropped. */
  | "trimmed"
  /** The question already has another answer. */
  | "answered"
  /** The question closed unanswered, or would close. */
  | "question-closed"
  /** The task has never asked this question. */
  | "unknown-question";

/** A task that has ended. */
export type Completed = {
  /** Whether the task's result reached a parent's inbox. */
  delivered: boolean;
  /** The dead chain that the task left behind. */
  severed: string[];
};

/** The mode and profile that a task runs under. All of it is fixed when the task is created, and only the task's own `switch` changes it. */
export type Context = {
  /** The host's mode, such as `code`. */
  mode: string | null;
  /** The name of the model profile. */
  profile: string | null;
  /** The digest of that profile's configuration. */
  config: string | null;
};

/** One charge of a `Step`, with the fields of `Charge`. */
export type Cost = {
  /** The model that was paid for. */
  model?: string | null | undefined;
  /** How many of `tokens_in` were read from the provider's cache. */
  tokensCached?: number | null | undefined;
  /** Tokens sent to the model, including those read from the provider's cache. */
  tokensIn?: number | null | undefined;
  /** Tokens that the model wrote. */
  tokensOut?: number | null | undefined;
  /** Counts the charge as unpriced whatever else it gives, as for a response that was cut off. */
  unpriced?: boolean | null | undefined;
  /** Dollars. Tokens with no dollars count as unpriced. */
  usd?: number | null | undefined;
};

/** The highest task that waits on a dead chain. */
export type DeadChain = {
  /** The task that waits. */
  task: string;
  /** The tasks that the task waits on, at any depth. */
  chain: string[];
};

/** A new child. */
export type Delegated = {
  /** The task's id. */
  task: string;
  /** The task's run. */
  run: number;
  /** The dead chain that the child replaced. */
  severed: string[];
  /** The mode and profile that the task runs under. */
  context: Context;
  /** Why the task has that profile. */
  source: Source;
  /** What the host may mirror. */
  intent: Intent;
};

/** What a host's store is to record. */
export type Delegation = {
  /** The task that delegates. */
  parent: string;
  /** The new child. */
  child: string;
  /** The child's title. */
  title: string | null;
  /** The child's data. */
  data: Json;
  /** The child's mode and profile. */
  context: Context;
  /** The parent's record as it was read a moment ago. A store that others write to should fail if it differs. */
  before: TaskRecord;
  /** The dead chain that the child replaces, parent first. The ledger spares any that is resumed meanwhile. */
  severs: string[];
};

/** A child's outcome and result, kept until its parent acknowledges the delivery. */
export type Delivery = {
  /** The delivery's number, counting from 1 for each parent. */
  n: number;
  /** The child that ended or was severed. */
  child: string;
  /** The child's outcome. */
  outcome: Outcome;
  /** The child's result. */
  result: string | null;
  /** The last note of a child that was cancelled, timed out or was abandoned. Only an inbox gives this. */
  note?: string | null | undefined;
  /** Why the child was cancelled. Only an inbox gives this: in the log it is in the child's `completed` event. */
  reason?: string | null | undefined;
  /** How many messages the child left unread, if it completed with `leave_unread`. */
  unread?: number | undefined;
};

/** Children that `Evidence` does not list. */
export type Earlier = {
  /** How many children are not listed. */
  count: number;
  /** The digest of their ids, in order. */
  digest: string;
};

/** The outcomes that a task may give itself. */
export type Ending =
  /** The task did its work. */
  | "success"
  /** The task gave up. */
  | "failure";

/** Tasks whose texts are gone. */
export type Erased = {
  /** The tasks' ids, parent first. */
  erased: string[];
};

/** Something that happened. `task` is the one affected, and `docs/events.md` describes each field. */
export type Event =
  /** The commit's host changed something for the first time. */
  | {
      kind: "host-joined";
      name: string;
      pid: number;
      machine: string | null;
    }
  /** The commit's host closed the ledger. */
  | {
      kind: "host-left";
      name: string;
    }
  /** The commit's host was found dead. */
  | {
      kind: "host-died";
      name: string;
    }
  /** A root was made. The commit's host owns it, unless it is `queued`. */
  | {
      kind: "started";
      task: string;
      title: string | null;
      data: Json;
      /** The context that was chosen. */
      context: Context;
      /** Why the context has its profile. */
      source: Source;
      /** What the host may copy into its global settings. */
      intent: Intent;
      labels: Record<string, string | null>;
      /** The task times out this long after the commit that creates it, or that sets this limit. */
      timeoutMs: number | null;
      /** The task stalls once it has been active for this long with no sign of life. */
      idleMs: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have spent this much. */
      maxUsd: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have used this many tokens. */
      maxTokens: number | null;
      queued?: boolean | undefined;
    }
  /** An attached child was made. If `owned`, the commit's host has it. */
  | {
      kind: "delegated";
      task: string;
      parent: string;
      link: Link;
      owned: boolean;
      title: string | null;
      data: Json;
      /** The context that was chosen. */
      context: Context;
      /** Why the context has its profile. */
      source: Source;
      /** What the host may copy into its global settings. */
      intent: Intent;
      labels: Record<string, string | null>;
      /** The task times out this long after the commit that creates it, or that sets this limit. */
      timeoutMs: number | null;
      /** The task stalls once it has been active for this long with no sign of life. */
      idleMs: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have spent this much. */
      maxUsd: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have used this many tokens. */
      maxTokens: number | null;
    }
  /** The child of a degraded handoff was made, detached. */
  | {
      kind: "kept";
      task: string;
      parent: string;
      title: string | null;
      data: Json;
      /** The context that was chosen. */
      context: Context;
      /** Why the context has its profile. */
      source: Source;
      /** What the host may copy into its global settings. */
      intent: Intent;
      labels: Record<string, string | null>;
      /** The task times out this long after the commit that creates it, or that sets this limit. */
      timeoutMs: number | null;
      /** The task stalls once it has been active for this long with no sign of life. */
      idleMs: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have spent this much. */
      maxUsd: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have used this many tokens. */
      maxTokens: number | null;
    }
  /** A task from another tool was made, or brought up to date. */
  | {
      kind: "imported";
      task: string;
      parent: string | null;
      link: Link | null;
      title: string | null;
      context: Context;
      completed: boolean;
      result: string | null;
      spent: Spent;
      created: string | null;
      changed: string | null;
      data: Json;
      tokensCached?: number | undefined;
    }
  /** The commit's host took a task. If `awaited`, it was reopened and its parent waits for it again. */
  | {
      kind: "resumed";
      task: string;
      run: number;
      reopened: boolean;
      awaited: boolean;
      by?: TakenBy | undefined;
    }
  /** A task ended, was cancelled or timed out. */
  | {
      kind: "completed";
      task: string;
      outcome: Outcome;
      result: string | null;
      reason?: string | null | undefined;
    }
  /** A task was detached. With a `cause`, it also lost any owner. */
  | {
      kind: "severed";
      task: string;
      cause: Cause | null;
    }
  /** A task lost its owner to `interrupt` or `decline`, or to a host that left. */
  | {
      kind: "interrupted";
      task: string;
      cause: Cause;
    }
  /** A task lost its owner to `kill` or to a host that died, or it stalled. */
  | {
      kind: "killed";
      task: string;
      cause: Cause;
    }
  /** A task's owner let go of it. */
  | {
      kind: "released";
      task: string;
    }
  /** A task's owner let go of it, to wait for something outside. */
  | {
      kind: "suspended";
      task: string;
      reason: string | null;
      questions?: string[] | undefined;
    }
  /** A task that was left is not to restart unasked. */
  | {
      kind: "stopped";
      task: string;
    }
  /** A task got a message. */
  | {
      kind: "sent";
      task: string;
      /** The message's number, counting from 1 for each task. */
      n: number;
      /** The name that the sender gave, which the ledger does not check. */
      from: string | null;
      /** The message's text, unless it was erased. */
      text: string | null;
    }
  /** A parent's inbox got an entry. */
  | {
      kind: "delivered";
      task: string;
      /** The delivery's number, counting from 1 for each parent. */
      n: number;
      /** The child that ended or was severed. */
      child: string;
      /** The child's outcome. */
      outcome: Outcome;
      /** The child's result. */
      result: string | null;
      /** The last note of a child that was cancelled, timed out or was abandoned. Only an inbox gives this. */
      note?: string | null | undefined;
      /** Why the child was cancelled. Only an inbox gives this: in the log it is in the child's `completed` event. */
      reason?: string | null | undefined;
      /** How many messages the child left unread, if it completed with `leave_unread`. */
      unread?: number | undefined;
    }
  /** A task dropped inbox entries or messages. */
  | {
      kind: "acknowledged";
      task: string;
      through: number;
      messages: number | null;
    }
  /** A task's title, data or labels changed. */
  | {
      kind: "annotated";
      task: string;
      title: string | null;
      data: Json;
      labels: Record<string, string | null>;
    }
  /** A task spent something. */
  | {
      kind: "charged";
      task: string;
      /** Dollars. */
      usd: number;
      /** Tokens sent to the model, including those read from the provider's cache. */
      tokensIn: number;
      /** Tokens that the model wrote. */
      tokensOut: number;
      tokensCached: number;
      model: string | null;
      /** How many charges had no price. With any, `usd` is only the part that is known. */
      unpriced?: number | undefined;
    }
  /** A task's limits changed. */
  | {
      kind: "limited";
      task: string;
      /** The task times out this long after the commit that creates it, or that sets this limit. */
      timeoutMs: number | null;
      /** The task stalls once it has been active for this long with no sign of life. */
      idleMs: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have spent this much. */
      maxUsd: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have used this many tokens. */
      maxTokens: number | null;
      lift: LimitName[];
    }
  /** A task showed life. */
  | {
      kind: "progressed";
      task: string;
      note: string | null;
    }
  /** An ownerless root was queued again, with these limits. */
  | {
      kind: "retried";
      task: string;
      /** The task times out this long after the commit that creates it, or that sets this limit. */
      timeoutMs: number | null;
      /** The task stalls once it has been active for this long with no sign of life. */
      idleMs: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have spent this much. */
      maxUsd: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have used this many tokens. */
      maxTokens: number | null;
    }
  /** A task opened a question. */
  | {
      kind: "asked";
      task: string;
      question: string;
      text: string | null;
      data: Json;
      local: boolean;
    }
  /** A task's question got its answer. */
  | {
      kind: "answered";
      task: string;
      question: string;
      value: Json;
      by: string | null;
    }
  /** A task began a step that must not happen twice. */
  | {
      kind: "step-begun";
      task: string;
      name: string;
    }
  /** A task finished a step. The step's charges follow in the same commit. */
  | {
      kind: "step-done";
      task: string;
      name: string;
      value: Json;
    }
  /** A task's context was replaced. */
  | {
      kind: "switched";
      task: string;
      /** The context that was chosen. */
      context: Context;
      /** Why the context has its profile. */
      source: Source;
      /** What the host may copy into its global settings. */
      intent: Intent;
    }
  /** A mode that had no profile got one. */
  | {
      kind: "mapped";
      mode: string;
      profile: string;
    }
  /** A task's owner reported on its mirror. */
  | {
      kind: "mirrored";
      task: string;
      state: MirrorReport;
      intent: Intent;
    }
  /** The shared settings changed. */
  | {
      kind: "configured";
      current: Intent | null;
      locked: boolean | null;
      modes: Record<string, string | null>;
      maxDepth: number | null;
      maxTree: number | null;
      maxChildren: number | null;
    }
  /** A handoff began. */
  | {
      kind: "prepared";
      task: string;
      parent: string;
      title: string | null;
      data: Json;
      before: Evidence;
      /** The context that was chosen. */
      context: Context;
      /** Why the context has its profile. */
      source: Source;
      /** What the host may copy into its global settings. */
      intent: Intent;
      labels: Record<string, string | null>;
      /** The task times out this long after the commit that creates it, or that sets this limit. */
      timeoutMs: number | null;
      /** The task stalls once it has been active for this long with no sign of life. */
      idleMs: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have spent this much. */
      maxUsd: number | null;
      /** Nothing new starts at or beneath the task once it and its descendants have used this many tokens. */
      maxTokens: number | null;
    }
  /** The host's write landed. */
  | {
      kind: "committed";
      task: string;
    }
  /** The host's write reported failure. */
  | {
      kind: "commit-failed";
      task: string;
      error: string;
    }
  /** A handoff fell in doubt, because its parent lost or changed its owner. */
  | {
      kind: "doubted";
      task: string;
    }
  /** A handoff was given up. */
  | {
      kind: "aborted";
      task: string;
    }
  /** A handoff in doubt was classified and settled. */
  | {
      kind: "reconciled";
      task: string;
      verdict: Verdict;
      state: HandoffState;
      /** The parent's record. */
      observed: Evidence | "missing" | "unreadable";
      /** The child's record, where it has one. */
      observedChild: ChildRecord | null;
    }
  /** The host removed a rolled-back child from its store. */
  | {
      kind: "discarded";
      task: string;
    }
  /** The texts that a task or a handoff had had so far were erased. */
  | {
      kind: "erased";
      task: string;
    }
  /** The texts of every erasure up to this position are gone from the ledger's files or rows. */
  | {
      kind: "purged";
      through: number;
    }
  /** The commits before a position were dropped, with that many `tasks`. `base` is the digest of what was left. */
  | {
      kind: "trimmed";
      before: number;
      tasks: number;
      base: string;
    }
  /** Ends what a trim left of the commit that was `made` at that position. Only an export shows it. */
  | {
      kind: "remnant";
      made: number;
      base: number;
      planned: number;
    }
  /** A command was refused. `content` is the digest of the request, from format 3 on without its texts. */
  | {
      kind: "refused";
      task: string | null;
      op: string;
      code: Code;
      content: string;
    }
  /** The ledger could not tell whether the host's `request` had been committed. */
  | {
      kind: "append-failed";
      request: number;
      error: string;
    }
  /** The log was searched for that request, after the position `seen`. If it was there, `found` says where. */
  | {
      kind: "append-classified";
      request: number;
      verdict: Verdict;
      seen: number;
      found: number | null;
    };

/** Some events, and the way to the rest. */
export type EventPage = {
  /** In the order of the log. */
  events: Logged[];
  /** The `after` that continues them, and skips nothing. */
  next: number;
};

/** A `ParentRecord` as the log keeps it. */
export type Evidence = {
  /** The record's status. */
  status: string | null;
  /** The child that the parent waits on. */
  awaiting: string | null;
  /** The parent's last 16 children, in order. */
  children: string[];
  /** The children before the last 16. */
  earlier: Earlier | null;
  /** The parent's pending action. */
  action: string | null;
};

/** All that a child needs to run, copied at preparation. `Debug` leaves the configuration out. */
export type ExecutionContext<C> = {
  /** The child's mode. */
  mode: string | null;
  /** The name of the child's profile. */
  profile: string;
  /** The profile's configuration. `Context::was_given` recognises it after a restart. */
  configuration: C;
};

/** A page of tasks. */
export type Found = {
  /** The page's tasks, in order of creation or newest first. */
  tasks: TaskSummary[];
  /** The `after` of the next page, if there is one. */
  next: number | null;
};

/** A host, and the ledger's versions. */
export type Greeting = {
  protocol: number;
  format: number;
  name: string;
  host: string;
};

/** A delegation that is in both the host's store and the ledger. */
export type HandedOff<C> = {
  /** The child. */
  task: string;
  /** The child's run, if this host owns it. Otherwise this host has lost the parent meanwhile: do not start the child. */
  run: number | null;
  /** The dead chain that this call severed, parent first. */
  severed: string[];
  /** The mode and profile that the child runs under. */
  context: Context;
  /** Why the child has that profile. */
  source: Source;
  /** What the host may mirror. */
  intent: Intent;
  /** The child's copy of its configuration. Absent if the child has no profile, or the catalog lacks the configuration that it was given. */
  execution: ExecutionContext<C> | null;
  /** `exact` if the classifier had to find that the write landed. */
  verdict: Verdict | null;
  /** Whether an earlier call with the same key did it. */
  replayed: boolean;
};

/** The children of handoffs, in order of preparation. */
export type HandoffIds = {
  handoffs: string[];
};

/** Everything that the ledger knows about a handoff. */
export type HandoffInfo = {
  /** The child's id, which also identifies the handoff. */
  child: string;
  /** The task that delegates. */
  parent: string;
  /** The handoff's state. */
  state: HandoffState;
  /** The verdict of `reconcile`, if the handoff was ever reconciled. */
  verdict: Verdict | null;
  /** The error that the write to the host's store reported. */
  error: string | null;
  /** When the handoff was prepared. */
  prepared: Moment;
  /** The child's title. */
  title: string | null;
  /** The child's context. */
  context: Context;
  /** The parent's record before the write. */
  before: Evidence;
  /** The parent's record as the classifier saw it. */
  observed: Evidence | "missing" | "unreadable" | null;
  /** The child's record as the classifier saw it. */
  observedChild: ChildRecord | null;
  /** Whether a rolled-back child may still be in the host's store. */
  needsDiscarding: boolean;
  /** Whether the host that prepared the handoff has reported failure or has ended. Pass this on to `reconcile`. */
  writeEnded: boolean;
};

/** The state of a handoff. Every state but `prepared` and `in-doubt` is final. */
export type HandoffState =
  /** The host may be writing to its store. */
  | "prepared"
  /** Nobody knows whether the write landed. */
  | "in-doubt"
  /** The write landed, and the child was created. */
  | "committed"
  /** Nothing was written, or the parent was cancelled. */
  | "aborted"
  /** The write did not land, and no longer can. */
  | "rolled-back"
  /** The host's store shows neither that the write landed nor that it safely did not. The child is kept, detached. */
  | "degraded";

/** A host: one open handle on a ledger, normally one process. */
export type Host = {
  /** The host's id, which is never reused. */
  id: string;
  /** The host's name, for people to read. Several hosts may have the same name. */
  name: string;
  /** The id of the host's process, on its own machine. */
  pid: number;
  /** The hostname of the host's machine, if it is known. */
  machine: string | null;
  /** The time of the host's first commit, once it has made one. */
  joined: string | null;
};

/** A live host that has joined. */
export type HostInfo = {
  /** The host's id, which is never reused. */
  id: string;
  /** The host's name, for people to read. Several hosts may have the same name. */
  name: string;
  /** The id of the host's process, on its own machine. */
  pid: number;
  /** The hostname of the host's machine, if it is known. */
  machine: string | null;
  /** The time of the host's first commit. */
  joined: string;
  /** How many tasks the host owns. */
  tasks: number;
};

/** The live hosts that have joined. */
export type Hosts = {
  hosts: HostInfo[];
};

/** What an import did about a task. */
export type ImportChange =
  /** The task is new to the ledger. */
  | "created"
  /** The task has changed in the other tool. */
  | "updated"
  /** The task is the same in both. */
  | "unchanged"
  /** A host has changed the task since, or work beneath it is running or suspended. */
  | "left-alone";

/** A task that another tool knows. */
export type Imported = {
  /** What the import did about the task. */
  change: ImportChange;
};

/** What to do about a profile. */
export type Intent =
  /** Keep the present profile. */
  | "preserve"
  /** Have no profile, which is not the same as never having chosen one. */
  | "clear"
  /** Use the profile with this name. */
  | {
      set: string;
    };

/** How a new child relates to its parent's other children. */
export type Join =
  /** The child is the only one awaited. The command is refused while the parent's chain is running or held, and severs a dead chain. */
  | "exclusive"
  /** The parent awaits the child as well as the others. */
  | "parallel"
  /** The parent does not await the child. */
  | "background";

/** The name of one of a task's limits. */
export type LimitName =
  /** The task's deadline. */
  | "timeout_ms"
  /** How long the task may be active with no sign of life. */
  | "idle_ms"
  /** The task's budget in dollars. */
  | "max_usd"
  /** The task's budget in tokens. */
  | "max_tokens";

/** How a child is linked to its parent. */
export type Link =
  /** The parent waits, and gets the result. */
  | "awaited"
  /** The parent does not wait, but gets the result. */
  | "background"
  /** The parent neither waits nor gets the result, and this is permanent. The result stays readable on the child. */
  | "detached";

/** An event, and the commit that it is in. */
export type Logged = {
  /** The commit's position. */
  position: number;
  /** The commit's time. */
  time: string;
  /** The host that made the commit. */
  host: string;
} & Event;

/** A message that was sent to a task, kept until the task acknowledges it. */
export type Message = {
  /** The message's number, counting from 1 for each task. */
  n: number;
  /** The name that the sender gave, which the ledger does not check. */
  from: string | null;
  /** The message's text, unless it was erased. */
  text: string | null;
};

/** How far a host has come in copying a task's intent into its global settings. */
export type Mirror =
  /** The host has not reported yet. */
  | "pending"
  /** The copy failed, and may be tried again. */
  | "stale"
  /** The copy was made. */
  | "synchronized";

/** What a host reports of a mirror. */
export type MirrorReport =
  /** The copy was made. */
  | "synchronized"
  /** The copy failed. */
  | "stale";

/** What a host is to copy into its global settings. */
export type Mirroring = {
  /** The task. */
  task: string;
  /** Which profile to select, or to select none. */
  intent: Intent;
  /** The task's mode and profile. */
  context: Context;
};

/** When something happened, by the log and by the clock. */
export type Moment = {
  /** The position of the commit that recorded the event. */
  position: number;
  /** The time of that commit, or the time that an import gave. */
  time: string;
};

/** All that was read from the host's store to settle a handoff. */
export type Observation = {
  /** The parent's record. */
  observed: Evidence | "missing" | "unreadable";
  /** The child's record, where it has one. */
  observedChild: ChildRecord | null;
};

/** How a task, or a delegation to it, ended. */
export type Outcome =
  /** The task did its work. */
  | "success"
  /** The task gave up. */
  | "failure"
  /** The task was cancelled. */
  | "cancelled"
  /** The task was imported as completed. */
  | "unknown"
  /** Only in a delivery: the child was severed before it ended. */
  | "abandoned"
  /** The task's deadline passed. */
  | "timed-out";

/** A parent's record in the host's store. Every field is in the host's own words. */
export type ParentRecord = {
  /** The record's status. Only `delegated` has a meaning to the ledger. */
  status: string | null;
  /** The child that the parent waits on. */
  awaiting: string | null;
  /** The parent's children, in order. */
  children: string[];
  /** The id of the parent's pending action. */
  action: string | null;
};

/** A handoff that waits for the host's write. */
export type Prepared = {
  /** The id reserved for the child. */
  task: string;
  /** The dead chain that a commit will sever, parent first. It spares what has come back to life by then. */
  severs: string[];
  /** What the child will run under. */
  context: Context;
  /** Why the child will have that profile. */
  source: Source;
  /** What the host may mirror. */
  intent: Intent;
};

/** Work that may not move until somebody acts. `why` gives its task's remedies. */
export type Problem = {
  /** The way in which the task is stuck. */
  kind: ProblemKind;
  /** The task to start from. */
  task: string;
  /** When the problem began. */
  since: string;
  /** A description in one line, for a person. */
  text: string;
};

/** The ways to be stuck, worst first. */
export type ProblemKind =
  /** The task is the parent of a handoff in doubt. */
  | "in-doubt"
  /** The task has a step in doubt. */
  | "step-in-doubt"
  /** The task was last taken by a claim, and three or more of its runs in a row have crashed. */
  | "crashing"
  /** The task is the highest unfinished one whose budget is spent. */
  | "over-budget"
  /** The task is the highest one that waits on a dead chain. */
  | "dead-chain"
  /** The task has an open question. */
  | "asking"
  /** The task is suspended, and has no open question. */
  | "suspended"
  /** The task is active, but has shown no sign of life for a long time. */
  | "silent"
  /** The task is active, but has left a child's result in its inbox for a long time. */
  | "unread"
  /** The task has lost its owner and is ready to be claimed, and is in no dead chain. */
  | "left"
  /** The task's texts were erased, but may still be stored: the purge has failed, or its host has ended. */
  | "unpurged";

/** What needs attention, by kind and then oldest first. */
export type Problems = {
  problems: Problem[];
};

/** A question that is open. */
export type Question = {
  /** The question's name within its task. */
  question: string;
  /** The question, for a person. */
  text: string | null;
  /** The question's data. */
  data: Json;
  /** Whether the question is a prompt on its owner's own screen, which only that owner can answer. */
  local: boolean;
  /** When the question was asked. */
  asked: string;
};

/** The answer to a question. */
export type QuestionAnswer = {
  /** The answer's value, which is any JSON. It is null once it is erased. */
  value: Json;
  /** The name that the answerer gave, which the ledger does not check. */
  by: string | null;
  /** Whether the value has been erased. An erased answer must not be taken for a null one. */
  erased: boolean;
};

/** A settled handoff. */
export type Reconciled = {
  /** The verdict, unless the handoff was settled without being classified. */
  verdict: Verdict | null;
  /** The handoff's final state. */
  state: HandoffState;
  /** The dead chain that this command severed. */
  severed: string[];
};

/** What a host needs to know at start-up. The report follows from the state alone, so asking again is harmless. */
export type Recovery = {
  /** Hosts that died, and left tasks that nobody has taken since. */
  deadHosts: Host[];
  /** Handoffs that were in doubt, each with its verdict if it has one now, and those with a child to discard. */
  handoffs: HandoffInfo[];
  /** Steps that were begun by a run which has lost its task. The next owner must find out whether they happened. */
  steps: StepInDoubt[];
  /** Roots and attached children that are interrupted, or suspended and have what they waited for. Resume them. */
  resumable: string[];
  /** Tasks that wait on chains in which nothing is running or suspended. */
  deadChains: DeadChain[];
  /** Results that their parents have not acknowledged. */
  unacknowledged: Unacknowledged[];
};

/** A rule rejected the request, and no task changed. */
export type Refusal = {
  /** Which rule refused. */
  code: Code;
  /** What is in the way, for a person. */
  message: string;
  /** What to do next. */
  hint: string;
  /** The task that is in the way. */
  task: string | null;
  /** The status of the task that is in the way. */
  status: Status | null;
  /** The state of the handoff that is in the way. */
  state: HandoffState | null;
};

/** A command that would move a task on. */
export type Remedy =
  /** Resume this task. */
  | {
      resume: string;
    }
  /** Abandon this child. */
  | {
      abandon: string;
    }
  /** Reconcile the handoff to this child. */
  | {
      reconcile: string;
    }
  /** Send this suspended task what it waits for. */
  | {
      send: string;
    }
  /** Raise this task's budget. */
  | {
      limit: string;
    }
  /** Answer this question. */
  | {
      answer: {
  /** The task that asks. */
  task: string;
  /** The question's name. */
  question: string;
};
    }
  /** Cancel this task. */
  | {
      cancel: string;
    }
  /** Queue this root again. */
  | {
      retry: string;
    };

/** A task that the caller now owns. */
export type Resumed = {
  /** The task's run. */
  run: number;
  /** The dead chain that the task replaced, if its parent waits for it again. */
  severed: string[];
};

/** A message that waits for its task. */
export type Sent = {
  /** The message's number, which counts from 1 for each task. */
  n: number;
};

/** The settings that all hosts share. */
export type Settings = {
  /** The profile that a new root starts from. */
  current: string | null;
  /** Whether `current` is none because it was cleared, rather than never chosen. */
  cleared: boolean;
  /** Whether tasks keep their profile across modes. */
  locked: boolean;
  /** The profile that each mode maps to. */
  modes: Record<string, string>;
  /** The greatest depth of a task. A root has depth 0. */
  maxDepth: number;
  /** The most tasks under one root, itself included. */
  maxTree: number;
  /** The most unfinished attached children of one task. */
  maxChildren: number | null;
};

/** Tasks that were detached. */
export type Severed = {
  /** The tasks' ids, parent first. */
  severed: string[];
};

/** Why a task has its profile. */
export type Source =
  /** The command gave an intent. */
  | "requested"
  /** Profiles are locked, so the task kept the profile of its base context. */
  | "locked"
  /** The task has the same mode as its base context, and so the same profile. */
  | "inherited"
  /** The task's mode maps to this profile. */
  | "saved"
  /** The task's mode maps to a profile that the catalog lacks, so the task kept the profile of its base context. */
  | "missing"
  /** The task's mode maps to no profile, so the task kept the profile of its base context. */
  | "unsaved";

/** The total of one group of charges. */
export type SpendRow = {
  /** Dollars. */
  usd: number;
  /** Tokens sent to the model, including `tokens_cached`. */
  tokensIn: number;
  /** Tokens that the model wrote. */
  tokensOut: number;
  /** Tokens read from the provider's cache. */
  tokensCached: number;
  day?: string | null | undefined;
  mode?: string | null | undefined;
  model?: string | null | undefined;
  profile?: string | null | undefined;
  root?: string | null | undefined;
  /** How many charges had no price. With any, `usd` is only the part that is known. */
  unpriced?: number | undefined;
  [name: `label:${string}`]: string | null;
};

/** Spending, dearest first. */
export type SpendRows = {
  rows: SpendRow[];
};

/** Money and tokens. */
export type Spent = {
  /** Dollars. */
  usd: number;
  /** Tokens sent to the model, including those read from the provider's cache. */
  tokensIn: number;
  /** Tokens that the model wrote. */
  tokensOut: number;
  /** How many charges had no price. With any, `usd` is only the part that is known. */
  unpriced?: number | undefined;
};

/** A new root. */
export type Started = {
  /** The task's id. */
  task: string;
  /** The task's run. */
  run: number;
  /** The mode and profile that the task runs under. */
  context: Context;
  /** Why the task has that profile. */
  source: Source;
  /** What the host may mirror. */
  intent: Intent;
};

/** A task's status. */
export type Status =
  /** The task has ended, and has an outcome. */
  | "completed"
  /** The task waits on at least one child. */
  | "delegated"
  /** A live host owns the task. */
  | "active"
  /** The task waits for something outside the ledger, and needs no process meanwhile. */
  | "suspended"
  /** Nobody is running the task. */
  | "interrupted";

/** A step that may or may not have happened. */
export type StepInDoubt = {
  /** The step's task. */
  task: string;
  /** The step's name. */
  name: string;
  /** The run that began the step. */
  run: number;
  /** When that run began it. */
  begun: string;
};

/** One step of a task. */
export type StepInfo = {
  /** The step's name within its task. */
  name: string;
  /** Whether the step is done, under way or in doubt. */
  state: StepState;
  /** The value of a step that is done. */
  value: Json;
  /** The run that finished the step or, until then, the run that last began it. */
  run: number;
  /** Whether the value has been erased. An erased value must not be taken for a null one. */
  erased: boolean;
};

/** A page of a task's steps. */
export type StepPage = {
  /** The steps, in the order in which they were first recorded. */
  steps: StepInfo[];
  /** The `after` of the next page, if there is one. */
  next: number | null;
};

/** How far a step has come. */
export type StepState =
  /** The step had not been recorded. Only the reply to `step` has this state. */
  | "new"
  /** The step is under way: the run that began it still owns the task. */
  | "begun"
  /** The run that began the step has lost the task, so nobody knows whether the step happened. */
  | "in-doubt"
  /** The step is done. */
  | "done";

/** A step, as the command found it. */
export type Stepped = {
  /** Whether the command changed the step. After `begun`, only true allows the work to go ahead. */
  applied: boolean;
  /** The step's state before the command. */
  state: StepState;
  /** The value of a step that was already done. */
  value: Json;
  /** Whether that value has been erased. */
  erased: boolean;
  /** The highest task at or above this one whose budget is spent. */
  overBudget: string | null;
};

/** The command by which a host took a task. */
export type TakenBy =
  /** `resume`, or the command that made the task. */
  | "resume"
  /** `claim`. */
  | "claim"
  /** `claim` with `roots`, which makes the task's whole tree one worker's job. */
  | "root-claim";

/** Tasks, in order of creation. */
export type TaskIds = {
  tasks: string[];
};

/** Everything that the ledger knows about a task. */
export type TaskInfo = {
  /** The task's id. */
  task: string;
  /** The task's title. */
  title: string | null;
  /** The host's own data. */
  data: Json;
  /** When the task was created. */
  created: string;
  /** When the task last changed. */
  changed: string;
  /** The task's status. */
  status: Status;
  /** The task's outcome, once it has ended. */
  outcome: Outcome | null;
  /** Why the task has no owner, if it is unfinished. */
  cause: Cause | null;
  /** The name of the host that owns the task. */
  owner: string | null;
  /** The id of the host that owns the task. */
  ownerId: string | null;
  /** How many times a host has taken the task. */
  run: number;
  /** The task's parent. A root has none. */
  parent: string | null;
  /** How the task is linked to its parent. */
  link: Link | null;
  /** The task's depth in its tree. A root has 0. */
  depth: number;
  /** The mode and profile that the task runs under. */
  context: Context;
  /** How the task's profile was chosen. An imported task has no source. */
  source: Source | null;
  /** The intent with which the task's profile was chosen. */
  intent: Intent | null;
  /** How far the task's owner has come in copying the intent into its global settings. */
  mirror: Mirror | null;
  /** The child of the task's open handoff. */
  handoff: string | null;
  /** What the task itself has spent. */
  spent: Spent;
  /** What the task and all its descendants have spent. */
  spentTree: Spent;
  /** What the task waits for while it is suspended, or why it was cancelled. */
  reason: string | null;
  /** Whether the task was interrupted after it had lost its owner, so that no claim takes it. */
  stopped: boolean;
  /** The task's labels. */
  labels: Record<string, string>;
  /** When the task times out. */
  deadline: string | null;
  /** How long the task may be active with no sign of life. */
  idleMs: number | null;
  /** The budget for the task and all its descendants. */
  maxUsd: number | null;
  /** The budget in tokens for the task and all its descendants. */
  maxTokens: number | null;
  /** The highest task at or above this one whose budget is spent. */
  overBudget: string | null;
  /** How many steps the task has. */
  steps: number;
  /** How many runs in a row lost their owner with no step, success or answer in the task's tree between them. */
  crashes: number;
  /** The task's last note of progress. */
  note: string | null;
  /** The time of the task's last sign of life, if it ever had an owner. */
  seen: string | null;
  /** Whether the task's texts have ever been erased. */
  erased: boolean;
  /** The result that the task gave when it ended. */
  result: string | null;
  /** The task's children, in order of creation. */
  children: string[];
  /** The task's unfinished awaited children. */
  awaiting: string[];
  /** The deliveries that the task has not acknowledged. */
  inbox: Delivery[];
  /** The task's open questions, in the order in which they were asked. */
  questions: Question[];
  /** The messages that the task has not acknowledged. */
  messages: Message[];
};

/** The part of a task's record that says whether a delegation landed. Every field is in the host's own words. */
export type TaskRecord = {
  /** Only `delegated` has a meaning to the ledger. */
  status: string | null;
  /** The child that the task waits on. */
  awaiting: string | null;
  /** The task's children, in order. */
  children: string[];
  /** The id of the task's pending action. */
  action: string | null;
  /** The task's own parent. A child whose record names another, or none, degrades its handoff. */
  parent: string | null;
};

/** A `TaskInfo` without its lists and its result, which can be long. */
export type TaskSummary = {
  /** The task's id. */
  task: string;
  /** The task's title. */
  title: string | null;
  /** The host's own data. */
  data: Json;
  /** When the task was created. */
  created: string;
  /** When the task last changed. */
  changed: string;
  /** The task's status. */
  status: Status;
  /** The task's outcome, once it has ended. */
  outcome: Outcome | null;
  /** Why the task has no owner, if it is unfinished. */
  cause: Cause | null;
  /** The name of the host that owns the task. */
  owner: string | null;
  /** The id of the host that owns the task. */
  ownerId: string | null;
  /** How many times a host has taken the task. */
  run: number;
  /** The task's parent. A root has none. */
  parent: string | null;
  /** How the task is linked to its parent. */
  link: Link | null;
  /** The task's depth in its tree. A root has 0. */
  depth: number;
  /** The mode and profile that the task runs under. */
  context: Context;
  /** How the task's profile was chosen. An imported task has no source. */
  source: Source | null;
  /** The intent with which the task's profile was chosen. */
  intent: Intent | null;
  /** How far the task's owner has come in copying the intent into its global settings. */
  mirror: Mirror | null;
  /** The child of the task's open handoff. */
  handoff: string | null;
  /** What the task itself has spent. */
  spent: Spent;
  /** What the task and all its descendants have spent. */
  spentTree: Spent;
  /** What the task waits for while it is suspended, or why it was cancelled. */
  reason: string | null;
  /** Whether the task was interrupted after it had lost its owner, so that no claim takes it. */
  stopped: boolean;
  /** The task's labels. */
  labels: Record<string, string>;
  /** When the task times out. */
  deadline: string | null;
  /** How long the task may be active with no sign of life. */
  idleMs: number | null;
  /** The budget for the task and all its descendants. */
  maxUsd: number | null;
  /** The budget in tokens for the task and all its descendants. */
  maxTokens: number | null;
  /** The highest task at or above this one whose budget is spent. */
  overBudget: string | null;
  /** How many steps the task has. */
  steps: number;
  /** How many runs in a row lost their owner with no step, success or answer in the task's tree between them. */
  crashes: number;
  /** The task's last note of progress. */
  note: string | null;
  /** The time of the task's last sign of life, if it ever had an owner. */
  seen: string | null;
  /** Whether the task's texts have ever been erased. */
  erased: boolean;
};

/** History that is gone. */
export type Trimmed = {
  /** How many tasks were dropped. */
  tasks: number;
};

/** A task's inbox. */
export type Unacknowledged = {
  /** The parent. */
  task: string;
  /** The deliveries that the parent has not acknowledged. */
  inbox: Delivery[];
};

/** What became of a commit whose outcome was unknown. */
export type Verdict =
  /** The commit happened. */
  | "exact"
  /** The commit did not happen. */
  | "unchanged"
  /** Something else happened. */
  | "drifted"
  /** The record or the log that the commit was written to is gone. */
  | "missing"
  /** The parent's record cannot be read. */
  | "unreadable"
  /** The parent is delegated to another child. */
  | "other-child"
  /** The parent is delegated to this child, whose record names another parent or none. */
  | "contradictory-child";

/** Why a wait on a task ended. */
export type Wake =
  /** The task is active, and has deliveries that it has not acknowledged. */
  | {
      wake: "woken";
      /** The unacknowledged deliveries. */
      inbox: Delivery[];
    }
  /** The run that was waiting is over: stop its work. */
  | {
      wake: "interrupted";
      /** Why the task has no owner. There is no cause if a host has taken the task again. */
      cause: Cause | null;
    }
  /** The task was cancelled. */
  | {
      wake: "cancelled";
    }
  /** The task ended, and was neither cancelled nor timed out. */
  | {
      wake: "completed";
    }
  /** The task waits on a chain in which nothing is running. A wait ends for this reason only if it asked to. */
  | {
      wake: "blocked";
    }
  /** The task's deadline passed. */
  | {
      wake: "timed-out";
    }
  /** The task has messages that it has not acknowledged. */
  | {
      wake: "message";
      /** The unacknowledged messages. */
      messages: Message[];
    }
  /** One of the questions that the wait names has an answer. */
  | {
      wake: "answered";
      /** The first such question. */
      question: string;
      /** That question's answer. */
      answer: QuestionAnswer;
    }
  /** A budget is spent. A wait ends for this reason only if it asked to. */
  | {
      wake: "over-budget";
      /** The highest task at or above the waiting one whose budget is spent. */
      overBudget: string;
    };

/** What may wake a wait, beside the task's end, its loss and the answers that the wait names. */
export type WakeOn =
  /** The task has a message. */
  | "message"
  /** The task is active, and has a child's result. */
  | "woken"
  /** Nothing is running in the task's chain. */
  | "blocked"
  /** A budget at or above the task is spent. */
  | "over-budget";

/** What a task waits on. */
export type Why = {
  /** The tasks in the chain that are running. */
  running: string[];
  /** The whole chain, if no task in it is running or suspended. */
  dead: string[];
  /** The tasks in the chain that are suspended. */
  suspended: string[];
  /** The task's unfinished background children. */
  background: string[];
  /** The open questions of the task and of every attached task beneath it. */
  questions: AskedBy[];
  /** The child of the task's open handoff. */
  handoff: string | null;
  /** Commands that would each get the task moving. */
  remedies: Remedy[];
  /** The explanation and the advice, written for a person. */
  text: string;
};

/** Makes a root task, which the caller owns unless it is queued. */
export type StartRequest = {
  /** The host's profiles. */
  catalog?: Catalog | null | undefined;
  /** Any JSON that the host wants back. */
  data?: Json | undefined;
  /** The task stalls once it has been active for this long with no sign of life. */
  idleMs?: number | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** The task's labels. */
  labels?: Record<string, string | null> | null | undefined;
  /** Nothing new starts at or beneath the task once it and its descendants have used this many tokens. */
  maxTokens?: number | null | undefined;
  /** Nothing new starts at or beneath the task once it and its descendants have spent this. */
  maxUsd?: number | null | undefined;
  /** The task's mode. */
  mode?: string | null | undefined;
  /** False queues the task for a worker: it has no owner, and the cause `not-started`. */
  own?: boolean | null | undefined;
  /** The task's profile. Left out, the shared settings choose. */
  profile?: Intent | null | undefined;
  /** The task's id. Left out, it is a new UUIDv7. */
  task?: string | null | undefined;
  /** The new task times out this long after it is made. */
  timeoutMs?: number | null | undefined;
  /** The task's title. */
  title?: string | null | undefined;
};

/** Makes a child, owned by the caller, who must own the parent. */
export type DelegateRequest = {
  /** The task that delegates. */
  parent: string;
  /** The host's profiles. */
  catalog?: Catalog | null | undefined;
  /** The child's id. Left out, it is a new UUIDv7. */
  child?: string | null | undefined;
  /** Any JSON that the host wants back. */
  data?: Json | undefined;
  /** The task stalls once it has been active for this long with no sign of life. */
  idleMs?: number | null | undefined;
  /** How the child stands beside the others. The default is exclusive. */
  join?: Join | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Labels to merge into those that the child inherits. */
  labels?: Record<string, string | null> | null | undefined;
  /** Nothing new starts at or beneath the task once it and its descendants have used this many tokens. */
  maxTokens?: number | null | undefined;
  /** Nothing new starts at or beneath the task once it and its descendants have spent this. */
  maxUsd?: number | null | undefined;
  /** The child's mode. The default is the parent's. */
  mode?: string | null | undefined;
  /** The child's profile. Left out, its mode and the shared settings choose. */
  profile?: Intent | null | undefined;
  /** Refuses the command unless this is the parent's run. */
  run?: number | null | undefined;
  /** The new task times out this long after it is made. */
  timeoutMs?: number | null | undefined;
  /** The child's title. */
  title?: string | null | undefined;
};

/** Ends a task that the caller owns, and delivers its result unless it is detached. */
export type CompleteRequest = {
  /** The task. */
  task: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Succeeds even with unread messages. The delivery then says how many there were. */
  leaveUnread?: boolean | null | undefined;
  /** How the task ended. The default is success. */
  outcome?: Ending | null | undefined;
  /** The task's result, for its parent. */
  result?: string | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
};

/** Drops inbox entries or messages. The owner may send this, or any host once the task is completed. */
export type AckRequest = {
  /** The task. */
  task: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** The last `n` to drop from the messages. */
  messages?: number | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
  /** The last `n` to drop from the inbox; 0 drops none. */
  through?: number | null | undefined;
};

/** Replaces the context of a task that the caller owns, and no other's. */
export type SwitchRequest = {
  /** The task. */
  task: string;
  /** The host's profiles. */
  catalog?: Catalog | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** The task's new mode. */
  mode?: string | null | undefined;
  /** The task's new profile. Left out, its mode and the shared settings choose. */
  profile?: Intent | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
};

/** Takes a task and its chain from their owners. Their links stay. */
export type InterruptRequest = {
  /** The task. */
  task: string;
  /** Reaches every descendant, not only the chain. */
  all?: boolean | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
};

/** Records that one task died without a word. */
export type KillRequest = {
  /** The task. */
  task: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
};

/** Makes the caller the owner of a task. */
export type ResumeRequest = {
  /** The task. */
  task: string;
  /** How a reopened child stands beside the others. The default is background. */
  join?: Join | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Takes the task even if it is completed, clearing its outcome and result. */
  reopen?: boolean | null | undefined;
  /** Takes the task even from another host. */
  take?: boolean | null | undefined;
};

/** Gives up on a child that is not running: severs it and its chain. */
export type AbandonRequest = {
  /** The child. */
  task: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
};

/** Ends a task and its chain as cancelled, running or not. */
export type CancelRequest = {
  /** The task. */
  task: string;
  /** Reaches every unfinished descendant, not only the chain. */
  all?: boolean | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Why the task is cancelled, for its parent. */
  reason?: string | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
};

/** Changes a task's title, data or labels, also after it ended. */
export type AnnotateRequest = {
  /** The task. */
  task: string;
  /** The task's new data. */
  data?: Json | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Labels to merge in. */
  labels?: Record<string, string | null> | null | undefined;
  /** The task's new title. */
  title?: string | null | undefined;
};

/** Adds to what a task has spent, also after it ended. */
export type ChargeRequest = {
  /** The task. */
  task: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** The model that was paid for. */
  model?: string | null | undefined;
  /** How many of `tokens_in` were read from the provider's cache. */
  tokensCached?: number | null | undefined;
  /** Tokens sent to the model, including those read from the provider's cache. */
  tokensIn?: number | null | undefined;
  /** Tokens that the model wrote. */
  tokensOut?: number | null | undefined;
  /** Counts the charge as unpriced whatever else it gives, as for a response that was cut off. */
  unpriced?: boolean | null | undefined;
  /** Dollars. Tokens with no dollars count as unpriced. */
  usd?: number | null | undefined;
};

/** Changes the shared settings. */
export type ConfigureRequest = {
  /** The profile that a new root starts from. */
  current?: Intent | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Whether tasks keep their profile across modes. */
  locked?: boolean | null | undefined;
  /** The most unfinished attached children of one task. */
  maxChildren?: number | null | undefined;
  /** The greatest depth of a task. */
  maxDepth?: number | null | undefined;
  /** The most tasks under one root. */
  maxTree?: number | null | undefined;
  /** Maps each mode to a profile, or to none to forget it. */
  modes?: Record<string, string | null> | null | undefined;
};

/** Reports on copying a task's intent into the host's global settings. */
export type MirroredRequest = {
  /** The task. */
  task: string;
  /** How the copy went. */
  state: MirrorReport;
  /** The intent that was copied. The report does not count if the task now has another. */
  intent?: Intent | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
};

/** Begins a handoff: checks and resolves as `Delegate` does, and reserves the child's id. */
export type PrepareRequest = {
  /** The task that delegates. */
  parent: string;
  /** The parent's record in the host's store, read just now. */
  before: Given<ParentRecord>;
  /** The host's profiles. */
  catalog?: Catalog | null | undefined;
  /** The child's id. Left out, it is a new UUIDv7. */
  child?: string | null | undefined;
  /** Any JSON that the host wants back. */
  data?: Json | undefined;
  /** The task stalls once it has been active for this long with no sign of life. */
  idleMs?: number | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Labels to merge into those that the child inherits. */
  labels?: Record<string, string | null> | null | undefined;
  /** Nothing new starts at or beneath the task once it and its descendants have used this many tokens. */
  maxTokens?: number | null | undefined;
  /** Nothing new starts at or beneath the task once it and its descendants have spent this. */
  maxUsd?: number | null | undefined;
  /** The child's mode. The default is the parent's. */
  mode?: string | null | undefined;
  /** The child's profile. Left out, its mode and the shared settings choose. */
  profile?: Intent | null | undefined;
  /** Refuses the command unless this is the parent's run. */
  run?: number | null | undefined;
  /** The new task times out this long after it is made. */
  timeoutMs?: number | null | undefined;
  /** The child's title. */
  title?: string | null | undefined;
};

/** Reports that the write of a prepared handoff landed, and rolls it forward. */
export type CommitRequest = {
  /** Names the handoff. */
  child: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
};

/** Reports that the write of a handoff reported failure, and can no longer land. */
export type CommitFailedRequest = {
  /** Names the handoff. */
  child: string;
  /** The error that the write reported. */
  error: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
};

/** Reports that nothing was written for a prepared handoff. */
export type AbortRequest = {
  /** Names the handoff. */
  child: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
};

/** Classifies a handoff in doubt and settles it. On a settled one, only answers. */
export type ReconcileRequest = {
  /** Names the handoff. */
  child: string;
  /** The parent's record in the host's store, read just now. */
  observed: Given<ParentRecord> | "missing" | "unreadable";
  /** Turns a rollback into `degraded` if the store now holds its write. */
  amend?: boolean | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** The child's record, where it has one. */
  observedChild?: Given<ChildRecord> | null | undefined;
  /** False leaves a committed child `not-started`, even if the caller owns the parent. */
  own?: boolean | null | undefined;
  /** What the `handoff` query said of this before the store was read. False forbids a rollback. */
  writeEnded?: boolean | null | undefined;
};

/** Reports that the child of a rolled-back handoff is gone from the host's store. */
export type DiscardedRequest = {
  /** Names the handoff. */
  child: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
};

/** Makes an ownerless task from another tool's record, or updates one that no host has changed since. */
export type ImportRequest = {
  /** The task. */
  task: string;
  /** Whether the parent is delegated to this task. */
  awaited?: boolean | null | undefined;
  /** When the other tool last changed the task. */
  changed?: string | null | undefined;
  /** Whether the task has ended. */
  completed?: boolean | null | undefined;
  /** When the other tool made the task. */
  created?: string | null | undefined;
  /** Anything else that the other tool keeps of the task. */
  data?: Json | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** The task's mode. */
  mode?: string | null | undefined;
  /** Overrides what a host has changed, if the task has no owner. */
  newer?: boolean | null | undefined;
  /** The task's parent, which must exist. The first import fixes it. */
  parent?: string | null | undefined;
  /** The name of the task's profile. */
  profile?: string | null | undefined;
  /** The task's result, if it has ended. */
  result?: string | null | undefined;
  /** The task's title. */
  title?: string | null | undefined;
  /** How many of `tokens_in` were read from the provider's cache. */
  tokensCached?: number | null | undefined;
  /** All the tokens that the task has sent. */
  tokensIn?: number | null | undefined;
  /** All the tokens that the task has received. */
  tokensOut?: number | null | undefined;
  /** Marks its cost as unknown, even if it has no tokens. */
  unpriced?: boolean | null | undefined;
  /** All the dollars that the task has spent. */
  usd?: number | null | undefined;
};

/** Gives up a task that the caller owns and has not started, which leaves it `not-started`. */
export type DeclineRequest = {
  /** The task. */
  task: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
};

/** Lets go of one task that the caller owns, in good order, so that any host may claim it. */
export type ReleaseRequest = {
  /** The task. */
  task: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
};

/** Lets go of a task that waits for something outside, such as an approval. Nothing severs it in passing. */
export type SuspendRequest = {
  /** The task. */
  task: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Makes the task ready when one of these questions has an answer, and for no other reason. */
  questions?: string[] | null | undefined;
  /** What the task waits for. */
  reason?: string | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
};

/** Gives an unfinished task a message, which it must acknowledge before it can succeed. */
export type SendRequest = {
  /** The task. */
  task: string;
  /** The message. */
  text: string;
  /** Who sends the message. */
  from?: string | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
};

/** Changes the limits of an unfinished task. */
export type LimitRequest = {
  /** The task. */
  task: string;
  /** The task stalls once it has been active for this long with no sign of life. */
  idleMs?: number | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** The limits to remove. */
  lift?: LimitName[] | null | undefined;
  /** Nothing new starts at or beneath the task once it and its descendants have used this many tokens. */
  maxTokens?: number | null | undefined;
  /** Nothing new starts at or beneath the task once it and its descendants have spent this. */
  maxUsd?: number | null | undefined;
  /** The task times out this long after this command. */
  timeoutMs?: number | null | undefined;
};

/** Shows that a task that the caller owns is alive. */
export type ProgressRequest = {
  /** The task. */
  task: string;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** What the task is doing. */
  note?: string | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
};

/** Takes over the tree that has had a ready task for longest, or with `roots` the job that has been due longest. */
export type ClaimRequest = {
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Sees only tasks that have all of these labels. */
  labels?: Record<string, string> | null | undefined;
  /** Takes one root and nothing beneath it, for a worker that runs a job from its top. */
  roots?: boolean | null | undefined;
  /** If there is nothing to take, waits this long for something. */
  waitMs?: number | null | undefined;
};

/** Removes the texts that a task has had so far, from every answer and from the ledger's files or rows. */
export type EraseRequest = {
  /** The task, or a handoff that made none. */
  task: string;
  /** Reaches every descendant, and every handoff beneath. */
  all?: boolean | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
};

/** Drops old commits, and the trees that have been finished and unchanged since. */
export type TrimRequest = {
  /** The first position to keep. */
  before: number;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
};

/** Opens a question of a task that the caller owns. Asking again changes nothing, and gives any answer. */
export type AskRequest = {
  /** The task. */
  task: string;
  /** The question's name within the task. */
  question: string;
  /** Any JSON that the answerer needs, such as a tool's arguments. */
  data?: Json | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Makes it a prompt on the owner's own screen: only the owner can answer, and it closes with the owner's run. */
  local?: boolean | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
  /** The question, for a person. */
  text?: string | null | undefined;
};

/** Answers a question. The first answer stands. */
export type AnswerRequest = {
  /** The task. */
  task: string;
  /** The question's name within the task. */
  question: string;
  /** Who answers. */
  by?: string | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** The answer, which is any JSON. */
  value?: Json | undefined;
};

/** Records that a part of a task that the caller owns is done, with its value and its cost, or is about to begin. */
export type StepRequest = {
  /** The task. */
  task: string;
  /** The step's name within the task. */
  name: string;
  /** With `begun`, begins a step in doubt again, because it turned out not to have happened. */
  again?: boolean | null | undefined;
  /** Records only that the step is about to happen. Go ahead only if the reply has `applied`. */
  begun?: boolean | null | undefined;
  /** What the step cost. One response can bill several models. */
  charges?: Given<Cost>[] | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Refuses the command unless this is the task's run. */
  run?: number | null | undefined;
  /** What the step gave, which is any JSON. */
  value?: Json | undefined;
};

/** Queues an ownerless root again, whether or not it has ended. Its children and its steps stay. */
export type RetryRequest = {
  /** The root. */
  task: string;
  /** The task stalls once it has been active for this long with no sign of life. */
  idleMs?: number | null | undefined;
  /** Makes a retry harmless: the same key and content gets the first reply again. */
  key?: string | null | undefined;
  /** Nothing new starts at or beneath the task once it and its descendants have used this many tokens. */
  maxTokens?: number | null | undefined;
  /** Nothing new starts at or beneath the task once it and its descendants have spent this. */
  maxUsd?: number | null | undefined;
  /** The task times out this long after this command. */
  timeoutMs?: number | null | undefined;
};

/** This host's name and id, and the ledger's versions. */
export type HelloRequest = {
  /** Answers as of this commit. */
  at?: number | null | undefined;
};

/** All that is known of a task. */
export type TaskRequest = {
  task: string;
  /** Answers as of this commit. */
  at?: number | null | undefined;
};

/** Ids in order of creation. */
export type TasksRequest = {
  /** Answers as of this commit. */
  at?: number | null | undefined;
  status?: Status | null | undefined;
};

/** What a task waits on, and the way on. */
export type WhyRequest = {
  task: string;
  /** Answers as of this commit. */
  at?: number | null | undefined;
};

/** All that is known of a handoff. */
export type HandoffRequest = {
  child: string;
  /** Answers as of this commit. */
  at?: number | null | undefined;
};

/** Child ids in order of preparation. */
export type HandoffsRequest = {
  /** Answers as of this commit. */
  at?: number | null | undefined;
  state?: HandoffState | null | undefined;
};

/** What `delegate` would choose. */
export type ResolveRequest = {
  parent: string;
  /** Answers as of this commit. */
  at?: number | null | undefined;
  catalog?: Catalog | null | undefined;
  mode?: string | null | undefined;
  profile?: Intent | null | undefined;
};

/** The shared settings. */
export type ProfilesRequest = {
  /** Answers as of this commit. */
  at?: number | null | undefined;
};

/** Events in the order of the log. */
export type EventsRequest = {
  /** Keeps only the events after this position. */
  after?: number | null | undefined;
  /** Answers as of this commit. */
  at?: number | null | undefined;
  /** Keeps only the events of this [kind](Event::kind). */
  kind?: string | null | undefined;
  /** Stops at the end of the commit that reaches this many, so that paging by position skips nothing. */
  limit?: number | null | undefined;
  /** Keeps only the events that affect this [task](Event::task). */
  task?: string | null | undefined;
  waitMs?: number | null | undefined;
};

/** What is in doubt, idle or unheard. It settles nothing. */
export type RecoveryRequest = {
  /** Answers as of this commit. */
  at?: number | null | undefined;
};

/** A page of the tasks that match. */
export type FindRequest = {
  /** Goes on from a page's `next`. */
  after?: number | null | undefined;
  /** Answers as of this commit. */
  at?: number | null | undefined;
  /** Keeps only tasks with one of these causes. */
  cause?: Cause[] | null | undefined;
  labels?: Record<string, string> | null | undefined;
  /** The size of a page: 100 unless given, and at most 10,000. */
  limit?: number | null | undefined;
  /** Keeps only tasks in this mode. */
  mode?: string | null | undefined;
  newest?: boolean | null | undefined;
  /** Keeps only tasks with one of these outcomes. */
  outcome?: Outcome[] | null | undefined;
  /** Keeps only tasks owned by a host with this name. */
  owner?: string | null | undefined;
  /** Keeps only tasks that run under this profile. */
  profile?: string | null | undefined;
  /** Keeps only tasks that last changed at this time or later. */
  since?: string | null | undefined;
  /** Keeps only tasks with one of these statuses. */
  status?: Status[] | null | undefined;
  /** Keeps only tasks with this text in their id or title, in any letter case. This filter is slower than the others, since titles are read from the log. */
  text?: string | null | undefined;
  /** Keeps only this task and its descendants. */
  under?: string | null | undefined;
  /** Keeps only tasks that last changed at this time or earlier. */
  until?: string | null | undefined;
};

/** What was spent, in groups, dearest first. */
export type SpendRequest = {
  /** Answers as of this commit. */
  at?: number | null | undefined;
  /** Groups the charges, with a row for each combination of these values. */
  by?: By[] | null | undefined;
  labels?: Record<string, string> | null | undefined;
  /** Counts only charges made at this time or later. */
  since?: string | null | undefined;
  /** Counts only this task and its descendants. */
  under?: string | null | undefined;
  /** Counts only charges made at this time or earlier. */
  until?: string | null | undefined;
};

/** The live hosts. */
export type HostsRequest = {
  /** Answers as of this commit. */
  at?: number | null | undefined;
};

/** What needs someone's attention. */
export type StuckRequest = {
  /** Answers as of this commit. */
  at?: number | null | undefined;
  /** How long an active task may show no life before it is silent. The default is ten minutes. */
  idleMs?: number | null | undefined;
  labels?: Record<string, string> | null | undefined;
  /** Leaves out problems that began less than this long ago, so that an alert does not fire for a new question. */
  olderThanMs?: number | null | undefined;
};

/** A page of a task's steps, in order. */
export type StepsRequest = {
  task: string;
  after?: number | null | undefined;
  /** Answers as of this commit. */
  at?: number | null | undefined;
  limit?: number | null | undefined;
  name?: string | null | undefined;
};

/** Each op, by its name in the protocol. */
export interface Ops {
  start: { request: StartRequest; reply: Done<Started> };
  delegate: { request: DelegateRequest; reply: Done<Delegated> };
  complete: { request: CompleteRequest; reply: Done<Completed> };
  ack: { request: AckRequest; reply: Done<Accepted> };
  switch: { request: SwitchRequest; reply: Done<Choice> };
  interrupt: { request: InterruptRequest; reply: Done<Accepted> };
  kill: { request: KillRequest; reply: Done<Accepted> };
  resume: { request: ResumeRequest; reply: Done<Resumed> };
  abandon: { request: AbandonRequest; reply: Done<Severed> };
  cancel: { request: CancelRequest; reply: Done<Cancelled> };
  annotate: { request: AnnotateRequest; reply: Done<Accepted> };
  charge: { request: ChargeRequest; reply: Done<Charged> };
  configure: { request: ConfigureRequest; reply: Done<Accepted> };
  mirrored: { request: MirroredRequest; reply: Done<Applied> };
  prepare: { request: PrepareRequest; reply: Done<Prepared> };
  commit: { request: CommitRequest; reply: Done<Severed> };
  commit_failed: { request: CommitFailedRequest; reply: Done<Accepted> };
  abort: { request: AbortRequest; reply: Done<Accepted> };
  reconcile: { request: ReconcileRequest; reply: Done<Reconciled> };
  discarded: { request: DiscardedRequest; reply: Done<Accepted> };
  import: { request: ImportRequest; reply: Done<Imported> };
  decline: { request: DeclineRequest; reply: Done<Accepted> };
  release: { request: ReleaseRequest; reply: Done<Accepted> };
  suspend: { request: SuspendRequest; reply: Done<Accepted> };
  send: { request: SendRequest; reply: Done<Sent> };
  limit: { request: LimitRequest; reply: Done<Accepted> };
  progress: { request: ProgressRequest; reply: Done<Accepted> };
  claim: { request: ClaimRequest; reply: Done<Claimed> };
  erase: { request: EraseRequest; reply: Done<Erased> };
  trim: { request: TrimRequest; reply: Done<Trimmed> };
  ask: { request: AskRequest; reply: Done<Asked> };
  answer: { request: AnswerRequest; reply: Done<Applied> };
  step: { request: StepRequest; reply: Done<Stepped> };
  retry: { request: RetryRequest; reply: Done<Accepted> };
  hello: { request: HelloRequest; reply: Answered<Greeting> };
  task: { request: TaskRequest; reply: Answered<TaskInfo> };
  tasks: { request: TasksRequest; reply: Answered<TaskIds> };
  why: { request: WhyRequest; reply: Answered<Why> };
  handoff: { request: HandoffRequest; reply: Answered<HandoffInfo> };
  handoffs: { request: HandoffsRequest; reply: Answered<HandoffIds> };
  resolve: { request: ResolveRequest; reply: Answered<Choice> };
  profiles: { request: ProfilesRequest; reply: Answered<Settings> };
  events: { request: EventsRequest; reply: Answered<EventPage> };
  recovery: { request: RecoveryRequest; reply: Answered<Recovery> };
  find: { request: FindRequest; reply: Answered<Found> };
  spend: { request: SpendRequest; reply: Answered<SpendRows> };
  hosts: { request: HostsRequest; reply: Answered<Hosts> };
  stuck: { request: StuckRequest; reply: Answered<Problems> };
  steps: { request: StepsRequest; reply: Answered<StepPage> };
}

/** A method for each op. */
export abstract class Methods {
  abstract call<Op extends keyof Ops>(op: Op, request: Ops[Op]["request"], options?: WaitOptions): Promise<Ops[Op]["reply"]>;

  /** Makes a root task, which the caller owns unless it is queued. */
  start(request: StartRequest = {}): Promise<Done<Started>> {
    return this.call("start", request);
  }

  /** Makes a child, owned by the caller, who must own the parent. */
  delegate(request: DelegateRequest): Promise<Done<Delegated>> {
    return this.call("delegate", request);
  }

  /** Ends a task that the caller owns, and delivers its result unless it is detached. */
  complete(request: CompleteRequest): Promise<Done<Completed>> {
    return this.call("complete", request);
  }

  /** Drops inbox entries or messages. The owner may send this, or any host once the task is completed. */
  ack(request: AckRequest): Promise<Done<Accepted>> {
    return this.call("ack", request);
  }

  /** Replaces the context of a task that the caller owns, and no other's. */
  switch(request: SwitchRequest): Promise<Done<Choice>> {
    return this.call("switch", request);
  }

  /** Takes a task and its chain from their owners. Their links stay. */
  interrupt(request: InterruptRequest): Promise<Done<Accepted>> {
    return this.call("interrupt", request);
  }

  /** Records that one task died without a word. */
  kill(request: KillRequest): Promise<Done<Accepted>> {
    return this.call("kill", request);
  }

  /** Makes the caller the owner of a task. */
  resume(request: ResumeRequest): Promise<Done<Resumed>> {
    return this.call("resume", request);
  }

  /** Gives up on a child that is not running: severs it and its chain. */
  abandon(request: AbandonRequest): Promise<Done<Severed>> {
    return this.call("abandon", request);
  }

  /** Ends a task and its chain as cancelled, running or not. */
  cancel(request: CancelRequest): Promise<Done<Cancelled>> {
    return this.call("cancel", request);
  }

  /** Changes a task's title, data or labels, also after it ended. */
  annotate(request: AnnotateRequest): Promise<Done<Accepted>> {
    return this.call("annotate", request);
  }

  /** Adds to what a task has spent, also after it ended. */
  charge(request: ChargeRequest): Promise<Done<Charged>> {
    return this.call("charge", request);
  }

  /** Changes the shared settings. */
  configure(request: ConfigureRequest = {}): Promise<Done<Accepted>> {
    return this.call("configure", request);
  }

  /** Reports on copying a task's intent into the host's global settings. */
  mirrored(request: MirroredRequest): Promise<Done<Applied>> {
    return this.call("mirrored", request);
  }

  /** Begins a handoff: checks and resolves as `Delegate` does, and reserves the child's id. */
  prepare(request: PrepareRequest): Promise<Done<Prepared>> {
    return this.call("prepare", request);
  }

  /** Reports that the write of a prepared handoff landed, and rolls it forward. */
  commit(request: CommitRequest): Promise<Done<Severed>> {
    return this.call("commit", request);
  }

  /** Reports that the write of a handoff reported failure, and can no longer land. */
  commitFailed(request: CommitFailedRequest): Promise<Done<Accepted>> {
    return this.call("commit_failed", request);
  }

  /** Reports that nothing was written for a prepared handoff. */
  abort(request: AbortRequest): Promise<Done<Accepted>> {
    return this.call("abort", request);
  }

  /** Classifies a handoff in doubt and settles it. On a settled one, only answers. */
  reconcile(request: ReconcileRequest): Promise<Done<Reconciled>> {
    return this.call("reconcile", request);
  }

  /** Reports that the child of a rolled-back handoff is gone from the host's store. */
  discarded(request: DiscardedRequest): Promise<Done<Accepted>> {
    return this.call("discarded", request);
  }

  /** Makes an ownerless task from another tool's record, or updates one that no host has changed since. */
  import(request: ImportRequest): Promise<Done<Imported>> {
    return this.call("import", request);
  }

  /** Gives up a task that the caller owns and has not started, which leaves it `not-started`. */
  decline(request: DeclineRequest): Promise<Done<Accepted>> {
    return this.call("decline", request);
  }

  /** Lets go of one task that the caller owns, in good order, so that any host may claim it. */
  release(request: ReleaseRequest): Promise<Done<Accepted>> {
    return this.call("release", request);
  }

  /** Lets go of a task that waits for something outside, such as an approval. Nothing severs it in passing. */
  suspend(request: SuspendRequest): Promise<Done<Accepted>> {
    return this.call("suspend", request);
  }

  /** Gives an unfinished task a message, which it must acknowledge before it can succeed. */
  send(request: SendRequest): Promise<Done<Sent>> {
    return this.call("send", request);
  }

  /** Changes the limits of an unfinished task. */
  limit(request: LimitRequest): Promise<Done<Accepted>> {
    return this.call("limit", request);
  }

  /** Shows that a task that the caller owns is alive. */
  progress(request: ProgressRequest): Promise<Done<Accepted>> {
    return this.call("progress", request);
  }

  /** Takes over the tree that has had a ready task for longest, or with `roots` the job that has been due longest. */
  claim(request: ClaimRequest = {}, options?: WaitOptions): Promise<Done<Claimed>> {
    return this.call("claim", request, options);
  }

  /** Removes the texts that a task has had so far, from every answer and from the ledger's files or rows. */
  erase(request: EraseRequest): Promise<Done<Erased>> {
    return this.call("erase", request);
  }

  /** Drops old commits, and the trees that have been finished and unchanged since. */
  trim(request: TrimRequest): Promise<Done<Trimmed>> {
    return this.call("trim", request);
  }

  /** Opens a question of a task that the caller owns. Asking again changes nothing, and gives any answer. */
  ask(request: AskRequest): Promise<Done<Asked>> {
    return this.call("ask", request);
  }

  /** Answers a question. The first answer stands. */
  answer(request: AnswerRequest): Promise<Done<Applied>> {
    return this.call("answer", request);
  }

  /** Records that a part of a task that the caller owns is done, with its value and its cost, or is about to begin. */
  step(request: StepRequest): Promise<Done<Stepped>> {
    return this.call("step", request);
  }

  /** Queues an ownerless root again, whether or not it has ended. Its children and its steps stay. */
  retry(request: RetryRequest): Promise<Done<Accepted>> {
    return this.call("retry", request);
  }

  /** This host's name and id, and the ledger's versions. */
  hello(request: HelloRequest = {}): Promise<Answered<Greeting>> {
    return this.call("hello", request);
  }

  /** All that is known of a task. */
  task(request: TaskRequest): Promise<Answered<TaskInfo>> {
    return this.call("task", request);
  }

  /** Ids in order of creation. */
  tasks(request: TasksRequest = {}): Promise<Answered<TaskIds>> {
    return this.call("tasks", request);
  }

  /** What a task waits on, and the way on. */
  why(request: WhyRequest): Promise<Answered<Why>> {
    return this.call("why", request);
  }

  /** All that is known of a handoff. */
  handoff(request: HandoffRequest): Promise<Answered<HandoffInfo>> {
    return this.call("handoff", request);
  }

  /** Child ids in order of preparation. */
  handoffs(request: HandoffsRequest = {}): Promise<Answered<HandoffIds>> {
    return this.call("handoffs", request);
  }

  /** What `delegate` would choose. */
  resolve(request: ResolveRequest): Promise<Answered<Choice>> {
    return this.call("resolve", request);
  }

  /** The shared settings. */
  profiles(request: ProfilesRequest = {}): Promise<Answered<Settings>> {
    return this.call("profiles", request);
  }

  /** Events in the order of the log. */
  events(request: EventsRequest = {}, options?: WaitOptions): Promise<Answered<EventPage>> {
    return this.call("events", request, options);
  }

  /** What is in doubt, idle or unheard. It settles nothing. */
  recovery(request: RecoveryRequest = {}): Promise<Answered<Recovery>> {
    return this.call("recovery", request);
  }

  /** A page of the tasks that match. */
  find(request: FindRequest = {}): Promise<Answered<Found>> {
    return this.call("find", request);
  }

  /** What was spent, in groups, dearest first. */
  spend(request: SpendRequest = {}): Promise<Answered<SpendRows>> {
    return this.call("spend", request);
  }

  /** The live hosts. */
  hosts(request: HostsRequest = {}): Promise<Answered<Hosts>> {
    return this.call("hosts", request);
  }

  /** What needs someone's attention. */
  stuck(request: StuckRequest = {}): Promise<Answered<Problems>> {
    return this.call("stuck", request);
  }

  /** A page of a task's steps, in order. */
  steps(request: StepsRequest): Promise<Answered<StepPage>> {
    return this.call("steps", request);
  }
}

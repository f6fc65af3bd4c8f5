//! The layout of a commit's body, in every format. `define.rs` explains the marks.
//!
//! Formats 1 and 2 are released, so nothing that they have may change. A new field or tag is marked with the next
//! format. The golden bytes in the tests of `replay/` pin each format.

use std::collections::BTreeMap;

use super::packing::{Packer, Stored, Unpacker, Unreadable};
use crate::reply::{self, ImportChange};
use crate::*;

stored_structs! {
    Data { 0: Text }
    Usd { 0: u128 }
    Balance { 0: i128 }
    Commit {
        position: u64, time: Time, host: HostId, request: u64, events: Vec<Event>, keyed: Option<Keyed>,
        reply: Option<Reply>
    } + { erased }
    Keyed { key: Name, content: Digest, task: Option<TaskId> [2], with_texts: Option<Text> [3] }
    Context { mode: Option<Name>, profile: Option<Name>, config: Option<Digest> }
    Choice { context: Context, source: Source, intent: Intent }
    Spent { usd: Usd, tokens_in: u64, tokens_out: u64, unpriced: u64 [3] }
    Delivery { n: u64, child: TaskId, outcome: Outcome, result: Option<Text>, unread: u64 [3] } + { reason, note }
    Message { n: u64, from: Option<Name>, text: Option<Text> }
    Limits { timeout_ms: Option<u64>, idle_ms: Option<u64>, max_usd: Option<Usd>, max_tokens: Option<u64> [3] }
    Evidence {
        status: Option<String>, awaiting: Option<String>, children: Vec<String>, earlier: Option<Earlier>,
        action: Option<String>
    }
    Earlier { count: u64, digest: Digest }
    ChildRecord { parent: Option<String> }
    Observation { observed: Observed<Evidence>, observed_child: Option<ChildRecord> }

    reply::Accepted { remaining_usd: Option<Balance> [2] }
    reply::Started { task: TaskId, run: u64, context: Context, source: Source, intent: Intent }
    reply::Delegated { task: TaskId, run: u64, severed: Vec<TaskId>, context: Context, source: Source, intent: Intent }
    reply::Completed { delivered: bool, severed: Vec<TaskId> }
    reply::Resumed { run: u64, severed: Vec<TaskId> [2] }
    reply::Severed { severed: Vec<TaskId> }
    reply::Cancelled { cancelled: Vec<TaskId>, background: Vec<TaskId> [2] }
    reply::Prepared { task: TaskId, context: Context, source: Source, intent: Intent, severs: Vec<TaskId> [2] }
    reply::Reconciled { verdict: Option<Verdict>, state: HandoffState, severed: Vec<TaskId> [2] }
    reply::Applied { applied: bool }
    reply::Imported { change: ImportChange }
    reply::Sent { n: u64 }
    reply::Erased { erased: Vec<TaskId> }
    reply::Trimmed { tasks: u64 }
    reply::Claimed { tasks: Vec<reply::ClaimedTask> }
    reply::ClaimedTask { task: TaskId, run: u64, handoff: Option<TaskId> }
    reply::Charged { remaining_usd: Option<Balance>, over_budget: Option<TaskId> }
    reply::Asked {} + { answer }
    reply::Stepped { applied: bool, state: StepState, over_budget: Option<TaskId> } + { value, erased }
}

stored_enums! {
    Event {
        0 HostJoined { name: Name, pid: u32, machine: Option<Name> [2] },
        1 HostLeft { name: Name },
        2 HostDied { name: Name },
        3 Started {
            task: TaskId, title: Option<Text>, data: Option<Data>, choice: Choice,
            labels: LabelChanges [2], limits: Limits [2], queued: bool [3]
        },
        4 Delegated {
            task: TaskId, parent: TaskId, link: Link, owned: bool, title: Option<Text>, data: Option<Data>,
            choice: Choice, labels: LabelChanges [2], limits: Limits [2]
        },
        5 Kept {
            task: TaskId, parent: TaskId, title: Option<Text>, data: Option<Data>, choice: Choice,
            labels: LabelChanges [2], limits: Limits [2]
        },
        6 Imported {
            task: TaskId, parent: Option<TaskId>, link: Option<Link>, title: Option<Text>, context: Context,
            completed: bool, result: Option<Text>, spent: Spent, created: Option<Time>, changed: Option<Time>,
            data: Option<Data> [2], tokens_cached: u64 [3]
        },
        7 Resumed { task: TaskId, run: u64, reopened: bool, awaited: bool [2], by: TakenBy [3] },
        8 Completed { task: TaskId, outcome: Outcome, result: Option<Text>, reason: Option<Text> [3] },
        9 Severed { task: TaskId, cause: Option<Cause> },
        10 Interrupted { task: TaskId, cause: Cause },
        11 Killed { task: TaskId, cause: Cause },
        12 Delivered { task: TaskId, delivery: Delivery },
        13 Acknowledged { task: TaskId, through: u64, messages: Option<u64> [2] },
        14 Annotated { task: TaskId, title: Option<Text>, data: Option<Data>, labels: LabelChanges [2] },
        15 Charged { task: TaskId, spent: Spent, tokens_cached: u64 [2], model: Option<Name> [2] },
        16 Switched { task: TaskId, choice: Choice },
        17 Mapped { mode: Name, profile: Name },
        18 Mirrored { task: TaskId, state: MirrorReport, intent: Intent },
        19 Configured {
            current: Option<Intent>, locked: Option<bool>, modes: BTreeMap<Name, Option<Name>>,
            max_depth: Option<u64>, max_tree: Option<u64>, max_children: Option<u64> [2]
        },
        20 Prepared {
            task: TaskId, parent: TaskId, title: Option<Text>, data: Option<Data>, before: Box<Evidence>,
            choice: Choice, labels: LabelChanges [2], limits: Limits [2]
        },
        21 Committed { task: TaskId },
        22 CommitFailed { task: TaskId, error: Text },
        23 Doubted { task: TaskId },
        24 Aborted { task: TaskId },
        25 Reconciled { task: TaskId, verdict: Verdict, state: HandoffState, observation: Box<Observation> },
        26 Discarded { task: TaskId },
        27 Refused { task: Option<TaskId>, op: Name, code: Code, content: Digest },
        28 AppendFailed { request: u64, error: Text },
        29 AppendClassified { request: u64, verdict: Verdict, seen: u64, found: Option<u64> },
        30 [2] Released { task: TaskId },
        31 [2] Suspended { task: TaskId, reason: Option<Text>, questions: Vec<Name> [3] },
        32 [2] Stopped { task: TaskId },
        33 [2] Sent { task: TaskId, message: Message },
        34 [2] Limited { task: TaskId, limits: Limits, lift: Vec<LimitName> },
        35 [2] Progressed { task: TaskId, note: Option<Text> },
        36 [2] Erased { task: TaskId },
        37 [2] Purged { through: u64 },
        38 [2] Trimmed { before: u64, tasks: u64, base: Digest },
        39 [2] Remnant { made: u64, base: u64, planned: u64 },
        40 [3] Asked { task: TaskId, question: Name, text: Option<Text>, data: Option<Data>, local: bool },
        41 [3] Answered { task: TaskId, question: Name, value: Option<Data>, by: Option<Name> },
        42 [3] StepBegun { task: TaskId, name: Name },
        43 [3] StepDone { task: TaskId, name: Name, value: Option<Data> },
        44 [3] Retried { task: TaskId, limits: Limits },
    }
    Reply {
        0 Accepted(reply: reply::Accepted), 1 Started(reply: reply::Started),
        2 Delegated(reply: reply::Delegated), 3 Completed(reply: reply::Completed), 4 Choice(reply: Choice),
        5 Resumed(reply: reply::Resumed), 6 Severed(reply: reply::Severed), 7 Cancelled(reply: reply::Cancelled),
        8 Prepared(reply: reply::Prepared), 9 Reconciled(reply: reply::Reconciled),
        10 Applied(reply: reply::Applied), 11 Imported(reply: reply::Imported), 12 [2] Sent(reply: reply::Sent),
        13 [2] Claimed(reply: reply::Claimed), 14 [2] Erased(reply: reply::Erased), 15 [2] Trimmed(reply: reply::Trimmed),
        16 [3] Charged(reply: reply::Charged), 17 [3] Asked(reply: reply::Asked), 18 [3] Stepped(reply: reply::Stepped),
    }
    Intent { 0 Preserve, 1 Clear, 2 Set(profile: Name) }
    Observed<Evidence> { 0 Record(record: Evidence), 1 Missing, 2 Unreadable }
    Source { 0 Requested, 1 Locked, 2 Inherited, 3 Saved, 4 Missing, 5 Unsaved }
    MirrorReport { 0 Synchronized, 1 Stale }
    Link { 0 Awaited, 1 Background, 2 Detached }
    Outcome { 0 Success, 1 Failure, 2 Cancelled, 3 Unknown, 4 Abandoned, 5 [2] TimedOut }
    Cause {
        0 Interrupted, 1 Killed, 2 HostDied, 3 HostLeft, 4 ChainDead, 5 NotStarted, 6 Degraded, 7 Imported,
        8 [2] Released, 9 [2] Suspended, 10 [2] Stalled,
    }
    LimitName { 0 TimeoutMs, 1 IdleMs, 2 MaxUsd, 3 [3] MaxTokens }
    TakenBy { 0 Resume, 1 Claim, 2 RootClaim }
    StepState { 0 New, 1 Begun, 2 InDoubt, 3 Done }
    HandoffState { 0 Prepared, 1 InDoubt, 2 Committed, 3 Aborted, 4 RolledBack, 5 Degraded }
    Verdict { 0 Exact, 1 Unchanged, 2 Drifted, 3 Missing, 4 Unreadable, 5 OtherChild, 6 ContradictoryChild }
    ImportChange { 0 Created, 1 Updated, 2 Unchanged, 3 LeftAlone }
    Code {
        0 UnknownTask, 1 UnknownHandoff, 2 TaskExists, 3 Completed, 4 NotOwner, 5 StaleRun, 6 AlreadyOwned,
        7 ChildRunning, 8 NoParent, 9 TooDeep, 10 TooMany, 11 UnknownProfile, 12 HandoffOpen, 13 HandoffState,
        14 KeyReused, 15 BadRequest, 16 [2] ChildSuspended, 17 [2] Unread, 18 [2] OverBudget, 19 [2] Trimmed,
        20 [3] Answered, 21 [3] QuestionClosed, 22 [3] UnknownQuestion,
    }
}

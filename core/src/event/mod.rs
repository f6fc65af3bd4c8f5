//! Events: facts, which the fold applies and never questions.

// `define.rs` explains the table below.

#[macro_use]
mod define;
mod texts;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::texts::{HasNoText, TextSlot};
use crate::json::is_default;
use crate::{
    Cause, Choice, Code, Context, Data, Delivery, Digest, Evidence, HandoffState, Intent, LabelChanges,
    LimitName, Limits, Link, Message, MirrorReport, Name, Observation, Outcome, Position, Settings, Spent,
    TakenBy, TaskId, Text, TextField, Time, Verdict,
};

events! {
    /// The commit's host changed something for the first time.
    HostJoined "host-joined" { name: Name, pid: u32, machine: Option<Name>, }
    /// The commit's host closed the ledger.
    HostLeft "host-left" { name: Name, }
    /// The commit's host was found dead.
    HostDied "host-died" { name: Name, }

    /// A root was made. The commit's host owns it, unless it is `queued`.
    Started "started" about(task) {
        task: TaskId, title: Option<Text> [Title], data: Option<Data> [Data], #[serde(flatten)] choice: Choice,
        #[serde(default)] labels: LabelChanges, #[serde(flatten)] limits: Limits,
        #[serde(default, skip_serializing_if = "is_default")] queued: bool,
    }
    /// An attached child was made. If `owned`, the commit's host has it.
    Delegated "delegated" about(task) {
        task: TaskId, parent: TaskId, link: Link, owned: bool, title: Option<Text> [Title], data: Option<Data> [Data],
        #[serde(flatten)] choice: Choice, #[serde(default)] labels: LabelChanges, #[serde(flatten)] limits: Limits,
    }
    /// The child of a degraded handoff was made, detached.
    Kept "kept" about(task) {
        task: TaskId, parent: TaskId, title: Option<Text> [Title], data: Option<Data> [Data], #[serde(flatten)] choice: Choice,
        #[serde(default)] labels: LabelChanges, #[serde(flatten)] limits: Limits,
    }
    /// A task from another tool was made, or brought up to date.
    Imported "imported" about(task) {
        task: TaskId, parent: Option<TaskId>, link: Option<Link>, title: Option<Text> [Title], context: Context,
        completed: bool, result: Option<Text> [Result], spent: Spent, created: Option<Time>, changed: Option<Time>,
        data: Option<Data> [Data], #[serde(default, skip_serializing_if = "is_default")] tokens_cached: u64,
    }
    /// The commit's host took a task. If `awaited`, it was reopened and its parent waits for it again.
    Resumed "resumed" about(task) {
        task: TaskId, run: u64, reopened: bool, #[serde(default)] awaited: bool,
        #[serde(default, skip_serializing_if = "is_default")] by: TakenBy,
    }
    /// A task ended, was cancelled or timed out.
    Completed "completed" about(task) {
        task: TaskId, outcome: Outcome, result: Option<Text> [Result],
        #[serde(default, skip_serializing_if = "is_default")] reason: Option<Text> [Reason],
    }
    /// A task was detached. With a `cause`, it also lost any owner.
    Severed "severed" about(task) { task: TaskId, cause: Option<Cause>, }
    /// A task lost its owner to `interrupt` or `decline`, or to a host that left.
    Interrupted "interrupted" about(task) { task: TaskId, cause: Cause, }
    /// A task lost its owner to `kill` or to a host that died, or it stalled.
    Killed "killed" about(task) { task: TaskId, cause: Cause, }
    /// A task's owner let go of it.
    Released "released" about(task) { task: TaskId, }
    /// A task's owner let go of it, to wait for something outside.
    Suspended "suspended" about(task) {
        task: TaskId, reason: Option<Text> [Reason],
        #[serde(default, skip_serializing_if = "is_default")] questions: Vec<Name>,
    }
    /// A task that was left is not to restart unasked.
    Stopped "stopped" about(task) { task: TaskId, }
    /// A task got a message.
    Sent "sent" about(task) { task: TaskId, #[serde(flatten)] message: Message [Text in text], }
    /// A parent's inbox got an entry.
    Delivered "delivered" about(task) { task: TaskId, #[serde(flatten)] delivery: Delivery [Result in result], }
    /// A task dropped inbox entries or messages.
    Acknowledged "acknowledged" about(task) { task: TaskId, through: u64, messages: Option<u64>, }
    /// A task's title, data or labels changed.
    Annotated "annotated" about(task) {
        task: TaskId, title: Option<Text> [Title], data: Option<Data> [Data], #[serde(default)] labels: LabelChanges,
    }
    /// A task spent something.
    Charged "charged" about(task) {
        task: TaskId, #[serde(flatten)] spent: Spent, #[serde(default)] tokens_cached: u64, model: Option<Name>,
    }
    /// A task's limits changed.
    Limited "limited" about(task) { task: TaskId, #[serde(flatten)] limits: Limits, lift: Vec<LimitName>, }
    /// A task showed life.
    Progressed "progressed" about(task) { task: TaskId, note: Option<Text> [Note], }
    /// An ownerless root was queued again, with these limits.
    Retried "retried" about(task) { task: TaskId, #[serde(flatten)] limits: Limits, }

    /// A task opened a question.
    Asked "asked" about(task) {
        task: TaskId, question: Name, text: Option<Text> [Text], data: Option<Data> [Data], local: bool,
    }
    /// A task's question got its answer.
    Answered "answered" about(task) { task: TaskId, question: Name, value: Option<Data> [Value], by: Option<Name>, }
    /// A task began a step that must not happen twice.
    StepBegun "step-begun" about(task) { task: TaskId, name: Name, }
    /// A task finished a step. The step's charges follow in the same commit.
    StepDone "step-done" about(task) { task: TaskId, name: Name, value: Option<Data> [Value], }

    /// A task's context was replaced.
    Switched "switched" about(task) { task: TaskId, #[serde(flatten)] choice: Choice, }
    /// A mode that had no profile got one.
    Mapped "mapped" { mode: Name, profile: Name, }
    /// A task's owner reported on its mirror.
    Mirrored "mirrored" about(task) { task: TaskId, state: MirrorReport, intent: Intent, }
    /// The shared settings changed.
    Configured "configured" {
        current: Option<Intent>, locked: Option<bool>, modes: BTreeMap<Name, Option<Name>>,
        max_depth: Option<u64>, max_tree: Option<u64>, max_children: Option<u64>,
    }

    /// A handoff began.
    Prepared "prepared" about(task) {
        task: TaskId, parent: TaskId, title: Option<Text> [Title], data: Option<Data> [Data], before: Box<Evidence>,
        #[serde(flatten)] choice: Choice, #[serde(default)] labels: LabelChanges, #[serde(flatten)] limits: Limits,
    }
    /// The host's write landed.
    Committed "committed" about(task) { task: TaskId, }
    /// The host's write reported failure.
    CommitFailed "commit-failed" about(task) { task: TaskId, error: Text [Error], }
    /// A handoff fell in doubt, because its parent lost or changed its owner.
    Doubted "doubted" about(task) { task: TaskId, }
    /// A handoff was given up.
    Aborted "aborted" about(task) { task: TaskId, }
    /// A handoff in doubt was classified and settled.
    Reconciled "reconciled" about(task) {
        task: TaskId, verdict: Verdict, state: HandoffState, #[serde(flatten)] observation: Box<Observation>,
    }
    /// The host removed a rolled-back child from its store.
    Discarded "discarded" about(task) { task: TaskId, }

    /// The texts that a task or a handoff had had so far were erased.
    Erased "erased" about(task) { task: TaskId, }
    /// The texts of every erasure up to this position are gone from the ledger's files or rows.
    Purged "purged" { through: Position, }
    /// The commits before a position were dropped, with that many `tasks`. `base` is the digest of what was left.
    Trimmed "trimmed" { before: Position, tasks: u64, base: Digest, }
    /// Ends what a trim left of the commit that was `made` at that position. Only an export shows it.
    Remnant "remnant" { made: Position, base: Position, planned: Position, }

    /// A command was refused. `content` is the digest of the request, from format 3 on without its texts.
    Refused "refused" about(task) { task: Option<TaskId>, op: Name, code: Code, content: Digest, }
    /// The ledger could not tell whether the host's `request` had been committed.
    AppendFailed "append-failed" { request: u64, error: Text [Error], }
    /// The log was searched for that request, after the position `seen`. If it was there, `found` says where.
    AppendClassified "append-classified" { request: u64, verdict: Verdict, seen: Position, found: Option<Position>, }
}

impl Event {
    /// The event that sets every shared setting to these values.
    #[doc(hidden)]
    pub fn restating(settings: &Settings) -> Self {
        let Settings { current, cleared, locked, modes, max_depth, max_tree, max_children } =
            settings.clone();
        Self::Configured {
            current: current.map(Intent::Set).or(cleared.then_some(Intent::Clear)),
            locked: Some(locked),
            modes: modes.into_iter().map(|(mode, profile)| (mode, Some(profile))).collect(),
            max_depth: Some(max_depth),
            max_tree: Some(max_tree),
            max_children,
        }
    }

    #[doc(hidden)]
    pub fn remnant(made: Position, base: Position, planned: Position) -> Self {
        Self::Remnant { made, base, planned }
    }

    #[doc(hidden)]
    pub fn purged(through: Position) -> Self {
        Self::Purged { through }
    }
}

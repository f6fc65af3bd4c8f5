//! Events: facts, which the fold applies and never questions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Cause, Choice, Code, Context, Data, Delivery, Digest, Evidence, HandoffState, Intent, LabelChanges,
    LimitName, Limits, Link, Message, MirrorReport, Name, Observation, Outcome, Position, Settings, Spent,
    TaskId, Text, Time, Verdict,
};

macro_rules! events {
    ($($(#[$doc:meta])* $name:ident $kind:literal { $($(#[$meta:meta])* $field:ident: $type:ty,)* })*) => {
        /// Something that happened. `task` is the one affected, and `docs/events.md` describes each field.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(tag = "kind")]
        #[non_exhaustive]
        #[expect(missing_docs, reason = "fields are named as in the commands that cause them")]
        pub enum Event {
            $($(#[$doc])* #[serde(rename = $kind)] #[non_exhaustive] $name { $($(#[$meta])* $field: $type,)* },)*
        }

        impl Event {
            /// Every kind that this version writes.
            pub const KINDS: &[&str] = &[$($kind),*];

            /// Its `kind` in JSON.
            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => $kind,)*
                }
            }
        }
    };
}

events! {
    /// The commit's host changed something for the first time.
    HostJoined "host-joined" { name: Name, pid: u32, machine: Option<Name>, }
    /// The commit's host closed the ledger.
    HostLeft "host-left" { name: Name, }
    /// The commit's host was found dead.
    HostDied "host-died" { name: Name, }

    /// A root was made, owned by the commit's host.
    Started "started" {
        task: TaskId, title: Option<Text>, data: Option<Data>, #[serde(flatten)] choice: Choice,
        #[serde(default)] labels: LabelChanges, #[serde(flatten)] limits: Limits,
    }
    /// An attached child was made. If `owned`, the commit's host has it.
    Delegated "delegated" {
        task: TaskId, parent: TaskId, link: Link, owned: bool, title: Option<Text>, data: Option<Data>,
        #[serde(flatten)] choice: Choice, #[serde(default)] labels: LabelChanges, #[serde(flatten)] limits: Limits,
    }
    /// The child of a degraded handoff was made, detached.
    Kept "kept" {
        task: TaskId, parent: TaskId, title: Option<Text>, data: Option<Data>, #[serde(flatten)] choice: Choice,
        #[serde(default)] labels: LabelChanges, #[serde(flatten)] limits: Limits,
    }
    /// A task from another tool was made, or brought up to date.
    Imported "imported" {
        task: TaskId, parent: Option<TaskId>, link: Option<Link>, title: Option<Text>, context: Context,
        completed: bool, result: Option<Text>, spent: Spent, created: Option<Time>, changed: Option<Time>,
        data: Option<Data>,
    }
    /// The commit's host took a task. If `awaited`, it was reopened and its parent waits for it again.
    Resumed "resumed" { task: TaskId, run: u64, reopened: bool, #[serde(default)] awaited: bool, }
    /// A task ended, was cancelled or timed out.
    Completed "completed" { task: TaskId, outcome: Outcome, result: Option<Text>, }
    /// A task was detached. With a `cause`, it also lost any owner.
    Severed "severed" { task: TaskId, cause: Option<Cause>, }
    /// A task lost its owner to `interrupt` or `decline`, or to a host that left.
    Interrupted "interrupted" { task: TaskId, cause: Cause, }
    /// A task lost its owner to `kill` or to a host that died, or it stalled.
    Killed "killed" { task: TaskId, cause: Cause, }
    /// A task's owner let go of it.
    Released "released" { task: TaskId, }
    /// A task's owner let go of it, to wait for something outside.
    Suspended "suspended" { task: TaskId, reason: Option<Text>, }
    /// A task that was left is not to restart unasked.
    Stopped "stopped" { task: TaskId, }
    /// A task got a message.
    Sent "sent" { task: TaskId, #[serde(flatten)] message: Message, }
    /// A parent's inbox got an entry.
    Delivered "delivered" { task: TaskId, #[serde(flatten)] delivery: Delivery, }
    /// A task dropped inbox entries or messages.
    Acknowledged "acknowledged" { task: TaskId, through: u64, messages: Option<u64>, }
    /// A task's title, data or labels changed.
    Annotated "annotated" { task: TaskId, title: Option<Text>, data: Option<Data>, #[serde(default)] labels: LabelChanges, }
    /// A task spent something.
    Charged "charged" {
        task: TaskId, #[serde(flatten)] spent: Spent, #[serde(default)] tokens_cached: u64, model: Option<Name>,
    }
    /// A task's limits changed.
    Limited "limited" { task: TaskId, #[serde(flatten)] limits: Limits, lift: Vec<LimitName>, }
    /// A task showed life.
    Progressed "progressed" { task: TaskId, note: Option<Text>, }

    /// A task's context was replaced.
    Switched "switched" { task: TaskId, #[serde(flatten)] choice: Choice, }
    /// A mode that had no profile got one.
    Mapped "mapped" { mode: Name, profile: Name, }
    /// A task's owner reported on its mirror.
    Mirrored "mirrored" { task: TaskId, state: MirrorReport, intent: Intent, }
    /// The shared settings changed.
    Configured "configured" {
        current: Option<Intent>, locked: Option<bool>, modes: BTreeMap<Name, Option<Name>>,
        max_depth: Option<u64>, max_tree: Option<u64>, max_children: Option<u64>,
    }

    /// A handoff began.
    Prepared "prepared" {
        task: TaskId, parent: TaskId, title: Option<Text>, data: Option<Data>, before: Box<Evidence>,
        #[serde(flatten)] choice: Choice, #[serde(default)] labels: LabelChanges, #[serde(flatten)] limits: Limits,
    }
    /// The host's write landed.
    Committed "committed" { task: TaskId, }
    /// The host's write reported failure.
    CommitFailed "commit-failed" { task: TaskId, error: Text, }
    /// A handoff fell in doubt, because its parent lost or changed its owner.
    Doubted "doubted" { task: TaskId, }
    /// A handoff was given up.
    Aborted "aborted" { task: TaskId, }
    /// A handoff in doubt was classified and settled.
    Reconciled "reconciled" {
        task: TaskId, verdict: Verdict, state: HandoffState, #[serde(flatten)] observation: Box<Observation>,
    }
    /// The host removed a rolled-back child from its store.
    Discarded "discarded" { task: TaskId, }

    /// The texts that a task or a handoff had had so far were erased.
    Erased "erased" { task: TaskId, }
    /// The texts of every erasure up to this position are gone from the ledger's files or rows.
    Purged "purged" { through: Position, }
    /// The commits before a position were dropped, with that many `tasks`. `base` is the digest of what was left.
    Trimmed "trimmed" { before: Position, tasks: u64, base: Digest, }
    /// Ends what a trim left of the commit that was `made` at that position. Only an export shows it.
    Remnant "remnant" { made: Position, base: Position, planned: Position, }

    /// A command was refused. `content` is the digest of the request.
    Refused "refused" { task: Option<TaskId>, op: Name, code: Code, content: Digest, }
    /// The ledger could not tell whether the host's `request` had been committed.
    AppendFailed "append-failed" { request: u64, error: Text, }
    /// The log was searched for that request, after the position `seen`. If it was there, `found` says where.
    AppendClassified "append-classified" { request: u64, verdict: Verdict, seen: Position, found: Option<Position>, }
}

impl Event {
    /// Sets every shared setting.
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

    /// The task affected: for a delegation or a handoff the child, and for a delivery the parent.
    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Started { task, .. }
            | Self::Delegated { task, .. }
            | Self::Kept { task, .. }
            | Self::Imported { task, .. }
            | Self::Resumed { task, .. }
            | Self::Completed { task, .. }
            | Self::Severed { task, .. }
            | Self::Interrupted { task, .. }
            | Self::Killed { task, .. }
            | Self::Delivered { task, .. }
            | Self::Acknowledged { task, .. }
            | Self::Annotated { task, .. }
            | Self::Charged { task, .. }
            | Self::Released { task }
            | Self::Suspended { task, .. }
            | Self::Stopped { task }
            | Self::Sent { task, .. }
            | Self::Limited { task, .. }
            | Self::Progressed { task, .. }
            | Self::Switched { task, .. }
            | Self::Mirrored { task, .. }
            | Self::Prepared { task, .. }
            | Self::Committed { task }
            | Self::CommitFailed { task, .. }
            | Self::Doubted { task }
            | Self::Aborted { task }
            | Self::Reconciled { task, .. }
            | Self::Erased { task }
            | Self::Discarded { task } => Some(task),
            Self::Refused { task, .. } => task.as_ref(),
            Self::HostJoined { .. }
            | Self::HostLeft { .. }
            | Self::HostDied { .. }
            | Self::Mapped { .. }
            | Self::Configured { .. }
            | Self::Purged { .. }
            | Self::Trimmed { .. }
            | Self::Remnant { .. }
            | Self::AppendFailed { .. }
            | Self::AppendClassified { .. } => None,
        }
    }
}

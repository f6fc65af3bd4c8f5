//! Format 1. The order of everything here is the stored format: add at the end of an enum, change nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Malformed, Stored};
use crate::reply::{self, ImportChange};
use crate::*;

stored_as_is!(bool, u32, u64, u128, String, TaskId, Name, HostId, Digest, Time, BTreeMap<Name, Option<Name>>);

stored_structs! {
    Data { 0 as json: Text }
    Usd { 0 as picodollars: u128 }
}

stored_structs! {
    Commit {
        position: u64, time: Time, host: HostId, request: u64, events: Vec<Event>, keyed: Option<Keyed>,
        reply: Option<Reply>
    }
    Keyed { key: Name, content: Digest }
    Context { mode: Option<Name>, profile: Option<Name>, config: Option<Digest> }
    Choice { context: Context, source: Source, intent: Intent }
    Spent { usd: Usd, tokens_in: u64, tokens_out: u64 }
    Delivery { n: u64, child: TaskId, outcome: Outcome, result: Option<Text> }
    Evidence {
        status: Option<String>, awaiting: Option<String>, children: Vec<String>, earlier: Option<Earlier>,
        action: Option<String>
    }
    Earlier { count: u64, digest: Digest }
    ChildRecord { parent: Option<String> }
    Observation { observed: Observed<Evidence>, observed_child: Option<ChildRecord> }

    reply::Accepted {}
    reply::Started { task: TaskId, run: u64, context: Context, source: Source, intent: Intent }
    reply::Delegated { task: TaskId, run: u64, severed: Vec<TaskId>, context: Context, source: Source, intent: Intent }
    reply::Completed { delivered: bool, severed: Vec<TaskId> }
    reply::Resumed { run: u64 }
    reply::Severed { severed: Vec<TaskId> }
    reply::Cancelled { cancelled: Vec<TaskId> }
    reply::Prepared { task: TaskId, context: Context, source: Source, intent: Intent }
    reply::Reconciled { verdict: Option<Verdict>, state: HandoffState }
    reply::Applied { applied: bool }
    reply::Imported { change: ImportChange }
}

stored_enums! {
    Event as StoredEvent {
        HostJoined { name: Name, pid: u32 },
        HostLeft { name: Name },
        HostDied { name: Name },
        Started { task: TaskId, title: Option<Text>, data: Option<Data>, choice: Choice },
        Delegated {
            task: TaskId, parent: TaskId, link: Link, owned: bool, title: Option<Text>, data: Option<Data>,
            choice: Choice
        },
        Kept { task: TaskId, parent: TaskId, title: Option<Text>, data: Option<Data>, choice: Choice },
        Imported {
            task: TaskId, parent: Option<TaskId>, link: Option<Link>, title: Option<Text>, context: Context,
            completed: bool, result: Option<Text>, spent: Spent, created: Option<Time>, changed: Option<Time>
        },
        Resumed { task: TaskId, run: u64, reopened: bool },
        Completed { task: TaskId, outcome: Outcome, result: Option<Text> },
        Severed { task: TaskId, cause: Option<Cause> },
        Interrupted { task: TaskId, cause: Cause },
        Killed { task: TaskId, cause: Cause },
        Delivered { task: TaskId, delivery: Delivery },
        Acknowledged { task: TaskId, through: u64 },
        Annotated { task: TaskId, title: Option<Text>, data: Option<Data> },
        Charged { task: TaskId, spent: Spent },
        Switched { task: TaskId, choice: Choice },
        Mapped { mode: Name, profile: Name },
        Mirrored { task: TaskId, state: MirrorReport, intent: Intent },
        Configured {
            current: Option<Intent>, locked: Option<bool>, modes: BTreeMap<Name, Option<Name>>,
            max_depth: Option<u64>, max_tree: Option<u64>
        },
        Prepared {
            task: TaskId, parent: TaskId, title: Option<Text>, data: Option<Data>, before: Box<Evidence>,
            choice: Choice
        },
        Committed { task: TaskId },
        CommitFailed { task: TaskId, error: Text },
        Doubted { task: TaskId },
        Aborted { task: TaskId },
        Reconciled { task: TaskId, verdict: Verdict, state: HandoffState, observation: Box<Observation> },
        Discarded { task: TaskId },
        Refused { task: Option<TaskId>, op: Name, code: Code, content: Digest },
        AppendFailed { request: u64, error: Text },
        AppendClassified { request: u64, verdict: Verdict, seen: u64, found: Option<u64> },
    }
    Reply as StoredReply {
        Accepted(reply: reply::Accepted), Started(reply: reply::Started), Delegated(reply: reply::Delegated),
        Completed(reply: reply::Completed), Choice(reply: Choice), Resumed(reply: reply::Resumed),
        Severed(reply: reply::Severed), Cancelled(reply: reply::Cancelled), Prepared(reply: reply::Prepared),
        Reconciled(reply: reply::Reconciled), Applied(reply: reply::Applied), Imported(reply: reply::Imported),
    }
    Intent as StoredIntent { Preserve, Clear, Set(profile: Name) }
    Observed<Evidence> as StoredObserved { Record(record: Evidence), Missing, Unreadable }
    Source as StoredSource { Requested, Locked, Inherited, Saved, Missing, Unsaved }
    MirrorReport as StoredMirrorReport { Synchronized, Stale }
    Link as StoredLink { Awaited, Background, Detached }
    Outcome as StoredOutcome { Success, Failure, Cancelled, Unknown, Abandoned }
    Cause as StoredCause { Interrupted, Killed, HostDied, HostLeft, ChainDead, NotStarted, Degraded, Imported }
    HandoffState as StoredHandoffState { Prepared, InDoubt, Committed, Aborted, RolledBack, Degraded }
    Verdict as StoredVerdict { Exact, Unchanged, Drifted, Missing, Unreadable, OtherChild, ContradictoryChild }
    ImportChange as StoredImportChange { Created, Updated, Unchanged, LeftAlone }
    Code as StoredCode {
        UnknownTask, UnknownHandoff, TaskExists, Completed, NotOwner, StaleRun, AlreadyOwned, ChildRunning,
        NoParent, TooDeep, TooMany, UnknownProfile, HandoffOpen, HandoffState, KeyReused, BadRequest,
    }
}

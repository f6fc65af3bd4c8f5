//! Everything that a host can ask the ledger to do. One command is one atomic commit.

#[macro_use]
mod define;
mod bounded;
mod builders;
mod content;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[doc(hidden)]
pub use self::bounded::Bounded;
use crate::reply::{
    Accepted, Applied, Cancelled, Claimed, Completed, Delegated, Erased, Imported, Prepared, Reconciled,
    Resumed, Sent, Severed, Started, Trimmed,
};
use crate::{
    Catalog, ChildRecord, Choice, Data, Ending, Intent, Join, LabelChanges, LimitName, MirrorReport, Name,
    Observed, ParentRecord, Refusal, Reply, TaskId, Text, Time, json,
};

/// Ties a command to the type of its reply.
pub trait Operation: Into<Command> {
    /// What the command answers when it is accepted.
    type Reply: TryFrom<Reply>;
}

impl Operation for Command {
    type Reply = Reply;
}

commands! {
    /// Makes a root task, owned by the caller.
    Start "start" -> Started {} + optional {
        /// Its id. Left out, it is a new UUIDv7.
        task: into TaskId,
        /// Its title.
        title: into Text,
        /// Any JSON that the host wants back.
        data: into Data,
        /// Its mode.
        mode: into Name,
        /// Its profile. Left out, the shared settings choose.
        profile: just Intent,
        /// The host's profiles.
        catalog: into Catalog,
        /// It times out this long after it is made.
        timeout_ms: just u64,
        /// It stalls once it has been active for this long with no sign of life.
        idle_ms: just u64,
        /// Nothing new starts at or beneath it once it and its descendants have spent this.
        max_usd: just f64,
        /// Its labels.
        labels: just LabelChanges,
    }

    /// Makes a child, owned by the caller, who must own the parent.
    Delegate "delegate" -> Delegated {
        /// The task that delegates.
        parent: into TaskId,
    } + optional {
        /// The child's id. Left out, it is a new UUIDv7.
        child: into TaskId,
        /// The child's title.
        title: into Text,
        /// Any JSON that the host wants back.
        data: into Data,
        /// How the child stands beside the others. The default is exclusive.
        join: just Join,
        /// The child's mode. The default is the parent's.
        mode: into Name,
        /// The child's profile. Left out, its mode and the shared settings choose.
        profile: just Intent,
        /// The host's profiles.
        catalog: into Catalog,
        /// It times out this long after it is made.
        timeout_ms: just u64,
        /// It stalls once it has been active for this long with no sign of life.
        idle_ms: just u64,
        /// Nothing new starts at or beneath it once it and its descendants have spent this.
        max_usd: just f64,
        /// Labels to merge into those that it inherits.
        labels: just LabelChanges,
        /// Refuses the command unless this is the parent's run.
        run: just u64,
    }

    /// Ends a task that the caller owns, and delivers its result unless it is detached.
    Complete "complete" -> Completed {
        /// The task.
        task: into TaskId,
    } + optional {
        /// How it ended. The default is success.
        outcome: just Ending,
        /// What it has to say.
        result: into Text,
        /// Refuses the command unless this is the task's run.
        run: just u64,
    }

    /// Drops inbox entries or messages. It is for the owner, or for any host once the task is completed.
    Ack "ack" -> Accepted {
        /// The task.
        task: into TaskId,
        /// The last `n` to drop from the inbox; 0 drops none.
        #[serde(default)]
        through: just u64,
    } + optional {
        /// The last `n` to drop from the messages.
        messages: just u64,
        /// Refuses the command unless this is the task's run.
        run: just u64,
    }

    /// Replaces the context of a task that the caller owns, and no other's.
    Switch "switch" -> Choice {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Its new mode.
        mode: into Name,
        /// Its new profile. Left out, its mode and the shared settings choose.
        profile: just Intent,
        /// The host's profiles.
        catalog: into Catalog,
        /// Refuses the command unless this is the task's run.
        run: just u64,
    }

    /// Takes a task and its chain from their owners. Their links stay.
    Interrupt "interrupt" -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Reaches every descendant, not only the chain.
        all: just bool,
        /// Refuses the command unless this is the task's run.
        run: just u64,
    }

    /// Records that one task died without a word.
    Kill "kill" -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Refuses the command unless this is the task's run.
        run: just u64,
    }

    /// Makes the caller the owner of a task.
    Resume "resume" -> Resumed {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Takes it even from another host.
        take: just bool,
        /// Takes it even if it is completed, clearing its outcome and result.
        reopen: just bool,
        /// How a reopened child stands beside the others. The default is background.
        join: just Join,
    }

    /// Gives up on a child that is not running: severs it and its chain.
    Abandon "abandon" -> Severed {
        /// The child.
        task: into TaskId,
    } + optional {
        /// Refuses the command unless this is the task's run.
        run: just u64,
    }

    /// Ends a task and its chain as cancelled, running or not.
    Cancel "cancel" -> Cancelled {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Reaches every unfinished descendant, not only the chain.
        all: just bool,
        /// Refuses the command unless this is the task's run.
        run: just u64,
    }

    /// Changes a task's title, data or labels, also after it ended.
    Annotate "annotate" -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Its new title.
        title: into Text,
        /// Its new data.
        data: into Data,
        /// Labels to merge in.
        labels: just LabelChanges,
    }

    /// Adds to what a task has spent, also after it ended.
    Charge "charge" -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Dollars.
        usd: just f64,
        /// Tokens sent to the model.
        tokens_in: just u64,
        /// Tokens that the model wrote.
        tokens_out: just u64,
        /// Tokens that were read from the provider's cache.
        tokens_cached: just u64,
        /// The model that was paid for.
        model: into Name,
    }

    /// Changes the shared settings.
    Configure "configure" -> Accepted {} + optional {
        /// The profile that a new root starts from.
        current: just Intent,
        /// Whether tasks keep their profile across modes.
        locked: just bool,
        /// Maps each mode to a profile, or to none to forget it.
        modes: just BTreeMap<Name, Option<Name>>,
        /// The greatest depth of a task.
        max_depth: just u64,
        /// The most tasks under one root.
        max_tree: just u64,
        /// The most unfinished attached children of one task.
        max_children: just u64,
    }

    /// Reports on copying a task's intent into the host's global settings.
    Mirrored "mirrored" -> Applied {
        /// The task.
        task: into TaskId,
        /// How the copy went.
        state: just MirrorReport,
    } + optional {
        /// The intent that was copied. The report does not count if the task now has another.
        intent: just Intent,
    }

    /// Begins a handoff: checks and resolves as [`Delegate`] does, and reserves the child's id.
    Prepare "prepare" -> Prepared {
        /// The task that delegates.
        parent: into TaskId,
        /// The parent's record in the host's store, read just now.
        before: just ParentRecord,
    } + optional {
        /// The child's id. Left out, it is a new UUIDv7.
        child: into TaskId,
        /// The child's title.
        title: into Text,
        /// Any JSON that the host wants back.
        data: into Data,
        /// The child's mode. The default is the parent's.
        mode: into Name,
        /// The child's profile. Left out, its mode and the shared settings choose.
        profile: just Intent,
        /// The host's profiles.
        catalog: into Catalog,
        /// It times out this long after it is made.
        timeout_ms: just u64,
        /// It stalls once it has been active for this long with no sign of life.
        idle_ms: just u64,
        /// Nothing new starts at or beneath it once it and its descendants have spent this.
        max_usd: just f64,
        /// Labels to merge into those that it inherits.
        labels: just LabelChanges,
        /// Refuses the command unless this is the parent's run.
        run: just u64,
    }

    /// Says that the write of a prepared handoff landed, and rolls it forward.
    CommitHandoff "commit" -> Severed {
        /// Names the handoff.
        child: into TaskId,
    }

    /// Says that the write of a handoff reported failure, and can no longer land.
    CommitFailed "commit_failed" -> Accepted {
        /// Names the handoff.
        child: into TaskId,
        /// What the write said.
        error: into Text,
    }

    /// Says that nothing was written for a prepared handoff.
    Abort "abort" -> Accepted {
        /// Names the handoff.
        child: into TaskId,
    }

    /// Classifies a handoff in doubt and settles it. On a settled one, only answers.
    Reconcile "reconcile" -> Reconciled {
        /// Names the handoff.
        child: into TaskId,
        /// The parent's record in the host's store, read just now.
        observed: into Observed,
    } + optional {
        /// The child's record, where it has one.
        observed_child: just ChildRecord,
        /// What the `handoff` query said of this before the store was read. False forbids a rollback.
        write_ended: just bool,
        /// False leaves a committed child `not-started`, even if the caller owns the parent.
        own: just bool,
        /// Turns a rollback into `degraded` if the store now holds its write.
        amend: just bool,
    }

    /// Says that the child of a rolled-back handoff is gone from the host's store.
    Discarded "discarded" -> Accepted {
        /// Names the handoff.
        child: into TaskId,
    }

    /// Makes an ownerless task from another tool's record, or updates one that no host has changed since.
    Import "import" -> Imported {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Its parent, which must exist. The first import fixes it.
        parent: into TaskId,
        /// Whether that parent is delegated to it.
        awaited: just bool,
        /// Its title.
        title: into Text,
        /// Its mode.
        mode: into Name,
        /// The name of its profile.
        profile: into Name,
        /// Whether it has ended.
        completed: just bool,
        /// What it said, if it has ended.
        result: into Text,
        /// All the dollars that it has spent.
        usd: just f64,
        /// All the tokens that it has sent.
        tokens_in: just u64,
        /// All the tokens that it has received.
        tokens_out: just u64,
        /// When the other tool made it.
        created: into Time,
        /// When the other tool last changed it.
        changed: into Time,
        /// Anything else that the other tool keeps of it.
        data: into Data,
        /// Overrides what a host has changed, if the task has no owner.
        newer: just bool,
    }

    /// Gives up a task that the caller owns and has not started, which leaves it `not-started`.
    Decline "decline" -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Refuses the command unless this is the task's run.
        run: just u64,
    }

    /// Lets go of one task that the caller owns, in good order, so that any host may claim it.
    Release "release" -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Refuses the command unless this is the task's run.
        run: just u64,
    }

    /// Lets go of a task that waits for something outside, such as an approval. Nothing severs it in passing.
    Suspend "suspend" -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// What it waits for.
        reason: into Text,
        /// Refuses the command unless this is the task's run.
        run: just u64,
    }

    /// Gives an unfinished task a message, which it must acknowledge before it can succeed.
    SendMessage "send" -> Sent {
        /// The task.
        task: into TaskId,
        /// What to tell it.
        text: into Text,
    } + optional {
        /// Who says so.
        from: into Name,
    }

    /// Changes the limits of an unfinished task.
    Limit "limit" -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// It times out this long after this command.
        timeout_ms: just u64,
        /// It stalls once it has been active for this long with no sign of life.
        idle_ms: just u64,
        /// Nothing new starts at or beneath it once it and its descendants have spent this.
        max_usd: just f64,
        /// The limits to remove.
        lift: into Vec<LimitName>,
    }

    /// Shows that a task that the caller owns is alive.
    Progress "progress" -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// What it is doing.
        note: into Text,
        /// Refuses the command unless this is the task's run.
        run: just u64,
    }

    /// Takes over the tree that has had a ready task for longest.
    Claim "claim" -> Claimed {} + optional {
        /// Sees only tasks that have all of these.
        labels: just BTreeMap<Name, Name>,
    }

    /// Removes the texts that a task has had so far, from every answer and from the ledger's files or rows.
    Erase "erase" -> Erased {
        /// The task, or a handoff that made none.
        task: into TaskId,
    } + optional {
        /// Reaches every descendant, and every handoff beneath.
        all: just bool,
    }

    /// Drops old commits, and the trees that have been finished and unchanged since.
    Trim "trim" -> Trimmed {
        /// The first position to keep.
        before: just u64,
    }
}

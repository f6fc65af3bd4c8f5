//! Everything that a host can ask the ledger to do. One command is one atomic commit.

// `define.rs` explains the table below.

#[macro_use]
mod define;
mod bounded;
mod builders;
mod cost;
mod digest;
mod field;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[doc(hidden)]
pub use self::bounded::Bounded;
pub use self::cost::Cost;
use self::field::Field;
use crate::limits::{
    CHARGES_MAX, DURATION_MS_MAX, MODES_MAX, QUESTIONS_MAX, RESULT_BYTES_MAX, VALUE_BYTES_MAX,
};
use crate::reply::{
    Accepted, Applied, Asked, Cancelled, Charged, Claimed, Completed, Delegated, Erased, Imported, Prepared,
    Reconciled, Resumed, Sent, Severed, Started, Stepped, Trimmed,
};
use crate::{
    Catalog, ChildRecord, Choice, Data, Ending, Fields, Intent, Join, LabelChanges, LimitName, MirrorReport,
    Name, Observed, ParentRecord, Refusal, Reply, TaskId, Text, Time,
};

/// Ties a command to the type of its reply.
pub trait Operation: Into<Command> {
    /// What the command answers when it is accepted.
    type Reply: TryFrom<Reply>;
}

impl Operation for Command {
    type Reply = Reply;
}

/// The mark of a command whose `key` has no effect.
const IGNORES_KEY: bool = true;

/// Looks at the fields of a command, one by one.
trait FieldVisitor {
    fn visit(&mut self, field: Field, value: &(impl Bounded + Serialize)) -> Result<(), Refusal>;
}

impl Command {
    /// How long the command may wait for other commits. Only a `claim` can.
    #[doc(hidden)]
    pub fn max_wait(&self) -> Duration {
        let Self::Claim(claim) = self else { return Duration::ZERO };
        Duration::from_millis(claim.wait_ms.unwrap_or(0))
    }

    /// Refuses a command with a field that is past its limit.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), Refusal> {
        struct LimitCheck;
        impl FieldVisitor for LimitCheck {
            fn visit(&mut self, field: Field, value: &(impl Bounded + Serialize)) -> Result<(), Refusal> {
                value.check_field(field)
            }
        }
        self.visit_fields(&mut LimitCheck)
    }
}

/// Refuses an `ack` that names nothing to drop. In Rust its `through` cannot be left out.
fn require_one_of(op: &str, fields: &Fields<'_>) -> Result<(), Refusal> {
    if op == "ack" && !fields.has("through") && !fields.has("messages") {
        let message = "`ack`: missing field `through` or `messages`";
        return Err(Refusal::bad_request(message, "Give the last `n` to drop."));
    }
    Ok(())
}

commands! {
    /// Makes a root task, which the caller owns unless it is queued.
    Start start about(task) -> Started {} + optional {
        /// The task's id. Left out, it is a new UUIDv7.
        task: into TaskId,
        /// The task's title.
        title: into Text,
        /// Any JSON that the host wants back.
        data: into Data,
        /// The task's mode.
        mode: into Name,
        /// The task's profile. Left out, the shared settings choose.
        profile: just Intent,
        /// The host's profiles.
        catalog: into Catalog [may_differ_on_retry()],
        /// The new task times out this long after it is made.
        timeout_ms: just u64 [max(DURATION_MS_MAX)],
        /// The task stalls once it has been active for this long with no sign of life.
        idle_ms: just u64 [max(DURATION_MS_MAX)],
        /// Nothing new starts at or beneath the task once it and its descendants have spent this.
        max_usd: just f64,
        /// Nothing new starts at or beneath the task once it and its descendants have used this many tokens.
        max_tokens: just u64,
        /// The task's labels.
        labels: just LabelChanges,
        /// False queues the task for a worker: it has no owner, and the cause `not-started`.
        own: just bool [default("true")],
    }

    /// Makes a child, owned by the caller, who must own the parent.
    Delegate delegate about(parent) -> Delegated {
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
        join: just Join [default(r#""exclusive""#)],
        /// The child's mode. The default is the parent's.
        mode: into Name,
        /// The child's profile. Left out, its mode and the shared settings choose.
        profile: just Intent,
        /// The host's profiles.
        catalog: into Catalog [may_differ_on_retry()],
        /// The new task times out this long after it is made.
        timeout_ms: just u64 [max(DURATION_MS_MAX)],
        /// The task stalls once it has been active for this long with no sign of life.
        idle_ms: just u64 [max(DURATION_MS_MAX)],
        /// Nothing new starts at or beneath the task once it and its descendants have spent this.
        max_usd: just f64,
        /// Nothing new starts at or beneath the task once it and its descendants have used this many tokens.
        max_tokens: just u64,
        /// Labels to merge into those that the child inherits.
        labels: just LabelChanges,
        /// Refuses the command unless this is the parent's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Ends a task that the caller owns, and delivers its result unless it is detached.
    Complete complete about(task) -> Completed {
        /// The task.
        task: into TaskId,
    } + optional {
        /// How the task ended. The default is success.
        outcome: just Ending [default(r#""success""#)],
        /// The task's result, for its parent.
        result: into Text [max(RESULT_BYTES_MAX as u64)],
        /// Succeeds even with unread messages. The delivery then says how many there were.
        leave_unread: just bool [default("false")],
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Drops inbox entries or messages. The owner may send this, or any host once the task is completed.
    Ack ack about(task) -> Accepted {
        /// The task.
        task: into TaskId,
        /// The last `n` to drop from the inbox; 0 drops none.
        #[serde(default)]
        through: just u64,
    } + optional {
        /// The last `n` to drop from the messages.
        messages: just u64,
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Replaces the context of a task that the caller owns, and no other's.
    Switch switch about(task) -> Choice {
        /// The task.
        task: into TaskId,
    } + optional {
        /// The task's new mode.
        mode: into Name,
        /// The task's new profile. Left out, its mode and the shared settings choose.
        profile: just Intent,
        /// The host's profiles.
        catalog: into Catalog [may_differ_on_retry()],
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Takes a task and its chain from their owners. Their links stay.
    Interrupt interrupt about(task) -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Reaches every descendant, not only the chain.
        all: just bool [default("false")],
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Records that one task died without a word.
    Kill kill about(task) -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Makes the caller the owner of a task.
    Resume resume about(task) -> Resumed {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Takes the task even from another host.
        take: just bool [default("false")],
        /// Takes the task even if it is completed, clearing its outcome and result.
        reopen: just bool [default("false")],
        /// How a reopened child stands beside the others. The default is background.
        join: just Join [default(r#""background""#)],
    }

    /// Gives up on a child that is not running: severs it and its chain.
    Abandon abandon about(task) -> Severed {
        /// The child.
        task: into TaskId,
    } + optional {
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Ends a task and its chain as cancelled, running or not.
    Cancel cancel about(task) -> Cancelled {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Reaches every unfinished descendant, not only the chain.
        all: just bool [default("false")],
        /// Why the task is cancelled, for its parent.
        reason: into Text,
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Changes a task's title, data or labels, also after it ended.
    Annotate annotate about(task) -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// The task's new title.
        title: into Text,
        /// The task's new data.
        data: into Data,
        /// Labels to merge in.
        labels: just LabelChanges,
    }

    /// Adds to what a task has spent, also after it ended.
    Charge charge about(task) -> Charged {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Dollars. Tokens with no dollars count as unpriced.
        usd: just f64,
        /// Tokens sent to the model, including those read from the provider's cache.
        tokens_in: just u64,
        /// Tokens that the model wrote.
        tokens_out: just u64,
        /// How many of `tokens_in` were read from the provider's cache.
        tokens_cached: just u64,
        /// The model that was paid for.
        model: into Name,
        /// Counts the charge as unpriced whatever else it gives, as for a response that was cut off.
        unpriced: just bool [default("false")],
    }

    /// Changes the shared settings.
    Configure configure about() -> Accepted {} + optional {
        /// The profile that a new root starts from.
        current: just Intent,
        /// Whether tasks keep their profile across modes.
        locked: just bool,
        /// Maps each mode to a profile, or to none to forget it.
        modes: just BTreeMap<Name, Option<Name>> [max(MODES_MAX as u64)],
        /// The greatest depth of a task.
        max_depth: just u64,
        /// The most tasks under one root.
        max_tree: just u64,
        /// The most unfinished attached children of one task.
        max_children: just u64,
    }

    /// Reports on copying a task's intent into the host's global settings.
    Mirrored mirrored about(task) -> Applied {
        /// The task.
        task: into TaskId,
        /// How the copy went.
        state: just MirrorReport,
    } + optional {
        /// The intent that was copied. The report does not count if the task now has another.
        intent: just Intent,
    }

    /// Begins a handoff: checks and resolves as [`Delegate`] does, and reserves the child's id.
    Prepare prepare about(parent) -> Prepared {
        /// The task that delegates.
        parent: into TaskId,
        /// The parent's record in the host's store, read just now.
        before: just ParentRecord [may_differ_on_retry()],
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
        catalog: into Catalog [may_differ_on_retry()],
        /// The new task times out this long after it is made.
        timeout_ms: just u64 [max(DURATION_MS_MAX)],
        /// The task stalls once it has been active for this long with no sign of life.
        idle_ms: just u64 [max(DURATION_MS_MAX)],
        /// Nothing new starts at or beneath the task once it and its descendants have spent this.
        max_usd: just f64,
        /// Nothing new starts at or beneath the task once it and its descendants have used this many tokens.
        max_tokens: just u64,
        /// Labels to merge into those that the child inherits.
        labels: just LabelChanges,
        /// Refuses the command unless this is the parent's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Reports that the write of a prepared handoff landed, and rolls it forward.
    CommitHandoff commit about(child) -> Severed {
        /// Names the handoff.
        child: into TaskId,
    }

    /// Reports that the write of a handoff reported failure, and can no longer land.
    CommitFailed commit_failed about(child) -> Accepted {
        /// Names the handoff.
        child: into TaskId,
        /// The error that the write reported.
        error: into Text,
    }

    /// Reports that nothing was written for a prepared handoff.
    Abort abort about(child) -> Accepted {
        /// Names the handoff.
        child: into TaskId,
    }

    /// Classifies a handoff in doubt and settles it. On a settled one, only answers.
    Reconcile reconcile about(child) -> Reconciled {
        /// Names the handoff.
        child: into TaskId,
        /// The parent's record in the host's store, read just now.
        observed: into Observed,
    } + optional {
        /// The child's record, where it has one.
        observed_child: just ChildRecord,
        /// What the `handoff` query said of this before the store was read. False forbids a rollback.
        write_ended: just bool [may_differ_on_retry()],
        /// False leaves a committed child `not-started`, even if the caller owns the parent.
        own: just bool [default("true")],
        /// Turns a rollback into `degraded` if the store now holds its write.
        amend: just bool [default("false")],
    }

    /// Reports that the child of a rolled-back handoff is gone from the host's store.
    Discarded discarded about(child) -> Accepted {
        /// Names the handoff.
        child: into TaskId,
    }

    /// Makes an ownerless task from another tool's record, or updates one that no host has changed since.
    Import import about(parent, task) -> Imported {
        /// The task.
        task: into TaskId,
    } + optional {
        /// The task's parent, which must exist. The first import fixes it.
        parent: into TaskId,
        /// Whether the parent is delegated to this task.
        awaited: just bool [default("false")],
        /// The task's title.
        title: into Text,
        /// The task's mode.
        mode: into Name,
        /// The name of the task's profile.
        profile: into Name,
        /// Whether the task has ended.
        completed: just bool [default("false")],
        /// The task's result, if it has ended.
        result: into Text [max(RESULT_BYTES_MAX as u64)],
        /// All the dollars that the task has spent.
        usd: just f64,
        /// All the tokens that the task has sent.
        tokens_in: just u64,
        /// All the tokens that the task has received.
        tokens_out: just u64,
        /// How many of `tokens_in` were read from the provider's cache.
        tokens_cached: just u64,
        /// When the other tool made the task.
        created: into Time,
        /// When the other tool last changed the task.
        changed: into Time,
        /// Anything else that the other tool keeps of the task.
        data: into Data,
        /// Overrides what a host has changed, if the task has no owner.
        newer: just bool [default("false")],
        /// Marks its cost as unknown, even if it has no tokens.
        unpriced: just bool [default("false")],
    }

    /// Gives up a task that the caller owns and has not started, which leaves it `not-started`.
    Decline decline about(task) -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Lets go of one task that the caller owns, in good order, so that any host may claim it.
    Release release about(task) -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Lets go of a task that waits for something outside, such as an approval. Nothing severs it in passing.
    Suspend suspend about(task) -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// What the task waits for.
        reason: into Text,
        /// Makes the task ready when one of these questions has an answer, and for no other reason.
        questions: just Vec<Name> [max(QUESTIONS_MAX as u64)],
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Gives an unfinished task a message, which it must acknowledge before it can succeed.
    SendMessage send about(task) -> Sent {
        /// The task.
        task: into TaskId,
        /// The message.
        text: into Text,
    } + optional {
        /// Who sends the message.
        from: into Name,
    }

    /// Changes the limits of an unfinished task.
    Limit limit about(task) -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// The task times out this long after this command.
        timeout_ms: just u64 [max(DURATION_MS_MAX)],
        /// The task stalls once it has been active for this long with no sign of life.
        idle_ms: just u64 [max(DURATION_MS_MAX)],
        /// Nothing new starts at or beneath the task once it and its descendants have spent this.
        max_usd: just f64,
        /// Nothing new starts at or beneath the task once it and its descendants have used this many tokens.
        max_tokens: just u64,
        /// The limits to remove.
        lift: into Vec<LimitName>,
    }

    /// Shows that a task that the caller owns is alive.
    Progress progress about(task) -> Accepted {
        /// The task.
        task: into TaskId,
    } + optional {
        /// What the task is doing.
        note: into Text,
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Takes over the tree that has had a ready task for longest, or with `roots` the job that has been due longest.
    Claim claim about() -> Claimed {} + optional {
        /// Sees only tasks that have all of these labels.
        labels: just BTreeMap<Name, Name>,
        /// Takes one root and nothing beneath it, for a worker that runs a job from its top.
        roots: just bool [default("false")],
        /// If there is nothing to take, waits this long for something.
        wait_ms: just u64 [max(DURATION_MS_MAX).may_differ_on_retry()],
    }

    /// Removes the texts that a task has had so far, from every answer and from the ledger's files or rows.
    Erase erase about(task) -> Erased {
        /// The task, or a handoff that made none.
        task: into TaskId,
    } + optional {
        /// Reaches every descendant, and every handoff beneath.
        all: just bool [default("false")],
    }

    /// Drops old commits, and the trees that have been finished and unchanged since.
    Trim trim about() -> Trimmed {
        /// The first position to keep.
        before: just u64,
    }

    /// Opens a question of a task that the caller owns. Asking again changes nothing, and gives any answer.
    Ask ask about(task) IGNORES_KEY -> Asked {
        /// The task.
        task: into TaskId,
        /// The question's name within the task.
        question: into Name,
    } + optional {
        /// The question, for a person.
        text: into Text,
        /// Any JSON that the answerer needs, such as a tool's arguments.
        data: into Data,
        /// Makes it a prompt on the owner's own screen: only the owner can answer, and it closes with the owner's run.
        local: just bool [default("false")],
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Answers a question. The first answer stands.
    Answer answer about(task) -> Applied {
        /// The task.
        task: into TaskId,
        /// The question's name within the task.
        question: into Name,
    } + optional {
        /// The answer, which is any JSON.
        value: into Data [max(VALUE_BYTES_MAX as u64)],
        /// Who answers.
        by: into Name,
    }

    /// Records that a part of a task that the caller owns is done, with its value and its cost, or is about to begin.
    Step step about(task) IGNORES_KEY -> Stepped {
        /// The task.
        task: into TaskId,
        /// The step's name within the task.
        name: into Name,
    } + optional {
        /// What the step gave, which is any JSON.
        value: into Data [max(VALUE_BYTES_MAX as u64)],
        /// What the step cost. One response can bill several models.
        charges: just Vec<Cost> [max(CHARGES_MAX as u64)],
        /// Records only that the step is about to happen. Go ahead only if the reply has `applied`.
        begun: just bool [default("false")],
        /// With `begun`, begins a step in doubt again, because it turned out not to have happened.
        again: just bool [default("false")],
        /// Refuses the command unless this is the task's run.
        run: just u64 [may_differ_on_retry()],
    }

    /// Queues an ownerless root again, whether or not it has ended. Its children and its steps stay.
    Retry retry about(task) -> Accepted {
        /// The root.
        task: into TaskId,
    } + optional {
        /// The task times out this long after this command.
        timeout_ms: just u64 [max(DURATION_MS_MAX)],
        /// The task stalls once it has been active for this long with no sign of life.
        idle_ms: just u64 [max(DURATION_MS_MAX)],
        /// Nothing new starts at or beneath the task once it and its descendants have spent this.
        max_usd: just f64,
        /// Nothing new starts at or beneath the task once it and its descendants have used this many tokens.
        max_tokens: just u64,
    }
}

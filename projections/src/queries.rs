//! The answers to `task`, `tasks`, `handoff`, `handoffs` and `resolve`.

use std::sync::Arc;

use batonlog_core::rules::{self, RuleResult};
use batonlog_core::{
    Catalog, Cause, ChildRecord, Choice, Context, Data, Delivery, Evidence, HandoffState, HostId, Intent,
    Labels, Link, Lookup, Message, Mirror, Moment, Name, Observed, Outcome, Refusal, Source, Spent, Status,
    Task, TaskId, Text, Time, Usd, Verdict, View,
};
use serde::{Deserialize, Serialize};

use crate::{State, TaskRow};

/// Everything that the ledger knows about a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TaskInfo {
    /// The task's id.
    pub task: TaskId,
    /// The task's title.
    pub title: Option<Text>,
    /// The host's own data.
    pub data: Option<Data>,
    /// When the task was created.
    pub created: Time,
    /// When the task last changed.
    pub changed: Time,
    /// The task's status.
    pub status: Status,
    /// The task's outcome, once it has ended.
    pub outcome: Option<Outcome>,
    /// The result that the task gave when it ended.
    pub result: Option<Text>,
    /// Why the task has no owner, if it is unfinished.
    pub cause: Option<Cause>,
    /// The name of the host that owns the task.
    pub owner: Option<Name>,
    /// The id of the host that owns the task.
    pub owner_id: Option<HostId>,
    /// How many times a host has taken the task.
    pub run: u64,
    /// The task's parent. A root has none.
    pub parent: Option<TaskId>,
    /// How the task is linked to its parent.
    pub link: Option<Link>,
    /// The task's depth in its tree. A root has 0.
    pub depth: u64,
    /// The task's children, in order of creation.
    pub children: Vec<TaskId>,
    /// The task's unfinished awaited children.
    pub awaiting: Vec<TaskId>,
    /// The deliveries that the task has not acknowledged.
    pub inbox: Vec<Delivery>,
    /// The mode and profile that the task runs under.
    pub context: Context,
    /// How the task's profile was chosen. An imported task has no source.
    pub source: Option<Source>,
    /// The intent with which the task's profile was chosen.
    pub intent: Option<Intent>,
    /// How far the task's owner has come in copying the intent into its global settings.
    pub mirror: Option<Mirror>,
    /// The child of the task's open handoff.
    pub handoff: Option<TaskId>,
    /// What the task itself has spent.
    pub spent: Spent,
    /// What the task and all its descendants have spent.
    pub spent_tree: Spent,
    /// What the task waits for, while it is suspended.
    pub reason: Option<Text>,
    /// Whether the task was interrupted after it had lost its owner, so that no claim takes it.
    pub stopped: bool,
    /// The messages that the task has not acknowledged.
    pub messages: Vec<Message>,
    /// The task's labels.
    pub labels: Labels,
    /// When the task times out.
    pub deadline: Option<Time>,
    /// How long the task may be active with no sign of life.
    pub idle_ms: Option<u64>,
    /// The budget for the task and all its descendants.
    pub max_usd: Option<Usd>,
    /// The task's last note of progress.
    pub note: Option<Text>,
    /// The time of the task's last sign of life, if it ever had an owner.
    pub seen: Option<Time>,
    /// Whether the task's texts have ever been erased.
    pub erased: bool,
}

/// A [`TaskInfo`] without its lists and its result, which can be long.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the field of `TaskInfo` with that name")]
pub struct TaskSummary {
    pub task: TaskId,
    pub title: Option<Text>,
    pub data: Option<Data>,
    pub created: Time,
    pub changed: Time,
    pub status: Status,
    pub outcome: Option<Outcome>,
    pub cause: Option<Cause>,
    pub owner: Option<Name>,
    pub owner_id: Option<HostId>,
    pub run: u64,
    pub parent: Option<TaskId>,
    pub link: Option<Link>,
    pub depth: u64,
    pub context: Context,
    pub source: Option<Source>,
    pub intent: Option<Intent>,
    pub mirror: Option<Mirror>,
    pub handoff: Option<TaskId>,
    pub spent: Spent,
    pub spent_tree: Spent,
    pub reason: Option<Text>,
    pub stopped: bool,
    pub labels: Labels,
    pub deadline: Option<Time>,
    pub idle_ms: Option<u64>,
    pub max_usd: Option<Usd>,
    pub note: Option<Text>,
    pub seen: Option<Time>,
    pub erased: bool,
}

/// Everything that the ledger knows about a handoff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HandoffInfo {
    /// The child's id, which also identifies the handoff.
    pub child: TaskId,
    /// The task that delegates.
    pub parent: TaskId,
    /// The handoff's state.
    pub state: HandoffState,
    /// The verdict of `reconcile`, if the handoff was ever reconciled.
    pub verdict: Option<Verdict>,
    /// The error that the write to the host's store reported.
    pub error: Option<Text>,
    /// When the handoff was prepared.
    pub prepared: Moment,
    /// The child's title.
    pub title: Option<Text>,
    /// The child's context.
    pub context: Context,
    /// The parent's record before the write.
    pub before: Evidence,
    /// The parent's record as the classifier saw it.
    pub observed: Option<Observed<Evidence>>,
    /// The child's record as the classifier saw it.
    pub observed_child: Option<ChildRecord>,
    /// Whether a rolled-back child may still be in the host's store.
    pub needs_discarding: bool,
    /// Whether the host that prepared the handoff has reported failure or has ended. Pass this on to `reconcile`.
    pub write_ended: bool,
}

/// Builds a [`TaskInfo`] or a [`TaskSummary`]: the fields that both have, and then any others that are given.
macro_rules! describe_task {
    ($state:ident, $task:ident, $type:ident { $($others:tt)* }) => {
        $type {
            task: $task.id.clone(),
            title: $state.text($task.title)?,
            data: $state.data($task.data)?,
            created: $task.created.time,
            changed: $task.changed.time,
            status: $task.status(),
            outcome: $task.outcome(),
            cause: $task.cause(),
            owner: $task.owner().map(|host| host.name.clone()),
            owner_id: $task.owner().map(|host| host.id),
            run: $task.run,
            parent: $task.parent.as_ref().map(|parent| parent.task.clone()),
            link: $task.link(),
            depth: $task.depth,
            context: $task.context.clone(),
            source: $task.source,
            intent: $task.intent.clone(),
            mirror: $task.mirror(),
            handoff: $task.handoff.clone(),
            spent: $task.spent,
            spent_tree: $task.spent_tree,
            reason: $state.text($task.reason())?,
            stopped: $task.is_stopped(),
            labels: $task.labels.clone(),
            deadline: $task.allowance().deadline,
            idle_ms: $task.allowance().idle.map(|(ms, _)| ms),
            max_usd: $task.allowance().max_usd,
            note: $state.text($task.note)?,
            seen: $task.seen,
            erased: $task.erased,
            $($others)*
        }
    };
}

impl State {
    /// Looks up a task, and refuses with `unknown-task` if there is none.
    pub fn find(&self, id: &TaskId) -> RuleResult<Arc<Task>> {
        Ok(self.task(id)?.ok_or_else(|| Refusal::unknown_task(id))?)
    }

    /// Answers `task`.
    pub fn task_info(&self, id: &TaskId) -> RuleResult<TaskInfo> {
        let TaskRow(task) = self.row_of(self.find(id)?)?;
        Ok(describe_task!(
            self,
            task,
            TaskInfo {
                result: self.text(task.result())?,
                children: self.children(&task)?,
                awaiting: task.awaiting.values().cloned().collect(),
                inbox: self.inbox(&task)?,
                messages: self.messages(&task)?,
            }
        ))
    }

    /// Reads a row's texts, to make one entry of the answer to `find`.
    pub fn summary_of(&self, TaskRow(task): &TaskRow) -> Lookup<TaskSummary> {
        Ok(describe_task!(self, task, TaskSummary {}))
    }

    /// Answers `tasks`.
    pub fn task_ids(&self, status: Option<Status>) -> Lookup<Vec<TaskId>> {
        let mut ids = Vec::new();
        let consider = |task: Arc<Task>| {
            ids.extend(
                status.is_none_or(|status| task.status() == status).then(|| (task.serial, task.id.clone())),
            );
            Ok(())
        };
        match status {
            None | Some(Status::Completed) => self.each_task(consider),
            Some(_) => self.tasks.live().cloned().try_for_each(consider),
        }?;
        ids.sort_unstable();
        Ok(ids.into_iter().map(|(_, id)| id).collect())
    }

    /// Answers `handoff`.
    pub fn handoff_info(&self, child: &TaskId) -> RuleResult<HandoffInfo> {
        let handoff = self.handoff(child)?.ok_or_else(|| Refusal::unknown_handoff(child))?;
        let (verdict, observation) = handoff.finding.clone().unzip();
        Ok(HandoffInfo {
            child: handoff.child.clone(),
            parent: handoff.parent.clone(),
            state: handoff.state,
            verdict,
            error: self.text(handoff.error)?,
            prepared: handoff.prepared,
            title: self.text(handoff.title)?,
            context: handoff.choice.context.clone(),
            before: handoff.before.clone(),
            observed_child: observation.as_ref().and_then(|observation| observation.observed_child.clone()),
            observed: observation.map(|observation| observation.observed),
            needs_discarding: handoff.needs_discarding(),
            write_ended: handoff.write_ended(self),
        })
    }

    /// Answers `handoffs`.
    pub fn handoff_ids(&self, state: Option<HandoffState>) -> Lookup<Vec<TaskId>> {
        let handoffs = if state.is_some_and(HandoffState::is_open) {
            self.live_handoffs()
        } else {
            self.all_handoffs()?
        };
        let wanted = handoffs.iter().filter(|handoff| state.is_none_or(|state| handoff.state == state));
        Ok(wanted.map(|handoff| handoff.child.clone()).collect())
    }

    /// Answers `resolve`: what `delegate` would choose.
    pub fn resolve(
        &self,
        parent: &TaskId,
        mode: Option<&Name>,
        profile: Option<&Intent>,
        catalog: Option<&Catalog>,
    ) -> RuleResult<Choice> {
        Ok(rules::resolve(self.settings(), &self.find(parent)?.context, mode, profile, catalog)?)
    }
}

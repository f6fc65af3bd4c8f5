//! The answers to `task`, `tasks`, `handoff`, `handoffs` and `resolve`.

use std::sync::Arc;

use batonlog_core::rules::{self, Ruling};
use batonlog_core::{
    Catalog, Cause, ChildRecord, Choice, Context, Data, Delivery, Evidence, HandoffState, HostId, Intent,
    Labels, Link, Lookup, Message, Mirror, Moment, Name, Observed, Outcome, Refusal, Source, Spent, Status,
    Task, TaskId, Text, Time, Usd, Verdict, View,
};
use serde::{Deserialize, Serialize};

use crate::State;

/// All that is known of a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TaskInfo {
    /// Its id.
    pub task: TaskId,
    /// Its title.
    pub title: Option<Text>,
    /// The host's own data.
    pub data: Option<Data>,
    /// When it was made.
    pub created: Time,
    /// When it last changed.
    pub changed: Time,
    /// Where it stands.
    pub status: Status,
    /// How it ended.
    pub outcome: Option<Outcome>,
    /// What it said.
    pub result: Option<Text>,
    /// Why it has no owner, if it is unfinished.
    pub cause: Option<Cause>,
    /// Its owner's name.
    pub owner: Option<Name>,
    /// Its owner's id.
    pub owner_id: Option<HostId>,
    /// How often a host has taken it.
    pub run: u64,
    /// None for a root.
    pub parent: Option<TaskId>,
    /// Its tie to that parent.
    pub link: Option<Link>,
    /// A root has 0.
    pub depth: u64,
    /// In order of creation.
    pub children: Vec<TaskId>,
    /// Its unfinished awaited children.
    pub awaiting: Vec<TaskId>,
    /// Deliveries that it has not acknowledged.
    pub inbox: Vec<Delivery>,
    /// What it runs under.
    pub context: Context,
    /// How that was chosen; none if it was imported.
    pub source: Option<Source>,
    /// The intent of that choice.
    pub intent: Option<Intent>,
    /// How far its owner has come in copying that intent.
    pub mirror: Option<Mirror>,
    /// The child of its open handoff.
    pub handoff: Option<TaskId>,
    /// What it alone has spent.
    pub spent: Spent,
    /// What it and all its descendants have spent.
    pub spent_tree: Spent,
    /// What it waits for, while it is suspended.
    pub reason: Option<Text>,
    /// Whether someone interrupted it after it was left, so that no claim takes it.
    #[serde(default)]
    pub stopped: bool,
    /// Messages that it has not acknowledged.
    #[serde(default)]
    pub messages: Vec<Message>,
    /// Its labels.
    #[serde(default)]
    pub labels: Labels,
    /// When it times out.
    pub deadline: Option<Time>,
    /// How long it may be active with no sign of life.
    pub idle_ms: Option<u64>,
    /// The budget for it and all its descendants.
    pub max_usd: Option<Usd>,
    /// Its last note of progress.
    pub note: Option<Text>,
    /// Its last sign of life, if it ever had an owner.
    pub seen: Option<Time>,
    /// Whether its texts have ever been erased.
    #[serde(default)]
    pub erased: bool,
}

/// All that is known of a handoff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HandoffInfo {
    /// Names the handoff.
    pub child: TaskId,
    /// The task that delegates.
    pub parent: TaskId,
    /// How far it has come.
    pub state: HandoffState,
    /// What the classifier found, if it was ever asked.
    pub verdict: Option<Verdict>,
    /// What the write reported.
    pub error: Option<Text>,
    /// When it was prepared.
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
    /// Whether its host has reported failure or has ended. Pass it on to `reconcile`.
    pub write_ended: bool,
}

impl State {
    /// The task that a query names.
    pub fn find(&self, id: &TaskId) -> Ruling<Arc<Task>> {
        Ok(self.task(id)?.ok_or_else(|| Refusal::unknown_task(id))?)
    }

    /// Answers `task`.
    pub fn task_info(&self, id: &TaskId) -> Ruling<TaskInfo> {
        let task = self.find(id)?;
        Ok(TaskInfo {
            task: task.id.clone(),
            title: self.text(task.title)?,
            data: self.data(task.data)?,
            created: task.created.time,
            changed: task.changed.time,
            status: task.status(),
            outcome: task.outcome(),
            result: self.text(task.result())?,
            cause: task.cause(),
            owner: task.owner().map(|host| host.name.clone()),
            owner_id: task.owner().map(|host| host.id),
            run: task.run,
            parent: task.parent.as_ref().map(|parent| parent.task.clone()),
            link: task.link(),
            depth: task.depth,
            children: self.children(&task)?,
            awaiting: task.awaiting.values().cloned().collect(),
            inbox: self.inbox(&task)?,
            context: task.context.clone(),
            source: task.source,
            intent: task.intent.clone(),
            mirror: task.mirror(),
            handoff: task.handoff.clone(),
            spent: task.spent,
            spent_tree: self.spent_tree(&task)?,
            reason: self.text(task.reason())?,
            stopped: task.is_stopped(),
            messages: self.messages(&task)?,
            labels: task.labels.clone(),
            deadline: task.allowance().deadline,
            idle_ms: task.allowance().idle.map(|(ms, _)| ms),
            max_usd: task.allowance().max_usd,
            note: self.text(task.note)?,
            seen: task.seen,
            erased: task.erased,
        })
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
    pub fn handoff_info(&self, child: &TaskId) -> Ruling<HandoffInfo> {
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
    ) -> Ruling<Choice> {
        Ok(rules::resolve(self.settings(), &self.find(parent)?.context, mode, profile, catalog)?)
    }
}

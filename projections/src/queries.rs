//! The answers to `task`, `tasks`, `handoff`, `handoffs` and `resolve`.

use std::sync::Arc;

use batonlog_core::rules::{self, RuleResult};
use batonlog_core::{
    Catalog, ChildRecord, Choice, Context, Evidence, Handoff, HandoffState, Intent, Lookup, Moment, Name,
    Observed, Refusal, Status, Task, TaskId, Text, Verdict, View,
};
use serde::{Deserialize, Serialize};

use crate::{State, TaskInfo, TaskRow, TaskSummary};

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

impl State {
    /// Looks up a task, and refuses with `unknown-task` if there is none.
    pub fn find(&self, id: &TaskId) -> RuleResult<Arc<Task>> {
        Ok(self.task(id)?.ok_or_else(|| Refusal::unknown_task(id))?)
    }

    /// Answers `task`.
    pub fn task_info(&self, id: &TaskId) -> RuleResult<TaskInfo> {
        Ok(TaskInfo::of(self, &self.row_of(self.find(id)?)?)?)
    }

    /// Reads a row's texts, to make one entry of the answer to `find`.
    pub fn summary_of(&self, row: &TaskRow) -> Lookup<TaskSummary> {
        TaskSummary::of(self, row)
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
            Some(Status::Interrupted) => self.unfinished_tasks()?.into_iter().try_for_each(consider),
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

    /// Visits every handoff, or those to or from one task and all beneath it, in no particular order.
    pub fn each_handoff(&self, under: Option<&TaskId>, mut visit: impl FnMut(&Handoff)) -> Lookup<()> {
        let Some(top) = under else {
            return self.handoffs.each(&self.archive, |handoff| {
                visit(&handoff);
                Ok(())
            });
        };
        self.handoff(top)?.inspect(|handoff| visit(handoff));
        let mut due = vec![top.clone()];
        while let Some(id) = due.pop() {
            let task = self.linked(&id)?;
            due.extend(self.children(&task)?);
            for child in self.handoffs_of(&task)? {
                self.handoff(&child)?.inspect(|handoff| visit(handoff));
            }
        }
        Ok(())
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

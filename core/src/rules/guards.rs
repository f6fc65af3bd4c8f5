//! The checks that commands share, each with its refusal.

use std::sync::Arc;

use super::{RuleResult, Rules};
use crate::{Code, HandoffState, Link, Outcome, Refusal, Task, TaskId, View};

impl<V: View> Rules<'_, V> {
    /// Returns the task. Refuses if it does not exist, or if `run` is given and is not its present run.
    pub(super) fn find(&self, id: &TaskId, run: Option<u64>) -> RuleResult<Arc<Task>> {
        let task = self.view.task(id)?.ok_or_else(|| Refusal::unknown_task(id))?;
        match run {
            Some(run) if run != task.run => {
                let but = format!(" in run {}, and the command is for run {run}", task.run);
                Err(Refusal::about(Code::StaleRun, &task, but, "That run is over; stop its work.").into())
            }
            _ => Ok(task),
        }
    }

    /// Like [`find`](Self::find), but also refuses if the task has ended.
    pub(super) fn unfinished(&self, id: &TaskId, run: Option<u64>) -> RuleResult<Arc<Task>> {
        let task = self.find(id, run)?;
        if task.is_completed() { Err(completed(&task).into()) } else { Ok(task) }
    }

    /// Like [`unfinished`](Self::unfinished), but also refuses unless the caller owns the task.
    pub(super) fn own(&self, id: &TaskId, run: Option<u64>) -> RuleResult<Arc<Task>> {
        let task = self.unfinished(id, run)?;
        let (but, hint) = match task.owner() {
            Some(owner) if owner.id == self.caller.id => return Ok(task),
            None if task.link() == Some(Link::Detached) => (
                ", detached, and has no owner".to_owned(),
                "Stop its work: its parent no longer waits for it, may have replaced it, and would not get its result.",
            ),
            Some(owner) => {
                (format!(" and belongs to host {}", owner.name), "Resume it with `take` to move it here.")
            }
            None => (" and has no owner".to_owned(), "Resume it first."),
        };
        Err(Refusal::about(Code::NotOwner, &task, but, hint).into())
    }

    /// Like [`own`](Self::own), but also refuses if the task has an open handoff.
    pub(super) fn free_to_delegate(&self, id: &TaskId, run: Option<u64>) -> RuleResult<Arc<Task>> {
        let task = self.own(id, run)?;
        self.no_open_handoff(&task)?;
        Ok(task)
    }

    /// The id for a new task: one that no task or handoff has had.
    pub(super) fn unused_id(&self, given: Option<&TaskId>) -> RuleResult<TaskId> {
        let id = given.cloned().unwrap_or_else(self.new_id);
        let hint = "Choose another id, or leave it out. To retry a command safely, give it a `key`.";
        if let Some(task) = self.view.task(&id)? {
            return Err(Refusal::about(Code::TaskExists, &task, ", so its id is taken", hint).into());
        }
        if let Some(handoff) = self.view.handoff(&id)? {
            let message = format!("the id {id} is taken by a handoff that is {}", handoff.state);
            return Err(Refusal::new(Code::TaskExists, message, hint).in_state(&handoff).into());
        }
        Ok(id)
    }

    pub(super) fn no_open_handoff(&self, task: &Task) -> RuleResult<()> {
        let Some(handoff) = self.view.open_handoff(task)? else { return Ok(()) };
        let but = format!(", and its handoff to {} is {}", handoff.child, handoff.state);
        let hint = match handoff.state {
            HandoffState::Prepared => "Commit or abort that handoff first.",
            _ => "Reconcile that handoff first, or run recovery.",
        };
        Err(Refusal::about(Code::HandoffOpen, task, but, hint).in_state(&handoff).into())
    }
}

pub(super) fn completed(task: &Task) -> Refusal {
    // "Completed" alone reads as a success.
    let outcome = task.outcome().filter(|outcome| *outcome != Outcome::Success);
    let but = outcome.map(|outcome| format!(", and its outcome is {outcome}")).unwrap_or_default();
    Refusal::about(Code::Completed, task, but, "Resume it with `reopen` to work on it again.")
}

//! Rules about chains, the tasks that a task waits on at any depth. A chain is running, held or dead, and only a dead
//! one is severed as a side effect of another command.

use std::sync::Arc;

use super::{RuleResult, Rules};
use crate::{Cause, Code, Event, Join, Lookup, Outcome, Refusal, Status, Task, TaskId, Text, View};

/// Whether any of a set of tasks is running or suspended.
pub(super) enum ChainStatus {
    /// At least one task is running. The field is the first.
    Running(Arc<Task>),
    /// No task is running, but at least one is suspended. The field is the first.
    Held(Arc<Task>),
    /// No task is running or suspended. The field is all of them.
    Dead(Vec<Arc<Task>>),
}

impl<V: View> Rules<'_, V> {
    pub(super) fn chain_status(&self, tasks: impl Iterator<Item = Lookup<Arc<Task>>>) -> Lookup<ChainStatus> {
        let mut not_running = Vec::new();
        for task in tasks {
            let task = task?;
            if self.view.is_running(&task)? {
                return Ok(ChainStatus::Running(task));
            }
            not_running.push(task);
        }
        Ok(not_running
            .iter()
            .find(|task| task.is_suspended())
            .cloned()
            .map_or(ChainStatus::Dead(not_running), ChainStatus::Held))
    }

    /// Returns the task's chain if it is dead, and refuses if it is running or held.
    pub(super) fn dead_chain(&self, task: &Task) -> RuleResult<Vec<Arc<Task>>> {
        match self.chain_status(self.view.chain(task))? {
            ChainStatus::Running(running) => Err(child_running(task, &running).into()),
            ChainStatus::Held(suspended) => Err(child_suspended(task, &suspended).into()),
            ChainStatus::Dead(dead) => Ok(dead),
        }
    }

    /// The dead chain that a new child replaces. Only an exclusive join replaces one.
    pub(super) fn replaced_by(&self, join: Join, parent: &Task) -> RuleResult<Vec<Arc<Task>>> {
        if join == Join::Exclusive { self.dead_chain(parent) } else { Ok(Vec::new()) }
    }

    /// Detaches tasks that are known not to be running, and tells each one's parent.
    pub(super) fn sever(&mut self, tasks: &[Arc<Task>]) -> Lookup<Vec<TaskId>> {
        for task in tasks {
            let waited = matches!(task.status(), Status::Delegated | Status::Suspended);
            self.events
                .push(Event::Severed { task: task.id.clone(), cause: waited.then_some(Cause::ChainDead) });
            self.deliver(task, Outcome::Abandoned, None, 0)?;
        }
        Ok(tasks.iter().map(|task| task.id.clone()).collect())
    }
}

/// Iterates over the task and then its chain, or with `all` over the task and every descendant.
pub(super) fn with_below(
    view: &impl View,
    task: Arc<Task>,
    all: bool,
) -> impl Iterator<Item = Lookup<Arc<Task>>> {
    let below = if all { view.descendants(&task) } else { view.chain(&task) };
    std::iter::once(Ok(task)).chain(below)
}

pub(super) fn child_running(blocked: &Task, running: &Task) -> Refusal {
    let doing =
        running.handoff.as_ref().map(|child| format!(", handing off to {child},")).unwrap_or_default();
    let host = running.owner().map(|host| format!(" on host {}", host.name)).unwrap_or_default();
    let waiter =
        if blocked.id == running.id { String::new() } else { format!(", and {} waits on it", blocked.id) };
    let hint = format!("Wait for {} to end, or interrupt or cancel it.", running.id);
    Refusal::about(Code::ChildRunning, running, format!("{doing}{host}{waiter}"), hint)
}

fn child_suspended(blocked: &Task, suspended: &Task) -> Refusal {
    let also = if suspended.status() == Status::Suspended { "" } else { " and suspended" };
    let hint = match suspended.questions.first() {
        Some(asked) => format!("Answer the question {} of {} with `answer`", asked.name, suspended.id),
        None if suspended.is_woken() => format!("Wait for a host to claim {}", suspended.id),
        None => format!("Give {} what it waits for with `send`", suspended.id),
    } + ", or resume, abandon or cancel it.";
    Refusal::about(Code::ChildSuspended, suspended, format!("{also}, and {} waits on it", blocked.id), hint)
}

/// The events that end the first task with this outcome and reason, cancel the rest, and abort their handoffs. Tasks that are
/// already completed are skipped.
pub(super) fn end_all(tasks: &[Arc<Task>], first: Outcome, reason: Option<Text>) -> Vec<Event> {
    let outcomes = std::iter::once((first, reason)).chain(std::iter::repeat((Outcome::Cancelled, None)));
    let mut events = Vec::new();
    for (task, (outcome, reason)) in tasks.iter().zip(outcomes).filter(|(task, _)| !task.is_completed()) {
        events.extend(task.handoff.clone().map(|child| Event::Aborted { task: child }));
        events.push(Event::Completed { task: task.id.clone(), outcome, result: None, reason });
    }
    events
}

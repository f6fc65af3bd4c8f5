//! A chain is running, held or dead. Only a dead one is severed in passing.

use std::sync::Arc;

use super::{Rules, Ruling};
use crate::{Cause, Code, Event, Join, Lookup, Outcome, Refusal, Status, Task, TaskId, View};

/// What some tasks, taken together, are doing.
pub(super) enum Chain {
    /// This is the first of them that is running.
    Running(Arc<Task>),
    /// None is running, and this is the first that is suspended.
    Held(Arc<Task>),
    /// None is either.
    Dead(Vec<Arc<Task>>),
}

impl<V: View> Rules<'_, V> {
    pub(super) fn survey(&self, tasks: impl Iterator<Item = Lookup<Arc<Task>>>) -> Lookup<Chain> {
        let mut still = Vec::new();
        for task in tasks {
            let task = task?;
            if self.view.is_running(&task)? {
                return Ok(Chain::Running(task));
            }
            still.push(task);
        }
        Ok(still.iter().find(|task| task.is_suspended()).cloned().map_or(Chain::Dead(still), Chain::Held))
    }

    /// The task's chain, unless it is running or held.
    pub(super) fn dead_chain(&self, task: &Task) -> Ruling<Vec<Arc<Task>>> {
        match self.survey(self.view.chain(task))? {
            Chain::Running(running) => Err(child_running(task, &running).into()),
            Chain::Held(suspended) => Err(child_suspended(task, &suspended).into()),
            Chain::Dead(dead) => Ok(dead),
        }
    }

    /// The dead chain that a child replaces when it joins its parent so.
    pub(super) fn replaced_by(&self, join: Join, parent: &Task) -> Ruling<Vec<Arc<Task>>> {
        if join == Join::Exclusive { self.dead_chain(parent) } else { Ok(Vec::new()) }
    }

    /// Detaches tasks that are known not to be running, and tells each one's parent.
    pub(super) fn sever(&mut self, tasks: &[Arc<Task>]) -> Lookup<Vec<TaskId>> {
        for task in tasks {
            let waited = matches!(task.status(), Status::Delegated | Status::Suspended);
            self.events
                .push(Event::Severed { task: task.id.clone(), cause: waited.then_some(Cause::ChainDead) });
            self.deliver(task, Outcome::Abandoned, None)?;
        }
        Ok(tasks.iter().map(|task| task.id.clone()).collect())
    }
}

/// The task, and then its chain, or with `all` every descendant.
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
    let hint = format!("Answer {} with `send`, or resume, abandon or cancel it.", suspended.id);
    Refusal::about(Code::ChildSuspended, suspended, format!("{also}, and {} waits on it", blocked.id), hint)
}

//! The checks that commands share, each with its refusal.

use std::sync::Arc;

use super::{Rules, Ruling};
use crate::{Code, HandoffState, Link, Lookup, Refusal, Task, TaskId, Tree, View};

impl<V: View> Rules<'_, V> {
    /// The task, if it exists and `run` is its own.
    pub(super) fn find(&self, id: &TaskId, run: Option<u64>) -> Ruling<Arc<Task>> {
        let task = self.view.task(id)?.ok_or_else(|| Refusal::unknown_task(id))?;
        match run {
            Some(run) if run != task.run => {
                let but = format!(" in run {}, and the command is for run {run}", task.run);
                Err(Refusal::about(Code::StaleRun, &task, but, "That run is over; stop its work.").into())
            }
            _ => Ok(task),
        }
    }

    /// The task, if the caller also owns it.
    pub(super) fn own(&self, id: &TaskId, run: Option<u64>) -> Ruling<Arc<Task>> {
        let task = self.find(id, run)?;
        if task.is_completed() {
            return Err(completed(&task).into());
        }
        let (but, hint) = match task.owner() {
            Some(owner) if owner.id == self.inputs.caller.id => return Ok(task),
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

    /// The id for a new task: one that no task or handoff has had.
    pub(super) fn unused_id(&self, given: Option<&TaskId>) -> Ruling<TaskId> {
        let id = given.cloned().unwrap_or_else(self.inputs.new_id);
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

    pub(super) fn no_open_handoff(&self, task: &Task) -> Ruling<()> {
        let Some(handoff) = self.view.open_handoff(task)? else { return Ok(()) };
        let but = format!(", and its handoff to {} is {}", handoff.child, handoff.state);
        let hint = match handoff.state {
            HandoffState::Prepared => "Commit or abort that handoff first.",
            _ => "Reconcile that handoff first, or run recovery.",
        };
        Err(Refusal::about(Code::HandoffOpen, task, but, hint).in_state(&handoff).into())
    }

    pub(super) fn room_for_a_child(&self, parent: &Task) -> Ruling<()> {
        let settings = self.view.settings();
        if parent.depth >= settings.max_depth {
            let but = format!(" at depth {}, and max_depth is {}", parent.depth, settings.max_depth);
            let hint = "Do the work in this task, or raise `max_depth` with `configure`.";
            return Err(Refusal::about(Code::TooDeep, parent, but, hint).into());
        }
        match self.view.linked(parent.root())?.tree {
            Tree::Root { size, .. } if size >= settings.max_tree => {
                let but = format!(" in a tree of {size} tasks, and max_tree is {}", settings.max_tree);
                let hint = "Start a new root, or raise `max_tree` with `configure`.";
                Err(Refusal::about(Code::TooMany, parent, but, hint).into())
            }
            _ => Ok(()),
        }
    }

    /// All of these tasks if none is running, and otherwise the first that is.
    pub(super) fn dead(
        &self,
        tasks: impl Iterator<Item = Lookup<Arc<Task>>>,
    ) -> Lookup<Result<Vec<Arc<Task>>, Arc<Task>>> {
        let mut dead = Vec::new();
        for task in tasks {
            let task = task?;
            if self.view.is_running(&task)? {
                return Ok(Err(task));
            }
            dead.push(task);
        }
        Ok(Ok(dead))
    }

    /// The task's chain, unless any of it is running.
    pub(super) fn dead_chain(&self, task: &Task) -> Ruling<Vec<Arc<Task>>> {
        Ok(self.dead(self.view.chain(task))?.map_err(|running| child_running(task, &running))?)
    }

    /// The task, and then its chain, or with `all` every descendant.
    pub(super) fn with_below(&self, task: Arc<Task>, all: bool) -> impl Iterator<Item = Lookup<Arc<Task>>> {
        let below = if all { self.view.descendants(&task) } else { self.view.chain(&task) };
        std::iter::once(Ok(task)).chain(below)
    }
}

pub(super) fn completed(task: &Task) -> Refusal {
    Refusal::about(Code::Completed, task, "", "Resume it with `reopen` to work on it again.")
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

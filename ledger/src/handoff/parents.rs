//! Within one host, a parent's handoff, completion and abandonment take turns. Different parents never wait.
//!
//! Between hosts the rules do the same job, by refusing.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use batonlog_core::{Command, TaskId};

use super::closing::Gate;
use super::stranded::Stranded;
use crate::Ledger;
use crate::threads::lock;

#[derive(Default)]
pub(crate) struct Parents {
    turns: Mutex<HashMap<TaskId, ThreadId>>,
    freed: Condvar,
    pub(super) stranded: Mutex<HashMap<TaskId, Stranded>>,
    pub(super) gate: Gate,
}

/// None for a thread that had the turn already.
struct Turn<'a>(&'a Parents, Option<TaskId>);

impl Parents {
    pub(super) fn has_a_turn(&self) -> bool {
        lock(&self.turns).values().any(|by| *by == thread::current().id())
    }

    fn wait(&self, parent: &TaskId) -> MutexGuard<'_, HashMap<TaskId, ThreadId>> {
        let taken =
            |turns: &mut HashMap<_, _>| turns.get(parent).is_some_and(|by| *by != thread::current().id());
        self.freed.wait_while(lock(&self.turns), taken).unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Some(parent) = &self.1 {
            lock(&self.0.turns).remove(parent);
            self.0.freed.notify_all();
        }
    }
}

impl Ledger {
    /// Runs `work` in a parent's turn, so that it cannot overlap this host's handoff from that parent.
    ///
    /// `complete` and `abandon` wait for the turn by themselves. Use this to put a write to your own store in
    /// the same turn. A thread that has the turn may take it again.
    pub fn serialized<T>(&self, parent: impl Into<TaskId>, work: impl FnOnce() -> T) -> T {
        let (parents, parent) = (self.parents(), parent.into());
        let first = parents.wait(&parent).insert(parent.clone(), thread::current().id()).is_none();
        let _turn = Turn(parents, first.then_some(parent));
        work()
    }

    pub(crate) fn wait_for_handoffs(&self, command: &Command) {
        self.report_before(command);
        let (Command::Complete(_) | Command::Abandon(_), Some(task)) = (command, command.task()) else {
            return;
        };
        if lock(&self.parents().turns).is_empty() {
            return;
        }
        // If the query fails, so will the command, and it says why.
        let parent = self.task(task).ok().and_then(|task| task.parent);
        [task].into_iter().chain(&parent).for_each(|parent| drop(self.parents().wait(parent)));
    }
}

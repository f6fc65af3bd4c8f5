//! Keeps one host's handoffs from overlapping what would conflict with them.
//!
//! - A parent's handoff, completion and abandonment take turns. Work on different parents never waits. Between hosts
//!   the rules do the same job, by refusing.
//! - A host leaves only once its handoffs have ended, because other hosts then assume that its writes cannot land.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use batonlog_core::{Command, TaskId};

use super::{Ledger, warn_if_not_closed};
use crate::Result;
use crate::threads::lock;

#[derive(Default)]
pub(super) struct Turns {
    table: Mutex<TurnTable>,
    /// Notified when a turn or a handoff ends.
    changed: Condvar,
}

#[derive(Default)]
struct TurnTable {
    /// The thread that has each parent's turn.
    holders: HashMap<TaskId, ThreadId>,
    running_handoffs: usize,
    /// Set once `close` has been called. No handoff may begin after that.
    closer: Option<Closer>,
}

/// Who is to record that the host has left.
#[derive(Clone, Copy, PartialEq)]
enum Closer {
    Caller,
    LastHandoff,
}

impl Turns {
    fn wait_while(&self, blocked: impl FnMut(&mut TurnTable) -> bool) -> MutexGuard<'_, TurnTable> {
        self.changed.wait_while(lock(&self.table), blocked).unwrap_or_else(PoisonError::into_inner)
    }

    /// Blocks while another thread has this parent's turn.
    fn wait_for(&self, parent: &TaskId) -> MutexGuard<'_, TurnTable> {
        self.wait_while(|table| table.holders.get(parent).is_some_and(|by| *by != thread::current().id()))
    }

    /// Stops new handoffs, and waits for the running ones. Returns whether the caller should now close the host.
    ///
    /// The running handoffs may be waiting for a thread that has a turn. Such a thread gets false at once, and the
    /// last handoff closes the host instead.
    pub fn begin_closing(&self) -> bool {
        let mut table = lock(&self.table);
        if table.running_handoffs > 0 && table.holders.values().any(|by| *by == thread::current().id()) {
            table.closer.get_or_insert(Closer::LastHandoff);
            return false;
        }
        table.closer = Some(Closer::Caller);
        drop(table);
        drop(self.wait_while(|table| table.running_handoffs > 0));
        true
    }
}

/// Gives a parent's turn back when dropped.
struct TurnGuard<'a>(&'a Turns, TaskId);

impl Drop for TurnGuard<'_> {
    fn drop(&mut self) {
        lock(&self.0.table).holders.remove(&self.1);
        self.0.changed.notify_all();
    }
}

/// Keeps the host from leaving while a handoff runs.
pub(crate) struct HandoffGuard<'a>(&'a Ledger);

impl HandoffGuard<'_> {
    /// Whether a call of `close` has already returned, leaving the last handoff to close the host.
    pub fn is_closed(&self) -> bool {
        lock(&self.0.0.turns.table).closer == Some(Closer::LastHandoff)
    }
}

impl Drop for HandoffGuard<'_> {
    fn drop(&mut self) {
        let turns = &self.0.0.turns;
        let mut table = lock(&turns.table);
        table.running_handoffs -= 1;
        let closer = table.closer.filter(|_| table.running_handoffs == 0);
        drop(table);
        match closer {
            Some(Closer::Caller) => turns.changed.notify_all(),
            Some(Closer::LastHandoff) => warn_if_not_closed(self.0.close()),
            None => {}
        }
    }
}

impl Ledger {
    /// Runs `work` in a parent's turn, so that it cannot overlap this host's handoff from that parent.
    ///
    /// `complete` and `abandon` wait for the turn by themselves. Use this to put a write to your own store in
    /// the same turn. A thread that has the turn may take it again.
    pub fn serialized<T>(&self, parent: impl Into<TaskId>, work: impl FnOnce() -> T) -> T {
        let (turns, parent) = (&self.0.turns, parent.into());
        let is_outermost =
            turns.wait_for(&parent).holders.insert(parent.clone(), thread::current().id()).is_none();
        let _turn = is_outermost.then(|| TurnGuard(turns, parent));
        work()
    }

    /// Counts a handoff as running, unless the host is closing.
    pub(crate) fn begin_handoff(&self) -> Result<HandoffGuard<'_>> {
        let mut table = lock(&self.0.turns.table);
        if table.closer.is_some() {
            return Err(crate::connection::closed());
        }
        table.running_handoffs += 1;
        Ok(HandoffGuard(self))
    }

    /// Makes `complete` and `abandon` wait for the turn of their task and of its parent.
    pub(super) fn wait_for_turn(&self, command: &Command) {
        let (Command::Complete(_) | Command::Abandon(_), Some(task)) = (command, command.task()) else {
            return;
        };
        if lock(&self.0.turns.table).holders.is_empty() {
            return;
        }
        self.turns_for(task).for_each(|parent| drop(self.0.turns.wait_for(&parent)));
    }

    /// The turns that ending a task must wait for: its own, and its parent's.
    pub(crate) fn turns_for(&self, task: &TaskId) -> impl Iterator<Item = TaskId> + use<> {
        // If the query fails, the command will fail too, and its error gives the reason.
        [task.clone()].into_iter().chain(self.task(task).ok().and_then(|task| task.parent))
    }
}

//! Brings the ledger and the store together, after a crash or after a build with no ledger has used the store.
//!
//! Timestamps are not used. A completion or a severing is never undone, so the side that has one is the newer.

use batonlog::command::{Abandon, Cancel, Release, Resume};
use batonlog::{Cause, DeadChain, HandoffInfo, Status, TaskId, TaskInfo, Text};
use serde::Serialize;

use super::error::{Result, WindowError};
use super::records::Untaken;
use super::state::Window;
use crate::history::Source;
use crate::import::has_moved_on;
use crate::item::{self, Item};
use crate::{History, ImportNote};

/// The work that is left after a recovery. The recovery starts none of this work.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Recovered {
    /// The handoffs that were in doubt, each with its verdict.
    pub handoffs: Vec<HandoffInfo>,
    /// The stopped tasks that wait on nothing.
    pub resumable: Vec<TaskId>,
    /// The tasks that wait on chains in which nothing is running.
    pub dead_chains: Vec<DeadChain>,
    /// The tasks that wait for a person.
    pub approvals: Vec<Approval>,
    /// The results that parents have not taken.
    pub untaken: Vec<Untaken>,
    /// The records that had to be left out, or left as they were.
    pub problems: Vec<ImportNote>,
}

/// A task that waits for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Approval {
    /// The task.
    pub task: TaskId,
    /// The question that the task asked.
    pub reason: Option<Text>,
}

impl Window {
    /// Settles handoffs in doubt, takes in what the store has gained or lost, and corrects its records.
    ///
    /// Recovery leaves the work of live windows alone, so it can be called at any time.
    pub fn recover(&self) -> Result<Recovered> {
        let mut recovered =
            Recovered { handoffs: self.ledger.recover(&self.store)?.handoffs, ..Recovered::default() };
        let history = self.store.read()?;
        let mut problems = Vec::new();
        let mut unless_damaged = |task: &str, done: Result<()>| match done {
            Err(WindowError::Store(error)) => {
                problems.push(ImportNote {
                    task: Some(task.into()),
                    problem: true,
                    message: error.to_string(),
                });
                Ok(())
            }
            // Another window has just taken the task over.
            Err(WindowError::Ledger(batonlog::Error::Refused(_))) => Ok(()),
            done => done,
        };

        // Go through children first, so that the surviving children of a deleted parent are not cancelled with it.
        for task in
            self.with_status(&[Status::Delegated, Status::Suspended, Status::Interrupted])?.iter().rev()
        {
            unless_damaged(task, self.apply_store_changes(&history, task))?;
        }
        let mut notes = history.import_newer(&self.ledger, |_, _| {})?.notes;
        for record in &history.records {
            let (item, has_file) =
                (&record.item, matches!(record.source, Source::File | Source::Leftover { .. }));
            if has_file && *item.status() != item::Status::Completed {
                let untaken = |()| {
                    if item.awaited().is_some() {
                        recovered.untaken.extend(self.untaken(&item.id)?);
                    }
                    Ok(())
                };
                unless_damaged(&item.id, self.sync_record(&item.id).and_then(untaken))?;
            }
        }

        for task in self.with_status(&[Status::Delegated, Status::Suspended])? {
            let TaskInfo { task, cause, reason, .. } = self.ledger.task(task)?;
            recovered
                .approvals
                .extend((cause == Some(Cause::Suspended)).then_some(Approval { task, reason }));
        }
        notes.retain(|note| note.problem);
        problems.retain(|problem| notes.iter().all(|note| note.task != problem.task));
        let left = self.ledger.recovery()?;
        let problems = [notes, problems].concat();
        Ok(Recovered { resumable: left.resumable, dead_chains: left.dead_chains, problems, ..recovered })
    }

    /// The tasks with the first status, then the tasks with the next, each list in order of creation.
    pub(super) fn with_status(&self, statuses: &[Status]) -> Result<Vec<TaskId>> {
        let lists = statuses.iter().map(|&status| self.ledger.tasks(status));
        Ok(lists.collect::<batonlog::Result<Vec<_>>>()?.concat())
    }

    /// Applies to the ledger the store's changes that an import cannot: deletions, resumed approvals and abandoned
    /// children. The ledger is read first, so that the record is at least as new as the ledger's task.
    fn apply_store_changes(&self, history: &History, id: &TaskId) -> Result<()> {
        let task = self.ledger.task(id)?;
        if history.record(id).is_none() && self.store.is_deleted(id) {
            return if task.owner.is_none() { self.cancel_without_chain(&task).map(drop) } else { Ok(()) };
        }
        if task.awaiting.is_empty() && task.cause != Some(Cause::Suspended) {
            return Ok(());
        }
        let Some(item) = self.item(id)? else { return Ok(()) };
        if task.cause == Some(Cause::Suspended) && has_moved_on(&item, &task) {
            self.ledger.send(Resume::new(id))?;
            self.ledger.send(Release::new(id))?;
        }
        for child in given_up(&item, &task) {
            // A child that has completed is not abandoned, because the import will complete it.
            if self.item(child)?.is_some_and(|child| *child.status() != item::Status::Completed) {
                self.ledger.send(Abandon::new(child))?;
            }
        }
        Ok(())
    }

    /// Cancels only this task. Its chain is severed first, since a cancel would end that too. Returns the severed
    /// tasks.
    pub(super) fn cancel_without_chain(&self, task: &TaskInfo) -> Result<Vec<TaskId>> {
        let mut severed = Vec::new();
        for child in &task.awaiting {
            severed.extend(self.ledger.send(Abandon::new(child))?.reply.severed);
        }
        self.ledger.send(Cancel::new(&task.task))?;
        Ok(severed)
    }

    /// Severs a stopped child and its chain, so that its parent no longer waits.
    pub fn abandon(&self, task: &str) -> Result<Vec<TaskId>> {
        let severed = self.ledger.send(Abandon::new(task))?.reply.severed;
        severed
            .iter()
            .rev()
            .chain(&self.ledger.task(task)?.parent)
            .try_for_each(|task| self.sync_record(task))?;
        Ok(severed)
    }
}

/// The children that the ledger's task waits for, and its record no longer does.
pub(super) fn given_up<'a>(item: &'a Item, task: &'a TaskInfo) -> impl Iterator<Item = &'a TaskId> {
    task.awaiting.iter().filter(|child| item.awaited() != Some(child.as_str()))
}

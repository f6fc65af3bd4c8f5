//! Brings the ledger and the store together, after a crash or after a build with no ledger has used the store.
//!
//! No clock decides between them. Neither an end nor a severing is ever taken back, so whichever has one is newer.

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

/// What is left to do. Nothing in it has been started.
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
    /// What it asked.
    pub reason: Option<Text>,
}

impl Window {
    /// Settles handoffs in doubt, takes in what the store has gained or lost, and corrects its records.
    ///
    /// It leaves the work of live windows alone, so it can be called at any time.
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
            // Another window has just taken it up.
            Err(WindowError::Ledger(batonlog::Error::Refused(_))) => Ok(()),
            done => done,
        };

        // Children first, so that those that are left of a deleted parent are not ended with it.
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

    /// Those with the first status, then those with the next, each in order of creation.
    pub(super) fn with_status(&self, statuses: &[Status]) -> Result<Vec<TaskId>> {
        let lists = statuses.iter().map(|&status| self.ledger.tasks(status));
        Ok(lists.collect::<batonlog::Result<Vec<_>>>()?.concat())
    }

    /// Makes the changes that an import cannot. The ledger is read first, so the record is no older than it.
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
            // The import ends one that has reported.
            if self.item(child)?.is_some_and(|child| *child.status() != item::Status::Completed) {
                self.ledger.send(Abandon::new(child))?;
            }
        }
        Ok(())
    }

    /// Cancels a task, and severs its chain, which a cancel would end too. It gives those that it severed.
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

//! Brings the ledger and the store together, after a crash or after a build with no ledger has used the store.
//!
//! Timestamps are not used. A completion or a severing is never undone, so the side that has one is the newer.

use std::collections::HashSet;

use batonlog::command::{Abandon, Resume};
use batonlog::{Cause, DeadChain, HandoffInfo, Status, TaskId, TaskInfo, Text};
use serde::Serialize;

use super::error::{Result, WindowError};
use super::records::Untaken;
use super::state::Window;
use super::unwaiting::Unwaiting;
use crate::history::Source;
use crate::item::{self, Item};
use crate::{Error, History, ImportNote};

const UNFINISHED: &[Status] = &[Status::Delegated, Status::Suspended, Status::Interrupted];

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
    /// The tasks that wait for a person at a live window.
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
        self.recover_for(None)
    }

    /// `needed` is a task that is about to be used, and so is imported even if its parent's folder is away.
    pub(super) fn recover_for(&self, needed: Option<&str>) -> Result<Recovered> {
        let handoffs = self.ledger.recover(&Unwaiting(&self.store))?.handoffs;
        let mut recovered = Recovered { handoffs, ..Recovered::default() };
        self.forget_guessed_mappings()?;
        let history = self.store.read()?;
        let mut problems = Vec::new();
        let mut unless_damaged = |task: &str, done: Result<()>| match done {
            Err(WindowError::Store(error)) => {
                problems.push(ImportNote {
                    task: Some(task.into()),
                    problem: true,
                    message: format!("{error}. {}", error.hint()),
                });
                Ok(())
            }
            // Another window has just taken the task over.
            Err(WindowError::Ledger(batonlog::Error::Refused(_))) => Ok(()),
            done => done,
        };

        for task in self.with_status(UNFINISHED)?.iter().rev() {
            unless_damaged(task, self.apply_store_changes(&history, task))?;
        }
        let mut notes =
            history.import_newer_except(&self.orphans(&history, needed)?, &self.ledger, |_, _| {})?.notes;
        for record in &history.records {
            let (item, has_file) =
                (&record.item, matches!(record.source, Source::File | Source::Leftover { .. }));
            if has_file && *item.status() != item::Status::Completed {
                let untaken = |()| {
                    if item.awaited().is_some() || !item.children.is_empty() {
                        recovered.untaken.extend(self.untaken(&item.id)?);
                    }
                    Ok(())
                };
                // A locked record is left for a later call, and nothing waits for it.
                let synced = match self.is_locked(&item.id) {
                    true => {
                        self.memory().outdated.insert(item.id.as_str().into());
                        Ok(())
                    }
                    false => self.sync_record(&item.id),
                };
                unless_damaged(&item.id, synced.and_then(untaken))?;
            }
        }

        for task in self.with_status(&[Status::Active, Status::Delegated])? {
            let prompts = self.ledger.task(&task)?.questions.into_iter();
            recovered
                .approvals
                .extend(prompts.map(|open| Approval { task: task.clone(), reason: open.text }));
        }
        notes.retain(|note| note.problem);
        problems.retain(|problem| notes.iter().all(|note| note.task != problem.task));
        let mut left = self.ledger.recovery()?;
        left.resumable.retain(|task| history.record(task).is_some());
        let problems = [notes, problems].concat();
        Ok(Recovered { resumable: left.resumable, dead_chains: left.dead_chains, problems, ..recovered })
    }

    /// The tasks with the first status, then the tasks with the next, each list in order of creation.
    pub(super) fn with_status(&self, statuses: &[Status]) -> Result<Vec<TaskId>> {
        let lists = statuses.iter().map(|&status| self.ledger.tasks(status));
        Ok(lists.collect::<batonlog::Result<Vec<_>>>()?.concat())
    }

    /// The records whose parents' folders are away. An import would cut their links for good, so they wait.
    fn orphans<'a>(&self, history: &'a History, needed: Option<&str>) -> Result<HashSet<&'a str>> {
        let mut orphans = HashSet::new();
        for Item { id, parent, .. } in history.records.iter().map(|record| &record.item) {
            let is_away = parent.as_ref().is_some_and(|parent| history.record(parent).is_none());
            if is_away && self.find(id)?.is_none_or(|known| known.parent.is_some()) {
                orphans.insert(id.as_str());
            }
        }
        let above = |id: &&str| history.record(id)?.item.parent.as_deref();
        // The count stops a cycle of parents.
        for id in std::iter::successors(needed, above).take(history.records.len()) {
            if self.find(id)?.is_none() {
                orphans.remove(id);
            }
        }
        Ok(orphans)
    }

    /// Applies to the ledger what an import cannot. The ledger is read first, so that the record is at least as new.
    fn apply_store_changes(&self, history: &History, id: &TaskId) -> Result<()> {
        let mut task = self.ledger.task(id)?;
        // A ledger of format 2 has a suspension for each prompt that was open when its window went.
        if task.cause == Some(Cause::Suspended) {
            self.ledger.send(Resume::new(id))?;
            self.let_go(&self.ledger.task(id)?)?;
            task = self.ledger.task(id)?;
        }
        if history.record(id).is_none() && self.store.is_deleted(id) {
            return if task.owner.is_none() {
                Err(Error::NoRecord { task: id.to_string() }.into())
            } else {
                Ok(())
            };
        }
        self.stop_if_idle(&task)?;
        let Some(item) = self.item(id)?.filter(|_| !task.awaiting.is_empty()) else { return Ok(()) };
        for child in given_up(&item, &task) {
            // A child that has completed is not abandoned, because the import will complete it.
            if self.item(child)?.is_none_or(|child| *child.status() != item::Status::Completed) {
                self.ledger.send(Abandon::new(child))?;
                self.stop_if_idle(&self.ledger.task(id)?)?;
            }
        }
        Ok(())
    }

    /// Severs a stopped child and its chain, so that its parent no longer waits.
    pub fn abandon(&self, task: &str) -> Result<Vec<TaskId>> {
        self.expect_stopped(&self.ledger.task(task)?)?;
        let severed = self.ledger.send(Abandon::new(task))?.reply.severed;
        let parent = self.ledger.task(task)?.parent;
        parent.iter().try_for_each(|parent| self.stop_if_idle(&self.ledger.task(parent)?))?;
        self.sync_soon(severed.iter().rev().chain(&parent));
        Ok(severed)
    }
}

/// The children that the ledger's task waits for, and its record no longer does.
pub(super) fn given_up<'a>(item: &'a Item, task: &'a TaskInfo) -> impl Iterator<Item = &'a TaskId> {
    task.awaiting.iter().filter(|child| item.awaited() != Some(child.as_str()))
}

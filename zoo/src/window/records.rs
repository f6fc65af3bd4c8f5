//! Updates a task's record to match the ledger.
//!
//! A record goes on waiting for a child that has ended until its result is taken, as it does in a build of the
//! extension with no ledger. Either build then names the child in `completedByChildId`. So the record says whether the
//! parent has the result, whichever build delivered it.

use batonlog::{Cause, Link, TaskId, TaskInfo};
use serde::Serialize;

use super::error::{Result, WindowError};
use super::state::Window;
use crate::item::{Item, Status};
use crate::json::{Object, quote};
use crate::ledger_view::is_done;
use crate::task_file::{self, TaskFile};
use crate::{Error, disk, lock};

/// A child's result, which its parent has not taken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Untaken {
    /// The task that waits for the result.
    pub parent: TaskId,
    /// The child that has ended.
    pub child: TaskId,
    /// All of the result, however long.
    pub result: Option<String>,
}

/// What a task's record should be waiting for, according to the ledger.
enum WaitReason {
    Nothing,
    Child,
    Result(Box<TaskInfo>),
}

impl Window {
    pub(super) fn sync_record(&self, task: &str) -> Result<()> {
        self.sync_record_with(task, |_, _| {})
    }

    /// Updates records that the call does not need. One that is locked is left for a later call, and not waited for.
    pub(super) fn sync_soon<'a>(&self, tasks: impl IntoIterator<Item = &'a TaskId>) {
        let earlier = std::mem::take(&mut self.memory().outdated);
        for task in tasks.into_iter().cloned().chain(earlier) {
            if self.is_locked(&task)
                || matches!(self.sync_record(&task), Err(WindowError::Store(Error::Locked { .. })))
            {
                self.memory().outdated.insert(task);
            }
        }
    }

    /// Corrects the record of a running task's parent, since the extension hands a result back only if that waits.
    pub(super) fn sync_parent(&self, task: &TaskInfo) {
        if self.owns(task) && task.link == Some(Link::Awaited) {
            self.sync_soon(&task.parent);
        }
    }

    pub(super) fn is_locked(&self, task: &str) -> bool {
        self.store
            .record_path(task)
            .is_ok_and(|path| lock::state(&lock::path_of(&path)) == lock::LockState::Held)
    }

    /// Applies `edit` to the task's record, and then updates the record to match the ledger. Writes only if the text
    /// changes.
    pub(super) fn sync_record_with(&self, task: &str, edit: impl Fn(&Item, &mut Object)) -> Result<()> {
        let path = self.store.record_path(task)?;
        match task_file::own_file(&path, task)? {
            Some(file) if self.corrected(&file, &edit)?.is_none() => return Ok(()),
            None if !task_file::has_folder(&path)? => return Ok(()),
            _ => {}
        }
        // Ask the ledger again under the lock, so that if two windows race, the later write has the later state.
        let lock = self.store.lock(&path)?;
        let Some(file) = task_file::latest(&path, task)? else { return Ok(()) };
        // A record that a crash displaced is written back, changed or not.
        let text = self.corrected(&file, &edit)?.unwrap_or(file.text);
        lock.replace(Some(text.as_bytes()))?;
        drop(lock);
        self.wrote(task);
        Ok(())
    }

    pub(super) fn wrote(&self, task: &str) {
        self.memory().written.insert(task.into());
        disk::trigger_rescan(self.store.path());
    }

    /// Reads a task's record, after waiting for any write that has it displaced.
    pub(super) fn item(&self, task: &str) -> Result<Option<Item>> {
        let file = match task_file::own_file(&self.store.record_path(task)?, task)? {
            None => self.store.read_fresh(task)?,
            found => found,
        };
        Ok(file.map(|file| file.item))
    }

    /// The result that a task has yet to take, as things are now. Asking takes nothing, and changes nothing.
    pub fn untaken(&self, parent: &str) -> Result<Option<Untaken>> {
        let (Some(task), Some(item)) = (self.find(parent)?, self.item(parent)?) else { return Ok(None) };
        let WaitReason::Result(child) = self.wait(&item, &task)? else { return Ok(None) };
        let record = self.item(&child.task).ok().flatten();
        let result = child
            .result
            .map(|start| record.and_then(|item| whole(&item, &start)).unwrap_or_else(|| start.to_string()));
        Ok(Some(Untaken { parent: task.task, child: child.task, result }))
    }

    /// The text that the record should have, or `None` if it has that text already.
    fn corrected(&self, file: &TaskFile, edit: impl Fn(&Item, &mut Object)) -> Result<Option<String>> {
        let path = self.store.record_path(&file.item.id)?;
        let mut record = Object::parse(&file.text).map_err(Error::malformed(&path))?;
        edit(&file.item, &mut record);
        let edited = record.is_changed().then(|| Item::parse(&record.render())).transpose();
        let edited = edited.map_err(Error::malformed(&path))?;
        if let Some(task) = self.find(&file.item.id)? {
            self.correct(&mut record, edited.as_ref().unwrap_or(&file.item), &task)?;
        }
        Ok(record.is_changed().then(|| record.render()).filter(|text| *text != file.text))
    }

    fn correct(&self, record: &mut Object, item: &Item, task: &TaskInfo) -> Result<()> {
        let waits = !matches!(self.wait(item, task)?, WaitReason::Nothing);
        if !waits && item.awaited().is_some() {
            stop_waiting(record);
        } else if let Some(child) = self.forgotten_child(item, task).filter(|_| waits) {
            record.set("awaitingChildId", quote(child));
            record.set("delegatedToId", quote(child));
        }
        // While a handoff is open, the record is its evidence.
        if task.handoff.is_some() {
            return Ok(());
        }
        let status = status(item, task, waits, task.owner.is_some());
        if status == *item.status() {
            return Ok(());
        }
        record.set("status", quote(status.name()));
        if status == Status::Completed {
            record.remove("pendingAction");
            if let Some(result) = task.result.as_ref().filter(|result| whole(item, result).is_none()) {
                record.set("completionResultSummary", quote(result));
            }
        }
        Ok(())
    }

    fn wait(&self, item: &Item, task: &TaskInfo) -> Result<WaitReason> {
        let child = item.awaited().or_else(|| self.forgotten_child(item, task));
        let Some(child) = child.filter(|_| !is_done(task)) else { return Ok(WaitReason::Nothing) };
        if task.handoff.iter().chain(&task.awaiting).any(|awaited| awaited.as_str() == child) {
            return Ok(WaitReason::Child);
        }
        Ok(match self.find(child)?.filter(|child| child.parent.as_ref() == Some(&task.task)) {
            // A build with no ledger has delegated, and the next recovery brings that in. Or the child's folder is away.
            None => WaitReason::Child,
            Some(child) if child.link != Some(Link::Awaited) => WaitReason::Nothing,
            Some(child) if is_done(&child) => WaitReason::Result(Box::new(child)),
            Some(child) if child.outcome.is_some() => WaitReason::Nothing,
            Some(_) => WaitReason::Child,
        })
    }

    /// The last child, if the record has stopped waiting for it though it runs or has a result to give. A build with no
    /// ledger does that at start-up, to the parent of a child that another window is running.
    fn forgotten_child<'a>(&self, item: &'a Item, task: &TaskInfo) -> Option<&'a str> {
        let child = item.children.last().filter(|_| item.awaited().is_none())?;
        let has_result = item.completed_by.as_ref() != Some(child)
            && task
                .inbox
                .iter()
                .any(|delivery| delivery.child.as_str() == child && delivery.result.is_some());
        let is_awaited = task.awaiting.iter().any(|awaited| awaited.as_str() == child);
        if !has_result && (!is_awaited || self.find(child).ok()??.owner.is_none()) {
            return None;
        }
        // A child that a person has abandoned no longer names its parent.
        let record = self.item(child).ok()??;
        (record.parent.as_ref() == Some(&item.id)).then_some(child)
    }
}

/// The record's copy of a result, of which the ledger may have only the `start`.
fn whole(item: &Item, start: &str) -> Option<String> {
    item.summary.as_ref().map(|summary| summary.get()).filter(|summary| summary.starts_with(start))
}

pub(super) fn stop_waiting(record: &mut Object) {
    record.remove("awaitingChildId");
    record.remove("delegatedToId");
}

fn status(item: &Item, task: &TaskInfo, waits: bool, is_running: bool) -> Status {
    // The extension lets no interrupted task delegate, so like the extension we mark only children as interrupted.
    let is_stopped_child =
        task.link.is_some_and(|link| link == Link::Awaited || task.cause != Some(Cause::Imported));
    match item.status() {
        Status::Completed => Status::Completed,
        _ if is_done(task) => Status::Completed,
        // The extension hands back no result from a task that is `delegated`.
        _ if is_running => Status::Active,
        _ if waits => Status::Delegated,
        _ if is_stopped_child => Status::Interrupted,
        Status::Delegated if task.link.is_some() => Status::Interrupted,
        Status::Delegated => Status::Active,
        written => written.clone(),
    }
}

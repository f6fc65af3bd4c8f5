//! Takes ownership of a task for this window, whether the task is new, known only to the store, or in the ledger.

use batonlog::command::{Ack, Resume, Start};
use batonlog::limits::TEXT_BYTES_MAX;
use batonlog::{Code, Refusal, TaskId, TaskInfo};

use super::error::Result;
use super::records::Untaken;
use super::recovery::given_up;
use super::state::Window;
use crate::Error;
use crate::import::has_moved_on;
use crate::item::{Item, Status};
use crate::json::quote;
use crate::truncate::truncate;

impl Window {
    /// Starts a root task. If the task's record already has links or a status, an import will bring the task in
    /// instead.
    pub(super) fn start_new(&self, mut start: Start) -> Result<TaskId> {
        let item = start.task.as_ref().map(|task| self.item(task)).transpose()?.flatten();
        match (&item, &start.task) {
            (Some(item), Some(task)) if has_history(item) => return Ok(task.clone()),
            (None, Some(task)) if start.title.is_none() => {
                return Err(batonlog::Error::from(Refusal::unknown_task(task)).into());
            }
            _ => {}
        }
        let prompt = start.title.take().or_else(|| Some(item.as_ref()?.title.as_ref()?.get().into()));
        start.title = prompt.as_deref().map(|prompt| truncate(prompt, TEXT_BYTES_MAX).into());
        start.mode = start.mode.or_else(|| Some(item.as_ref()?.mode.as_deref()?.into()));
        let started = match (self.ledger.send(start), item) {
            // Another window has just imported the task.
            (Err(batonlog::Error::Refused(refusal)), Some(item)) if refusal.code == Code::TaskExists => {
                return Ok(item.id.into());
            }
            (started, _) => started?.reply,
        };
        if self.store.write_root(&started.task, prompt.as_deref(), &started.context)? {
            self.wrote(&started.task);
        }
        Ok(started.task)
    }

    /// Reads a task from the ledger, after a recovery if the task's record is newer than the ledger.
    pub(super) fn caught_up(&self, task: &str) -> Result<TaskInfo> {
        let is_current = |known: &TaskInfo, item: &Item| {
            known.owner.is_some() || !has_moved_on(item, known) && given_up(item, known).next().is_none()
        };
        match (self.find(task)?, self.item(task)?) {
            (Some(known), Some(item)) if is_current(&known, &item) => return Ok(known),
            (Some(_), None) => return Err(Error::NoRecord { task: task.into() }.into()),
            (None, None) => {}
            (_, Some(_)) => drop(self.recover()?),
        }
        Ok(self.ledger.task(task)?)
    }

    /// Makes this window the task's owner, and updates the task's record to match.
    pub(super) fn own(&self, task: &str, reopen: bool) -> Result<TaskInfo> {
        if !self.owns(&self.caught_up(task)?) {
            self.ledger.send(Resume::new(task).reopen(reopen))?;
            self.memory().asking.remove(task);
        }
        self.sync_record_with(task, |item, record| {
            if reopen && *item.status() == Status::Completed {
                record.set("status", quote(Status::Active.name()));
            }
        })?;
        Ok(self.ledger.task(task)?)
    }

    /// Acknowledges the task's inbox up to the result that the task has yet to take, and returns that result.
    pub(super) fn acknowledge(&self, task: &str) -> Result<Option<Untaken>> {
        let (inbox, untaken) = (self.ledger.task(task)?.inbox, self.untaken(task)?);
        let heard =
            inbox.iter().take_while(|it| untaken.as_ref().is_none_or(|untaken| untaken.child != it.child));
        if let Some(last) = heard.last() {
            self.ledger.send(Ack::new(task, last.n))?;
        }
        Ok(untaken)
    }
}

/// Whether `item` holds more than the record that the extension writes for a new top-level task.
fn has_history(item: &Item) -> bool {
    item.parent.is_some() || !item.children.is_empty() || *item.status() != Status::Active
}

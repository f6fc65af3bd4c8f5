//! Takes ownership of a task for this window, whether the task is new, known only to the store, or in the ledger.

use batonlog::command::{Ack, Interrupt, Release, Resume, Start};
use batonlog::limits::TEXT_BYTES_MAX;
use batonlog::{Cause, Code, Context, Intent, Refusal, TaskId, TaskInfo};

use super::error::Result;
use super::profiles::Profiles;
use super::records::Untaken;
use super::recovery::given_up;
use super::state::Window;
use super::switching::CLEARED;
use crate::Error;
use crate::import::has_moved_on;
use crate::item::{Item, Status};
use crate::json::quote;
use crate::truncate::truncate;

impl Window {
    /// Starts a root task. If the task's record already has links or a status, an import will bring the task in
    /// instead.
    pub(super) fn start_new(&self, mut start: Start, profiles: Option<&Profiles>) -> Result<TaskId> {
        let item = start.task.as_ref().map(|task| self.item(task)).transpose()?.flatten();
        match (&item, &start.task) {
            (Some(item), Some(task)) if has_history(item) => return Ok(task.clone()),
            (None, Some(task)) if start.title.is_none() => {
                return Err(Refusal::unknown_task(task).into());
            }
            _ => {}
        }
        let prompt = start.title.take().or_else(|| Some(item.as_ref()?.title.as_ref()?.get().into()));
        start.title = prompt.as_deref().map(|prompt| truncate(prompt, TEXT_BYTES_MAX).into());
        start.mode = start.mode.or_else(|| Some(item.as_ref()?.mode.as_deref()?.into()));
        // A top-level task starts on what the person has selected, whatever its mode maps to.
        let selected = item.as_ref().and_then(|item| item.profile.as_deref()).map(Intent::set);
        let selected =
            selected.or_else(|| Some(profiles?.current().cloned().map_or(Intent::Clear, Intent::Set)));
        let (requested, mut base) = (start.profile.take().or(selected), Context::default());
        base.profile =
            profiles.map_or(self.ledger.profiles()?.current, |profiles| profiles.current().cloned());
        let wanted = (start.mode.as_ref(), requested.as_ref(), start.catalog.as_ref());
        let (choice, is_cleared) = self.choose(&base, wanted, profiles)?;
        start.profile = Some(choice.context.profile.map_or(Intent::Clear, Intent::Set));
        start.catalog = profiles.map(Profiles::catalog).or(start.catalog);
        if is_cleared {
            start = start.label(CLEARED.0, CLEARED.1);
        }
        if let Some(task) = start.task.as_ref().filter(|_| item.is_none()) {
            self.store.expect_unlocked(task)?;
        }
        let has_record = item.is_some();
        let started = match (self.ledger.send(start), item) {
            // Another window has just imported the task.
            (Err(batonlog::Error::Refused(refusal)), Some(item)) if refusal.code == Code::TaskExists => {
                return Ok(item.id.into());
            }
            (started, _) => started?.reply,
        };
        if !has_record && self.store.write_root(&started.task, prompt.as_deref(), &started.context)? {
            self.wrote(&started.task);
        }
        Ok(started.task)
    }

    /// Reads a task from the ledger, after a recovery if its record is newer or its window died in a handoff.
    pub(super) fn caught_up(&self, task: &str) -> Result<TaskInfo> {
        let is_current = |known: &TaskInfo, item: &Item| {
            let is_behind = has_moved_on(item, known) || given_up(item, known).next().is_some();
            known.owner.is_some() || !is_behind && known.handoff.is_none()
        };
        match (self.find(task)?, self.item(task)?) {
            (Some(known), Some(item)) if is_current(&known, &item) => return Ok(known),
            (Some(_), None) => return Err(Error::NoRecord { task: task.into() }.into()),
            (None, None) => {}
            (_, Some(_)) => drop(self.recover_for(Some(task))?),
        }
        Ok(self.ledger.task(task)?)
    }

    /// Makes this window the task's owner, and updates the task's record to match.
    pub(super) fn own(&self, task: &str, reopen: bool) -> Result<TaskInfo> {
        let before = self.caught_up(task)?;
        if !self.owns(&before) {
            self.expect_no_other_owner(&before)?;
            self.expect_no_other_window_in_chain(&before)?;
            if let Some(parent) = before.parent.as_ref().filter(|_| reopen && before.outcome.is_some()) {
                self.expect_taken(parent, Some(task))?;
            }
            self.store.expect_unlocked(task)?;
            self.ledger.send(Resume::new(task).reopen(reopen))?;
            // Another window may have taken a task of the chain in the same moment.
            let taken = self.ledger.task(task)?;
            if let Err(refusal) = self.expect_no_other_window_in_chain(&taken) {
                self.let_go(&taken)?;
                return Err(refusal);
            }
        }
        self.sync_record_with(task, |item, record| {
            if reopen && *item.status() == Status::Completed {
                record.set("status", quote(Status::Active.name()));
            }
        })?;
        let owned = self.ledger.task(task)?;
        self.sync_parent(&owned);
        Ok(owned)
    }

    /// Gives up a task that this window owns. No worker claims a conversation, so an idle one counts as stopped by a
    /// person. One that waits on a child, or has a result to take, is only released.
    pub(super) fn let_go(&self, task: &TaskInfo) -> Result<()> {
        if task.awaiting.is_empty() && self.untaken(&task.task).ok().flatten().is_none() {
            self.ledger.send(Interrupt::new(&task.task).run(task.run))?;
        } else {
            self.ledger.send(Release::new(&task.task).run(task.run))?;
        }
        Ok(())
    }

    /// Marks a task as stopped if its window has gone and it has nothing to do, so that `stuck` does not list it.
    pub(super) fn stop_if_idle(&self, task: &TaskInfo) -> Result<()> {
        let is_left = matches!(
            task.cause,
            Some(Cause::HostDied | Cause::HostLeft | Cause::Released | Cause::NotStarted)
        );
        if is_left && !task.stopped && task.awaiting.is_empty() && self.untaken(&task.task)?.is_none() {
            self.ledger.send(Interrupt::new(&task.task).run(task.run))?;
        }
        Ok(())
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

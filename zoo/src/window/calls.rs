//! The methods that the extension calls when something happens to a task. A method changes the ledger first, and then
//! updates the records to match.

use batonlog::command::{Answer, Ask, Charge, Complete, Delegate, Release, Start};
use batonlog::limits::{RESULT_BYTES_MAX, TEXT_BYTES_MAX};
use batonlog::{Context, HandedOff, Mirror, Spent, Status, TaskId, TaskInfo, Usd};
use serde::Serialize;

use super::error::Result;
use super::profiles::Profiles;
use super::records::{Untaken, stop_waiting};
use super::state::Window;
use super::switching::{CLEARED, is_cleared};
use crate::Store;
use crate::item::Item;
use crate::json::quote;
use crate::truncate::truncate;

/// A task that this window may now run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Running {
    /// The task's id.
    pub task: TaskId,
    /// The number of the task's run.
    pub run: u64,
    /// A child's result that the task must take before it goes on.
    pub untaken: Option<Untaken>,
    /// The mode and the profile that the task runs under.
    pub context: Context,
    /// Whether that profile has yet to be made the window's global one.
    pub needs_mirror: bool,
}

/// What a completion did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Completion {
    /// The parent that waits for the result, if one does.
    pub parent: Option<TaskId>,
}

impl Window {
    /// Makes this window the one that runs a task, be it new, stopped, waiting for approval or completed.
    ///
    /// For a known task, only the id in `start` is used. A new task with no record needs a `title`, of any length.
    pub fn start(&self, start: Start) -> Result<Running> {
        self.start_with(start, None)
    }

    /// Like [`start`](Self::start), for a host that passes its profiles. A new task gets the current one. A task
    /// whose profile has been deleted is refused.
    pub fn start_with(&self, start: Start, profiles: Option<&Profiles>) -> Result<Running> {
        let task = match &start.task {
            Some(task) if self.find(task)?.is_some() => task.clone(),
            _ => self.start_new(start, profiles)?,
        };
        let before = self.caught_up(&task)?;
        if let Some(profiles) = profiles {
            profiles.expect_usable(self.context_of(&before, Some(profiles))?.profile.as_ref())?;
        }
        let owned = self.own(&task, true)?;
        self.close_prompts(&owned)?;
        let context = self.follow_record(&owned, profiles)?;
        if profiles.is_some() && !self.owns(&before) {
            // The window was showing another task's profile. Switching to its own makes this task's mirror pending.
            self.tell_ledger(&owned, &context, profiles)?;
        }
        let needs_mirror = matches!(self.ledger.task(&task)?.mirror, Some(Mirror::Pending | Mirror::Stale));
        self.sync_soon([]);
        Ok(Running { untaken: self.acknowledge(&task)?, task, run: owned.run, context, needs_mirror })
    }

    /// Hands off to a child, which this window then runs, and releases the parent. The `title` may have any length.
    ///
    /// The parent need not be owned by this window, but must not be owned by another. A dead chain beneath the parent
    /// is severed. The child gets a profile only if one is requested, or the ledger is configured with its mode's.
    pub fn delegate(&self, delegate: Delegate) -> Result<HandedOff> {
        self.delegate_with(delegate, None)
    }

    /// Like [`delegate`](Self::delegate), but chooses the child's profile from the extension's.
    pub fn delegate_with(&self, mut delegate: Delegate, profiles: Option<&Profiles>) -> Result<HandedOff> {
        let parent = delegate.parent.clone();
        self.caught_up(&parent)?;
        self.expect_taken(&parent, None)?;
        let owned = self.own(&parent, false)?;
        let base = self.follow_record(&owned, profiles)?;
        let wanted = (delegate.mode.as_ref(), delegate.profile.as_ref(), delegate.catalog.as_ref());
        let (choice, cleared) = self.choose(&base, wanted, profiles)?;
        delegate.profile = Some(choice.intent);
        delegate.catalog = profiles.map(Profiles::catalog).or(delegate.catalog);
        if cleared != is_cleared(&owned) {
            delegate =
                if cleared { delegate.label(CLEARED.0, CLEARED.1) } else { delegate.forget_label(CLEARED.0) };
        }
        // A handoff cannot be made again once it has begun, so it begins with the lock free, and then waits any out.
        self.store.expect_unlocked(&parent)?;
        let patient = Store { lock_timeout: None, ..self.store.clone() };
        let mut handed = patient.hand_off(&self.ledger, delegate).map_err(Box::new)?;
        handed.source = choice.source;
        self.memory().written.extend([parent.clone(), handed.task.clone()]);
        // The child exists now, so the call must not fail. If any of the following fails, the next recovery makes up
        // for it.
        let _ = self.acknowledge(&parent).and_then(|_| Ok(self.ledger.send(Release::new(&parent))?));
        self.sync_soon(handed.severed.iter().rev().chain([&parent]));
        Ok(handed)
    }

    /// Ends a task with a result of any length. If the task has already ended, only returns the parent that waits for
    /// it.
    pub fn complete(&self, task: &str, result: Option<&str>) -> Result<Completion> {
        let start = result.map(|result| truncate(result, RESULT_BYTES_MAX));
        let mut severed = Vec::new();
        if self.caught_up(task)?.outcome.is_none() {
            self.expect_taken(task, None)?;
            // The extension reads no messages, so one that a person has sent must not hold the task up.
            let mut complete = Complete::new(task).run(self.own(task, false)?.run).leave_unread(true);
            complete.result = start.map(Into::into);
            severed = self.ledger.send(complete)?.reply.severed;
        }
        self.sync_soon(severed.iter().rev());
        let ended = self.ledger.task(task)?;
        let whole = result.filter(|_| ended.result.as_deref() == start);
        self.sync_record_with(task, |item, record| {
            let is_new = |result: &&str| item.summary.as_ref().is_none_or(|summary| summary.get() != *result);
            whole.filter(is_new).inspect(|result| record.set("completionResultSummary", quote(result)));
        })?;
        let Some(parent) = ended.parent else { return Ok(Completion { parent: None }) };
        let untaken = self.untaken(&parent)?.filter(|untaken| untaken.child.as_str() == task);
        Ok(Completion { parent: untaken.map(|untaken| untaken.parent) })
    }

    /// Records that the task's conversation now has its child's result, so that the task's record stops waiting.
    pub fn take(&self, task: &str) -> Result<()> {
        self.own(task, false)?;
        if let Some(Untaken { child, result, .. }) = self.untaken(task)? {
            self.sync_record_with(task, |_, record| {
                stop_waiting(record);
                record.set("completedByChildId", quote(&child));
                record.set("completionResultSummary", quote(result.as_deref().unwrap_or_default()));
            })?;
        }
        self.acknowledge(task).map(drop)
    }

    /// Records that a task waits for a person at this window's screen, until it is started or stopped. The window
    /// keeps the task meanwhile, and the question goes when the window does.
    pub fn await_approval(&self, task: &str, reason: Option<&str>) -> Result<()> {
        let owned = self.own(task, false)?;
        self.close_prompts(&owned)?;
        // An answer stands for good, so each prompt needs a new name.
        let mut ask =
            Ask::new(task, format!("approval {}", self.ledger.head()?.position)).local(true).run(owned.run);
        ask.text = reason.map(|reason| truncate(reason, TEXT_BYTES_MAX).into());
        Ok(self.ledger.send(ask).map(drop)?)
    }

    fn close_prompts(&self, task: &TaskInfo) -> Result<()> {
        for open in task.questions.iter().filter(|open| open.local) {
            self.ledger.send(Answer::new(&task.task, &open.question))?;
        }
        Ok(())
    }

    /// Stops a task that this window runs, and leaves any other as it is. The task's child keeps running.
    pub fn stop(&self, task: &str) -> Result<()> {
        let Some(known) = self.find(task)? else { return Ok(()) };
        if self.owns(&known) {
            self.sync_parent(&known);
            self.let_go(&known)?;
        }
        self.sync_record(task)
    }

    /// Takes what a task has spent in all, as the extension counts it, and charges whatever is new in that.
    pub fn spent(&self, task: &str, total: Spent) -> Result<()> {
        if total == Spent::default() {
            return Ok(());
        }
        let known = self.find(task)?.map_or_else(|| self.caught_up(task), Ok)?;
        self.sync_parent(&known);
        let new = total.minus(known.spent);
        if new != Spent::default() {
            let mut charge = Charge::new(task);
            // The extension counts nothing for a model whose price it does not know, so zero is no price.
            charge.usd = (total.usd != Usd::default()).then(|| new.usd.to_f64());
            self.ledger.send(charge.tokens_in(new.tokens_in).tokens_out(new.tokens_out))?;
        }
        self.sync_record_with(task, |Item { usage, .. }, record| {
            if Some(total.usd) > Usd::new(usage.usd) {
                record.set("totalCost", total.usd.to_f64().to_string());
            }
            let tokens = [
                ("tokensIn", total.tokens_in, usage.tokens_in),
                ("tokensOut", total.tokens_out, usage.tokens_out),
            ];
            for (key, count, _) in tokens.into_iter().filter(|(_, count, written)| count > written) {
                record.set(key, count.to_string());
            }
        })
    }

    /// Stops this window's tasks. Close the ledger next.
    pub fn leave(&self) -> Result<()> {
        let mut left = Vec::new();
        for task in self.with_status(&[Status::Active, Status::Delegated])? {
            let task = self.ledger.task(task)?;
            if self.owns(&task) {
                self.let_go(&task)?;
                left.push(task.task);
            }
        }
        self.sync_soon(&left);
        Ok(())
    }
}

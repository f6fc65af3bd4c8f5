//! The methods that the extension calls when something happens to a task. A method changes the ledger first, and then
//! updates the records to match.

use batonlog::command::{Ack, Cancel, Charge, Complete, Delegate, Erase, Interrupt, Release, Start, Suspend};
use batonlog::limits::{RESULT_BYTES_MAX, TEXT_BYTES_MAX};
use batonlog::{HandedOff, Spent, Status, TaskId, TaskInfo, Usd};
use serde::Serialize;

use super::error::Result;
use super::records::{Untaken, stop_waiting};
use super::state::Window;
use crate::import::unless_unknown;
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
        let task = match &start.task {
            Some(task) if self.find(task)?.is_some() => task.clone(),
            _ => self.start_new(start)?,
        };
        let run = self.own(&task, true)?.run;
        Ok(Running { untaken: self.acknowledge(&task)?, task, run })
    }

    /// Hands off to a child, which this window then runs, and releases the parent. The `title` may have any length.
    ///
    /// The parent need not be owned by this window, but must not be owned by another. A dead chain beneath the parent
    /// is severed.
    pub fn delegate(&self, delegate: Delegate) -> Result<HandedOff> {
        let parent = delegate.parent.clone();
        self.own(&parent, false)?;
        let handed = self.store.hand_off(&self.ledger, delegate).map_err(Box::new)?;
        self.memory().written.extend([parent.clone(), handed.task.clone()]);
        // The child exists now, so the call must not fail. If any of the following fails, the next recovery makes up
        // for it.
        let _ = self.acknowledge(&parent);
        let _ = self.ledger.send(Release::new(&parent));
        for task in handed.severed.iter().rev() {
            let _ = self.sync_record(task);
        }
        Ok(handed)
    }

    /// Ends a task with a result of any length. If the task has already ended, only returns the parent that waits for
    /// it.
    pub fn complete(&self, task: &str, result: Option<&str>) -> Result<Completion> {
        if self.caught_up(task)?.outcome.is_none() {
            let mut complete = Complete::new(task).run(self.own(task, false)?.run);
            complete.result = result.map(|result| truncate(result, RESULT_BYTES_MAX).into());
            let severed = self.ledger.send(complete)?.reply.severed;
            self.sync_record_with(task, |_, record| {
                result.into_iter().for_each(|result| record.set("completionResultSummary", quote(result)));
            })?;
            severed.iter().rev().try_for_each(|task| self.sync_record(task))?;
        }
        self.sync_record(task)?;
        let Some(parent) = self.ledger.task(task)?.parent else { return Ok(Completion { parent: None }) };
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

    /// Suspends a task until it is started or stopped. The suspension outlasts the window, and a parent that delegates
    /// again does not sever the task.
    pub fn await_approval(&self, task: &str, reason: Option<&str>) -> Result<()> {
        let TaskInfo { task, run, inbox, .. } = self.own(task, false)?;
        // A task with an inbox may not be suspended. Acknowledging is safe, because the record still shows an untaken
        // result.
        if let Some(last) = inbox.last() {
            self.ledger.send(Ack::new(&task, last.n))?;
        }
        let mut suspend = Suspend::new(&task).run(run);
        suspend.reason = reason.map(|reason| truncate(reason, TEXT_BYTES_MAX).into());
        self.ledger.send(suspend)?;
        self.memory().asking.insert(task, run);
        Ok(())
    }

    /// Stops a task that this window runs or has suspended for approval, and leaves any other as it is. The task's
    /// child keeps running.
    pub fn stop(&self, task: &str) -> Result<()> {
        let Some(mut info) = self.find(task)? else { return Ok(()) };
        if self.is_asking(&info) {
            info = self.own(task, false)?;
        }
        if self.owns(&info) && info.awaiting.is_empty() {
            self.ledger.send(Interrupt::new(task).run(info.run))?;
        } else if self.owns(&info) {
            self.ledger.send(Release::new(task).run(info.run))?;
        }
        self.sync_record(task)
    }

    /// Takes what a task has spent in all, as the extension counts it, and charges whatever is new in that.
    pub fn spent(&self, task: &str, total: Spent) -> Result<()> {
        if total == Spent::default() {
            return Ok(());
        }
        let known = self.find(task)?.map_or_else(|| self.caught_up(task), Ok)?;
        let new = total.minus(known.spent);
        if new != Spent::default() {
            let charge = Charge::new(task).usd(new.usd.to_f64());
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

    /// Ends a task, with `all` its descendants too, erases their texts and removes their records. Returns their ids.
    ///
    /// The rest of their folders is the extension's to remove.
    pub fn delete(&self, task: &str, all: bool) -> Result<Vec<TaskId>> {
        let known = self.find(task)?;
        let severed = match &known {
            Some(_) if all => self.ledger.send(Cancel::new(task).all(true)).map(|_| Vec::new())?,
            Some(known) => self.cancel_without_chain(known)?,
            None => Vec::new(),
        };
        // Even an unknown id may name a handoff that was rolled back, which has a title too.
        let erased = unless_unknown(self.ledger.send(Erase::new(task).all(all)))?;
        let deleted =
            erased.filter(|_| known.is_some()).map_or_else(|| vec![task.into()], |done| done.reply.erased);
        for task in deleted.iter().rev() {
            self.store.remove_record(task)?;
            self.wrote(task);
        }
        severed.iter().rev().try_for_each(|task| self.sync_record(task))?;
        if let Some(parent) = known.and_then(|known| known.parent) {
            // The parent's record has a copy of the last result that it took, which must be erased too.
            self.sync_record_with(&parent, |item, record| {
                if item.completed_by.as_deref() == Some(task) {
                    record.remove("completionResultSummary");
                }
            })?;
        }
        Ok(deleted)
    }

    /// Releases this window's tasks, and marks them stopped. An approval goes on waiting. Close the ledger next.
    pub fn leave(&self) -> Result<()> {
        let mut left: Vec<TaskId> = std::mem::take(&mut self.memory().asking).into_keys().collect();
        for task in self.with_status(&[Status::Active, Status::Delegated])? {
            if self.owns(&self.ledger.task(&task)?) {
                self.ledger.send(Release::new(&task))?;
                left.push(task);
            }
        }
        left.iter().map(|task| self.sync_record(task)).fold(Ok(()), Result::and)
    }
}

//! The rules of the commands that give a task an owner or take its owner away.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::chains::with_below;
use super::guards::completed;
use super::hosts::{disown, doubt};
use super::{RuleResult, Rules};
use crate::command::{Claim, Decline, Interrupt, Kill, Release, Resume, Suspend};
use crate::reply::{Accepted, Claimed, ClaimedTask, Resumed};
use crate::{Cause, Code, Event, Join, Link, Lookup, Refusal, Task, View};

impl<V: View> Rules<'_, V> {
    pub(super) fn interrupt(&mut self, command: &Interrupt) -> RuleResult<Accepted> {
        let task = self.find(&command.task, command.run)?;
        for task in with_below(self.view, task, command.all == Some(true)) {
            let task = task?;
            if task.owner().is_some() || task.is_suspended() {
                let interrupted = Event::Interrupted { task: task.id.clone(), cause: Cause::Interrupted };
                self.events.extend(disown(self.view, &task, interrupted)?);
            } else if task.is_left() {
                self.events.push(Event::Stopped { task: task.id.clone() });
            }
        }
        Ok(Accepted::PLAIN)
    }

    pub(super) fn kill(&mut self, command: &Kill) -> RuleResult<Accepted> {
        let task = self.find(&command.task, command.run)?;
        if task.owner().is_some() {
            let killed = Event::Killed { task: task.id.clone(), cause: Cause::Killed };
            self.events.extend(disown(self.view, &task, killed)?);
        }
        Ok(Accepted::PLAIN)
    }

    pub(super) fn decline(&mut self, command: &Decline) -> RuleResult<Accepted> {
        let task = self.own(&command.task, command.run)?;
        self.no_open_handoff(&task)?;
        self.events.push(Event::Interrupted { task: task.id.clone(), cause: Cause::NotStarted });
        Ok(Accepted::PLAIN)
    }

    pub(super) fn release(&mut self, command: &Release) -> RuleResult<Accepted> {
        let task = self.own(&command.task, command.run)?;
        self.events.extend(disown(self.view, &task, Event::Released { task: task.id.clone() })?);
        Ok(Accepted::PLAIN)
    }

    pub(super) fn suspend(&mut self, command: &Suspend) -> RuleResult<Accepted> {
        let task = self.own(&command.task, command.run)?;
        self.no_open_handoff(&task)?;
        if task.has_mail() {
            let hint =
                "Read its `messages` and `inbox`, and `ack` them. What it would wait for may be there.";
            return Err(Refusal::about(Code::Unread, &task, " and has something unread", hint).into());
        }
        self.events.push(Event::Suspended { task: task.id.clone(), reason: command.reason.clone() });
        Ok(Accepted::PLAIN)
    }

    pub(super) fn resume(&mut self, command: &Resume) -> RuleResult<Resumed> {
        let task = self.find(&command.task, None)?;
        match task.owner() {
            None if task.is_completed() && command.reopen != Some(true) => Err(completed(&task).into()),
            None if task.is_completed() => self.reopen(&task, command.join.unwrap_or(Join::Background)),
            Some(owner) if owner.id == self.caller.id => Ok(Resumed { run: task.run, severed: Vec::new() }),
            Some(owner) if command.take != Some(true) => {
                let but = format!(" and belongs to host {}, which is alive", owner.name);
                let hint = "Leave it there, or resume it with `take` to move it here.";
                Err(Refusal::about(Code::AlreadyOwned, &task, but, hint).into())
            }
            _ => Ok(Resumed { run: self.take(&task)?, severed: Vec::new() }),
        }
    }

    pub(super) fn claim(&mut self, command: &Claim) -> RuleResult<Claimed> {
        let wanted = command.labels.clone().unwrap_or_default();
        let has_labels = |task: &Arc<Task>| task.labels.include(&wanted);
        let mut ready = self.view.ready().map(|id| self.view.linked(id));
        let Some(oldest) = ready.find(|task| task.as_ref().map_or(true, has_labels)).transpose()? else {
            return Ok(Claimed { tasks: Vec::new() });
        };
        let mut taken = BTreeMap::new();
        for id in self.view.ready_under(oldest.root()) {
            let mut next = Some(self.view.linked(&id)?);
            while let Some(task) = next.filter(|task| has_labels(task) && !taken.contains_key(&task.serial)) {
                next = self.waiting_on(&task)?.filter(|parent| parent.is_left());
                taken.insert(task.serial, task);
            }
        }
        let claimed = |task: Arc<Task>| {
            Ok(ClaimedTask { task: task.id.clone(), run: self.take(&task)?, handoff: task.handoff.clone() })
        };
        Ok(Claimed { tasks: taken.into_values().map(claimed).collect::<Lookup<_>>()? })
    }

    fn waiting_on(&self, child: &Task) -> Lookup<Option<Arc<Task>>> {
        let tie = child.parent.as_ref().filter(|tie| tie.link == Link::Awaited);
        tie.map(|tie| self.view.linked(&tie.task)).transpose()
    }

    /// Makes the caller the owner of an unfinished task. Returns the number of the new run.
    fn take(&mut self, task: &Task) -> Lookup<u64> {
        let run = task.run + 1;
        self.events.push(Event::Resumed { task: task.id.clone(), run, reopened: false, awaited: false });
        self.events.extend(doubt(self.view, task)?);
        Ok(run)
    }

    /// Reopens a completed task. This is new work, so it must pass the checks of a delegation.
    fn reopen(&mut self, task: &Task, join: Join) -> RuleResult<Resumed> {
        let awaited = join != Join::Background;
        let parent = match task.reports_to() {
            Some(parent) if awaited => Some(self.free_to_delegate(parent, None)?),
            Some(parent) => Some(self.view.linked(parent)?),
            None if awaited => {
                let but = " and is a root or detached, so nobody can wait for it";
                return Err(Refusal::about(Code::NoParent, task, but, "Reopen it without `join`.").into());
            }
            None => None,
        };
        self.check_budget(task)?;
        let mut severed = Vec::new();
        if let Some(parent) = parent {
            let replaced = self.replaced_by(join, &parent)?;
            self.check_max_children(&parent, &replaced)?;
            severed = self.sever(&replaced)?;
        }
        let run = task.run + 1;
        self.events.push(Event::Resumed { task: task.id.clone(), run, reopened: true, awaited });
        Ok(Resumed { run, severed })
    }
}

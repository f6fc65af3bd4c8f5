//! The rules of the commands that give a task an owner or take its owner away.

use super::chains::with_below;
use super::guards::completed;
use super::hosts::{disown, doubt};
use super::{RuleResult, Rules};
use crate::command::{Decline, Interrupt, Kill, Release, Resume, Suspend};
use crate::reply::{Accepted, Resumed};
use crate::{Cause, Code, Event, Join, Link, Lookup, Refusal, TakenBy, Task, View};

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
        if let Some(questions) = &command.questions {
            self.check_can_suspend_for(&task, questions)?;
        } else if task.has_mail() {
            let hint =
                "Read its `messages` and `inbox`, and `ack` them. What it would wait for may be there.";
            return Err(Refusal::about(Code::Unread, &task, " and has something unread", hint).into());
        }
        let (reason, questions) = (command.reason.clone(), command.questions.clone().unwrap_or_default());
        self.events.push(Event::Suspended { task: task.id.clone(), reason, questions });
        Ok(Accepted::PLAIN)
    }

    pub(super) fn resume(&mut self, command: &Resume) -> RuleResult<Resumed> {
        let task = self.find(&command.task, None)?;
        if task.is_completed() && command.reopen != Some(true) {
            return Err(completed(&task).into());
        }
        if task.link() == Some(Link::Detached) && command.join.is_some_and(|join| join != Join::Background) {
            let hint = "Resume it without `join`, or delegate its work anew.";
            return Err(Refusal::about(
                Code::NoParent,
                &task,
                " and is detached, so nobody can wait for it",
                hint,
            )
            .into());
        }
        if task.is_owned_by(self.caller.id) {
            return Ok(Resumed { run: task.run, severed: Vec::new() });
        }
        if command.take != Some(true) {
            self.check_not_owned_by_another(&task)?;
        }
        if task.is_completed() {
            return self.reopen(&task, command.join.unwrap_or(Join::Background));
        }
        if let Some(parent) = task.reports_to().filter(|_| !task.holds_a_place()) {
            self.check_max_children(&*self.view.linked(parent)?, &[])?;
        }
        Ok(Resumed { run: self.take(&task, TakenBy::Resume)?, severed: Vec::new() })
    }

    /// Refuses a task that another host owns, or that is part of a job of which another host owns anything.
    fn check_not_owned_by_another(&self, task: &Task) -> RuleResult<()> {
        let is_in_a_job = self.view.linked(task.root())?.is_claimed_root();
        let worker = self.view.owners_under(task.root()).find(|host| is_in_a_job && *host != self.caller.id);
        let but = match (task.owner(), worker.and_then(|host| self.view.host(host))) {
            (Some(owner), _) => format!(" and belongs to host {}, which is alive", owner.name),
            (None, Some(worker)) => {
                format!(" in the job {}, which host {} is running", task.root(), worker.name)
            }
            (None, None) => return Ok(()),
        };
        let hint = "Leave it there, or resume it with `take` to move it here.";
        Err(Refusal::about(Code::AlreadyOwned, task, but, hint).into())
    }

    /// Makes the caller the owner of an unfinished task, and returns its new run.
    pub(super) fn take(&mut self, task: &Task, by: TakenBy) -> Lookup<u64> {
        let run = task.run + 1;
        self.events.push(Event::Resumed { task: task.id.clone(), run, reopened: false, awaited: false, by });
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
                let but = " and is a root, so nobody can wait for it";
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
        self.events.push(Event::Resumed {
            task: task.id.clone(),
            run,
            reopened: true,
            awaited,
            by: TakenBy::Resume,
        });
        Ok(Resumed { run, severed })
    }
}

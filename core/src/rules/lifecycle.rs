//! How tasks begin, change hands and end.

use super::guards::{child_running, completed};
use super::hosts::doubt;
use super::{Rules, Ruling};
use crate::command::{
    Abandon, Annotate, Cancel, Charge, Complete, Decline, Delegate, Interrupt, Kill, Resume, Start,
};
use crate::reply::{Accepted, Cancelled, Completed, Delegated, Resumed, Severed, Started};
use crate::{
    Cause, Choice, Code, Context, Data, Ending, Event, Join, Link, Lookup, Outcome, Refusal, Spent, Usd, View,
};

impl<V: View> Rules<'_, V> {
    pub(super) fn start(&mut self, command: &Start) -> Ruling<Started> {
        let task = self.unused_id(command.task.as_ref())?;
        let base = Context { profile: self.view.settings().current.clone(), ..Context::default() };
        let choice = self.choose(&base, &command.mode, &command.profile, &command.catalog)?;
        let (title, data) = (command.title.clone(), Data::given(&command.data));
        self.events.push(Event::Started { task: task.clone(), title, data, choice: choice.clone() });
        self.map_mode(&choice);
        let Choice { context, source, intent } = choice;
        Ok(Started { task, run: 1, context, source, intent })
    }

    pub(super) fn delegate(&mut self, command: &Delegate) -> Ruling<Delegated> {
        let parent = self.own(&command.parent, command.run)?;
        self.no_open_handoff(&parent)?;
        let task = self.unused_id(command.child.as_ref())?;
        self.room_for_a_child(&parent)?;
        let choice = self.choose(&parent.context, &command.mode, &command.profile, &command.catalog)?;
        let (link, replaced) = match command.join.unwrap_or(Join::Exclusive) {
            Join::Exclusive => (Link::Awaited, self.dead_chain(&parent)?),
            Join::Parallel => (Link::Awaited, Vec::new()),
            Join::Background => (Link::Background, Vec::new()),
        };
        let severed = self.sever(&replaced)?;
        self.events.push(Event::Delegated {
            task: task.clone(),
            parent: parent.id.clone(),
            link,
            owned: true,
            title: command.title.clone(),
            data: Data::given(&command.data),
            choice: choice.clone(),
        });
        self.map_mode(&choice);
        let Choice { context, source, intent } = choice;
        Ok(Delegated { task, run: 1, severed, context, source, intent })
    }

    pub(super) fn complete(&mut self, command: &Complete) -> Ruling<Completed> {
        let task = self.own(&command.task, command.run)?;
        self.no_open_handoff(&task)?;
        let severed = self.sever(&self.dead_chain(&task)?)?;
        let outcome = match command.outcome {
            None | Some(Ending::Success) => Outcome::Success,
            Some(Ending::Failure) => Outcome::Failure,
        };
        self.events.push(Event::Completed { task: task.id.clone(), outcome, result: command.result.clone() });
        let delivered = self.deliver(&task, outcome, command.result.clone())?;
        Ok(Completed { delivered, severed })
    }

    pub(super) fn interrupt(&mut self, command: &Interrupt) -> Ruling<Accepted> {
        let task = self.find(&command.task, command.run)?;
        let reached: Vec<_> = self.with_below(task, command.all == Some(true)).collect::<Lookup<_>>()?;
        for task in reached.iter().filter(|task| task.owner().is_some()) {
            self.events.push(Event::Interrupted { task: task.id.clone(), cause: Cause::Interrupted });
            self.events.extend(doubt(self.view, task)?);
        }
        Ok(Accepted {})
    }

    pub(super) fn kill(&mut self, command: &Kill) -> Ruling<Accepted> {
        let task = self.find(&command.task, command.run)?;
        if task.owner().is_some() {
            self.events.push(Event::Killed { task: task.id.clone(), cause: Cause::Killed });
            self.events.extend(doubt(self.view, &task)?);
        }
        Ok(Accepted {})
    }

    pub(super) fn decline(&mut self, command: &Decline) -> Ruling<Accepted> {
        let task = self.own(&command.task, command.run)?;
        self.no_open_handoff(&task)?;
        self.events.push(Event::Interrupted { task: task.id.clone(), cause: Cause::NotStarted });
        Ok(Accepted {})
    }

    pub(super) fn resume(&mut self, command: &Resume) -> Ruling<Resumed> {
        let task = self.find(&command.task, None)?;
        if task.is_completed() && command.reopen != Some(true) {
            return Err(completed(&task).into());
        }
        match task.owner() {
            Some(owner) if owner.id == self.inputs.caller.id => return Ok(Resumed { run: task.run }),
            Some(owner) if command.take != Some(true) => {
                let but = format!(" and belongs to host {}, which is alive", owner.name);
                let hint = "Leave it there, or resume it with `take` to move it here.";
                return Err(Refusal::about(Code::AlreadyOwned, &task, but, hint).into());
            }
            _ => {}
        }
        let run = task.run + 1;
        self.events.push(Event::Resumed { task: task.id.clone(), run, reopened: task.is_completed() });
        self.events.extend(doubt(self.view, &task)?);
        Ok(Resumed { run })
    }

    pub(super) fn abandon(&mut self, command: &Abandon) -> Ruling<Severed> {
        let task = self.find(&command.task, command.run)?;
        if task.parent.is_none() {
            let hint = "Cancel it to end it, or abandon the child that it waits on.";
            return Err(
                Refusal::about(Code::NoParent, &task, " and is a root, so nobody waits on it", hint).into()
            );
        }
        if task.is_completed() || task.reports_to().is_none() {
            return Ok(Severed { severed: Vec::new() });
        }
        let dead = self.dead(self.with_below(task.clone(), false))?;
        let dead = dead.map_err(|running| child_running(&task, &running))?;
        Ok(Severed { severed: self.sever(&dead)? })
    }

    pub(super) fn cancel(&mut self, command: &Cancel) -> Ruling<Cancelled> {
        let named = self.find(&command.task, command.run)?;
        let reached: Vec<_> =
            self.with_below(named.clone(), command.all == Some(true)).collect::<Lookup<_>>()?;
        let mut cancelled = Vec::new();
        for task in reached.iter().filter(|task| !task.is_completed()) {
            self.events.extend(task.handoff.clone().map(|child| Event::Aborted { task: child }));
            self.events.push(Event::Completed {
                task: task.id.clone(),
                outcome: Outcome::Cancelled,
                result: None,
            });
            cancelled.push(task.id.clone());
        }
        if !named.is_completed() {
            self.deliver(&named, Outcome::Cancelled, None)?;
        }
        let mut background = Vec::new();
        if command.all != Some(true) {
            for task in self.view.descendants(&named) {
                let task = task?;
                if task.link() == Some(Link::Background) && !task.is_completed() {
                    background.push(task.id.clone());
                }
            }
        }
        Ok(Cancelled { cancelled, background })
    }

    pub(super) fn annotate(&mut self, command: &Annotate) -> Ruling<Accepted> {
        let task = self.find(&command.task, None)?.id.clone();
        let (title, data) = (command.title.clone(), Data::given(&command.data));
        if title.is_some() || data.is_some() {
            self.events.push(Event::Annotated { task, title, data });
        }
        Ok(Accepted {})
    }

    pub(super) fn charge(&mut self, command: &Charge) -> Ruling<Accepted> {
        let task = self.find(&command.task, None)?.id.clone();
        let spent = spent(command.usd, command.tokens_in, command.tokens_out);
        if spent != Spent::default() {
            self.events.push(Event::Charged { task, spent });
        }
        Ok(Accepted {})
    }
}

pub(super) fn spent(usd: Option<f64>, tokens_in: Option<u64>, tokens_out: Option<u64>) -> Spent {
    Spent {
        usd: usd.and_then(Usd::new).unwrap_or_default(),
        tokens_in: tokens_in.unwrap_or(0),
        tokens_out: tokens_out.unwrap_or(0),
    }
}

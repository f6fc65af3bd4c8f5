//! The rules of the commands that create, annotate and end tasks.

use super::chains::{ChainStatus, child_running, end_all, with_below};
use super::limits::checked_label_changes;
use super::{RuleResult, Rules};
use crate::command::{Abandon, Annotate, Cancel, Complete, Delegate, Start};
use crate::reply::{Accepted, Cancelled, Completed, Delegated, Severed, Started};
use crate::{Choice, Code, Context, Data, Ending, Event, Join, Labels, Link, Lookup, Outcome, Refusal, View};

impl<V: View> Rules<'_, V> {
    pub(super) fn start(&mut self, command: &Start) -> RuleResult<Started> {
        let task = self.unused_id(command.task.as_ref())?;
        let base = Context { profile: self.view.settings().current.clone(), ..Context::default() };
        let choice = self.choose(&base, &command.mode, &command.profile, &command.catalog)?;
        let (title, data) = (command.title.clone(), Data::given(&command.data));
        let (labels, limits) =
            (checked_label_changes(&Labels::default(), &command.labels)?, command.limits());
        let queued = command.own == Some(false);
        self.events.push(Event::Started {
            task: task.clone(),
            title,
            data,
            choice: choice.clone(),
            labels,
            limits,
            queued,
        });
        self.map_mode(&choice);
        let Choice { context, source, intent } = choice;
        Ok(Started { task, run: (!queued).into(), context, source, intent })
    }

    pub(super) fn delegate(&mut self, command: &Delegate) -> RuleResult<Delegated> {
        let parent = self.free_to_delegate(&command.parent, command.run)?;
        let task = self.unused_id(command.child.as_ref())?;
        self.check_tree_limits(&parent)?;
        self.check_budget(&parent)?;
        let choice = self.choose(&parent.context, &command.mode, &command.profile, &command.catalog)?;
        let labels = checked_label_changes(&parent.labels, &command.labels)?;
        let join = command.join.unwrap_or(Join::Exclusive);
        let replaced = self.replaced_by(join, &parent)?;
        self.check_max_children(&parent, &replaced)?;
        let severed = self.sever(&replaced)?;
        self.events.push(Event::Delegated {
            task: task.clone(),
            parent: parent.id.clone(),
            link: if join == Join::Background { Link::Background } else { Link::Awaited },
            owned: true,
            title: command.title.clone(),
            data: Data::given(&command.data),
            choice: choice.clone(),
            labels,
            limits: command.limits(),
        });
        self.map_mode(&choice);
        let Choice { context, source, intent } = choice;
        Ok(Delegated { task, run: 1, severed, context, source, intent })
    }

    pub(super) fn complete(&mut self, command: &Complete) -> RuleResult<Completed> {
        let task = self.own(&command.task, command.run)?;
        self.no_open_handoff(&task)?;
        let severed = self.sever(&self.dead_chain(&task)?)?;
        let outcome = match command.outcome {
            None | Some(Ending::Success) => Outcome::Success,
            Some(Ending::Failure) => Outcome::Failure,
        };
        let unread = if command.leave_unread == Some(true) { task.messages.len() } else { 0 };
        if outcome == Outcome::Success && task.messages.len() > unread {
            let hint =
                "Read its `messages` and `ack` them, or complete it with `leave_unread` or as a failure.";
            return Err(Refusal::about(Code::Unread, &task, " and has a message unread", hint).into());
        }
        self.events.push(Event::Completed {
            task: task.id.clone(),
            outcome,
            result: command.result.clone(),
            reason: None,
        });
        let delivered = self.deliver(&task, outcome, command.result.clone(), unread)?;
        Ok(Completed { delivered, severed })
    }

    pub(super) fn abandon(&mut self, command: &Abandon) -> RuleResult<Severed> {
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
        let affected: Vec<_> = with_below(self.view, task.clone(), false).collect::<Lookup<_>>()?;
        if let ChainStatus::Running(running) = self.chain_status(affected.iter().cloned().map(Ok))? {
            return Err(child_running(&task, &running).into());
        }
        Ok(Severed { severed: self.sever(&affected)? })
    }

    pub(super) fn cancel(&mut self, command: &Cancel) -> RuleResult<Cancelled> {
        let named = self.find(&command.task, command.run)?;
        let affected: Vec<_> =
            with_below(self.view, named.clone(), command.all == Some(true)).collect::<Lookup<_>>()?;
        self.events.extend(end_all(&affected, Outcome::Cancelled, command.reason.clone()));
        let cancelled =
            affected.iter().filter(|task| !task.is_completed()).map(|task| task.id.clone()).collect();
        if !named.is_completed() {
            self.deliver(&named, Outcome::Cancelled, None, 0)?;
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

    pub(super) fn annotate(&mut self, command: &Annotate) -> RuleResult<Accepted> {
        let task = self.find(&command.task, None)?;
        let labels = checked_label_changes(&task.labels, &command.labels)?;
        // The child of an open handoff will inherit these, and a roll-forward cannot be refused.
        if let Some(handoff) = self.view.open_handoff(&task)? {
            checked_label_changes(&task.labels.merged(&labels), &Some(handoff.labels.clone()))?;
        }
        let (title, data) = (command.title.clone(), Data::given(&command.data));
        if title.is_some() || data.is_some() || !labels.is_empty() {
            self.events.push(Event::Annotated { task: task.id.clone(), title, data, labels });
        }
        Ok(Accepted::PLAIN)
    }
}

//! Answers to parents. No delegation goes unanswered: a child either delivers or is severed.

use std::sync::Arc;

use super::{Rules, Ruling};
use crate::command::Ack;
use crate::reply::Accepted;
use crate::{Cause, Delivery, Event, Lookup, Outcome, Status, Task, TaskId, Text, View};

impl<V: View> Rules<'_, V> {
    /// Puts the child's answer in its parent's inbox, and says whether it has one to put it in.
    pub(super) fn deliver(&mut self, child: &Task, outcome: Outcome, result: Option<Text>) -> Lookup<bool> {
        let Some(parent) = child.reports_to() else { return Ok(false) };
        let recorded = self.view.linked(parent)?.inbox.last;
        let n = self.deliveries.entry(parent.clone()).or_insert(recorded);
        *n += 1;
        let delivery = Delivery { n: *n, child: child.id.clone(), outcome, result };
        self.events.push(Event::Delivered { task: parent.clone(), delivery });
        Ok(true)
    }

    /// Detaches tasks that are known to be dead, and tells each one's parent.
    pub(super) fn sever(&mut self, dead: &[Arc<Task>]) -> Lookup<Vec<TaskId>> {
        for task in dead {
            let cause = (task.status() == Status::Delegated).then_some(Cause::ChainDead);
            self.events.push(Event::Severed { task: task.id.clone(), cause });
            self.deliver(task, Outcome::Abandoned, None)?;
        }
        Ok(dead.iter().map(|task| task.id.clone()).collect())
    }

    pub(super) fn ack(&mut self, command: &Ack) -> Ruling<Accepted> {
        let task = self.find(&command.task, command.run)?;
        if !task.is_completed() {
            self.own(&task.id, None)?;
        }
        let through = command.through.min(task.inbox.last);
        if through > task.inbox.acknowledged {
            self.events.push(Event::Acknowledged { task: task.id.clone(), through });
        }
        Ok(Accepted {})
    }
}

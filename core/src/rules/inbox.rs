//! Delivers children's results to their parents, and messages to tasks. A parent always gets a delivery: its child
//! either ends or is severed.

use super::{RuleResult, Rules};
use crate::command::{Ack, SendMessage};
use crate::reply::{Accepted, Sent};
use crate::{Delivery, Event, Lookup, Message, Outcome, Queue, Task, Text, View};

impl<V: View> Rules<'_, V> {
    /// Puts the child's result in its parent's inbox. Returns false if the child is a root or detached.
    pub(super) fn deliver(
        &mut self,
        child: &Task,
        outcome: Outcome,
        result: Option<Text>,
        unread: u64,
    ) -> Lookup<bool> {
        let Some(parent) = child.reports_to() else { return Ok(false) };
        let recorded = self.view.linked(parent)?.inbox.last;
        let n = self.deliveries.entry(parent.clone()).or_insert(recorded);
        *n += 1;
        let delivery = Delivery { unread, ..Delivery::new(*n, child.id.clone(), outcome, result) };
        self.events.push(Event::Delivered { task: parent.clone(), delivery });
        Ok(true)
    }

    pub(super) fn send(&mut self, command: &SendMessage) -> RuleResult<Sent> {
        let task = self.unfinished(&command.task, None)?;
        let n = task.messages.last + 1;
        let message = Message { n, from: command.from.clone(), text: Some(command.text.clone()) };
        self.events.push(Event::Sent { task: task.id.clone(), message });
        Ok(Sent { n })
    }

    pub(super) fn ack(&mut self, command: &Ack) -> RuleResult<Accepted> {
        let task = self.find(&command.task, command.run)?;
        if !task.is_completed() {
            self.own(&task.id, None)?;
        }
        let newly_acknowledged =
            |queue: Queue, n: u64| Some(n.min(queue.last)).filter(|n| *n > queue.acknowledged);
        let through = newly_acknowledged(task.inbox, command.through);
        let messages = command.messages.and_then(|n| newly_acknowledged(task.messages, n));
        if through.is_some() || messages.is_some() {
            let through = through.unwrap_or(task.inbox.acknowledged);
            self.events.push(Event::Acknowledged { task: task.id.clone(), through, messages });
        }
        Ok(Accepted::PLAIN)
    }
}

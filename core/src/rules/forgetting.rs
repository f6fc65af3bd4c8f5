//! The rules of `erase`, which removes a task's texts, and `trim`, which drops old history.

use super::{RuleResult, Rules};
use crate::command::{Erase, Trim};
use crate::reply::{Erased, Trimmed};
use crate::{Digest, Event, Refusal, View};

impl<V: View> Rules<'_, V> {
    pub(super) fn erase(&mut self, command: &Erase) -> RuleResult<Erased> {
        let Some(task) = self.view.task(&command.task)? else {
            let handoff = self.view.handoff(&command.task)?;
            let handoff = handoff.ok_or_else(|| Refusal::unknown_task(&command.task))?;
            self.events.push(Event::Erased { task: handoff.child.clone() });
            return Ok(Erased { erased: Vec::new() });
        };
        let (mut tasks, all) = (vec![task], command.all == Some(true));
        if all {
            tasks.extend(self.view.descendants(&tasks[0]).collect::<Result<Vec<_>, _>>()?);
        }
        for task in &tasks {
            self.events.push(Event::Erased { task: task.id.clone() });
            for child in if all { self.view.handoffs_of(task)? } else { Vec::new() } {
                if self.view.task(&child)?.is_none() {
                    self.events.push(Event::Erased { task: child });
                }
            }
        }
        Ok(Erased { erased: tasks.iter().map(|task| task.id.clone()).collect() })
    }

    /// Finding what a trim drops takes a pass over all history, so the caller that makes that pass fills in the event's
    /// `tasks` and `base` afterwards.
    pub(super) fn trim(&mut self, Trim { before, .. }: &Trim) -> RuleResult<Trimmed> {
        let (base, head) = self.view.extent();
        if *before > head {
            return Err(Refusal::past_the_end(*before, head).into());
        }
        if *before > base + 1 {
            self.events.push(Event::Trimmed { before: *before, tasks: 0, base: Digest::default() });
        }
        Ok(Trimmed { tasks: 0 })
    }
}

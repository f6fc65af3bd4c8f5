//! The rules of steps. A step is done and charged once, and is begun again only when its owner says so.

use super::{RuleResult, Rules};
use crate::command::Step;
use crate::reply::Stepped;
use crate::{Data, Event, Refusal, Spent, StepState, View};

impl<V: View> Rules<'_, V> {
    pub(super) fn step(&mut self, command: &Step) -> RuleResult<Stepped> {
        let (begun, again) = (command.begun == Some(true), command.again == Some(true));
        let (value, charges) = (Data::given(&command.value), command.charges.as_deref().unwrap_or_default());
        if begun && (value.is_some() || !charges.is_empty()) {
            let message = "a step that is only `begun` has no `value` or `charges`";
            return Err(Refusal::bad_request(message, "Send those once the step is done.").into());
        }
        if again && !begun {
            return Err(Refusal::bad_request("`again` needs `begun`", "Give both, or neither.").into());
        }
        let task = self.own(&command.task, command.run)?;
        let found = self.view.step(&task.id, &command.name)?;
        let state = found.as_ref().map_or(StepState::New, |step| step.state(&task));
        let applied = match state {
            StepState::New => true,
            StepState::Begun => !begun,
            StepState::InDoubt => !begun || again,
            StepState::Done => false,
        };
        let (id, name, mut added) = (task.id.clone(), command.name.clone(), Spent::default());
        if applied && begun {
            self.events.push(Event::StepBegun { task: id, name });
        } else if applied {
            self.events.push(Event::StepDone { task: id, name, value });
            for cost in charges {
                added = added.plus(cost.spent());
                self.events.extend(cost.event(&task.id));
            }
        }
        let (value, erased) = self.view.erasable(found.and_then(|step| step.value))?;
        let over_budget = self.view.over_budget(&task, added)?.map(|over| over.id.clone());
        Ok(Stepped { applied, state, value, erased, over_budget })
    }
}

//! Folds steps. A step has rows of its own, so a task's row stays the same size however many it has.

use batonlog_core::{BegunStep, Lookup, Name, StepRow, TaskId, TextRef};

use crate::state::State;
use crate::table::{StepNumber, member_key};

impl State {
    /// Records a step as begun or, with `done`, as finished with its value.
    pub(super) fn record_step(
        &mut self,
        id: &TaskId,
        name: &Name,
        done: bool,
        value: Option<TextRef>,
    ) -> Lookup<()> {
        let (at, name_key) = (self.now().position, member_key(id, name));
        let known = self.step_numbers.get(&self.archive, &name_key)?;
        let (number, run) = self.change(id, |task, now| {
            task.steps += u64::from(known.is_none());
            match done {
                true => task.begun.remove(name),
                false => task.begun.insert(name.clone(), BegunStep { run: task.run, time: now.time }),
            };
            if task.begun.is_empty() {
                // An emptied map keeps its last node, and `clear` frees it.
                task.begun.clear();
            }
            (known.unwrap_or(StepNumber(task.steps)), task.run)
        })?;
        if known.is_none() {
            self.step_numbers.insert(name_key, at, number);
        }
        self.steps.insert(member_key(id, number.0), at, StepRow { name: name.clone(), run, done, value });
        if done { self.clear_crashes(id) } else { Ok(()) }
    }
}

//! Steps: the parts of a task's work that are recorded, so that a later run need not do them again.

use serde::{Deserialize, Serialize};

use crate::{Name, Task, TextRef};

words! {
    /// How far a step has come.
    StepState {
        /// The step had not been recorded. Only the reply to `step` has this state.
        New = "new",
        /// The step is under way: the run that began it still owns the task.
        Begun = "begun",
        /// The run that began the step has lost the task, so nobody knows whether the step happened.
        InDoubt = "in-doubt",
        /// The step is done.
        Done = "done",
    }
}

/// One step of a task, as the events so far have left it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepRow {
    /// The step's name within its task.
    pub name: Name,
    /// The run that finished the step or, until then, the run that last began it.
    pub run: u64,
    /// Whether the step is done.
    pub done: bool,
    /// The value of a step that is done, unless that is null.
    pub value: Option<TextRef>,
}

impl StepRow {
    /// Classifies the step. The ledger never guesses whether a step in doubt happened.
    pub fn state(&self, task: &Task) -> StepState {
        match self.done {
            true => StepState::Done,
            false if task.is_in_run(self.run) => StepState::Begun,
            false => StepState::InDoubt,
        }
    }
}

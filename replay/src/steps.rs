//! Classifies steps that were begun and not finished. Such a step is an ambiguous commit to the outside world.
//!
//! While the run that began a step owns its task, the step is only under way. Afterwards it is in doubt. The ledger
//! has no evidence of its own, so unlike a handoff the step gets no verdict until the next owner finds out.

use std::sync::Arc;

use batonlog_core::{BegunStep, Link, Name, Task, TaskId, Time};
use serde::{Deserialize, Serialize};

/// A step that may or may not have happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StepInDoubt {
    /// The step's task.
    pub task: TaskId,
    /// The step's name.
    pub name: Name,
    /// The run that began the step.
    pub run: u64,
    /// When that run began it.
    pub begun: Time,
}

/// The steps in doubt of those tasks that are unfinished and not detached, which a host may still settle.
pub(crate) fn steps_in_doubt(tasks: &[Arc<Task>]) -> Vec<StepInDoubt> {
    let mut found = Vec::new();
    for task in tasks.iter().filter(|task| !task.is_completed() && task.link() != Some(Link::Detached)) {
        for (name, &BegunStep { run, time }) in task.steps_in_doubt() {
            found.push(StepInDoubt { task: task.id.clone(), name: name.clone(), run, begun: time });
        }
    }
    found
}

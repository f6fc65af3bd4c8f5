//! The values that a ledger already has for a task. An import keeps them if the store has since lost them.

use batonlog::{Spent, TaskInfo, Text};

/// A task in the destination ledger, converted from the answer of [`batonlog::Ledger::task`].
#[derive(Clone, Debug)]
pub struct Known {
    pub(super) title: Option<Text>,
    pub(super) result: Option<Text>,
    pub(super) spent: Spent,
}

impl Known {
    /// Stands for a task whose record has lost nothing, which saves asking the ledger for its values.
    pub(super) fn empty() -> Self {
        Self { title: None, result: None, spent: Spent::default() }
    }
}

impl From<TaskInfo> for Known {
    fn from(task: TaskInfo) -> Self {
        Self { title: task.title, result: task.result, spent: task.spent }
    }
}

//! What a ledger already has of a task, and keeps if the store has lost it since.

use batonlog::{Spent, TaskInfo, Text};

/// A task of the ledger that an import goes into. It is made from the answer of [`batonlog::Ledger::task`].
#[derive(Clone, Debug)]
pub struct Known {
    pub(super) title: Option<Text>,
    pub(super) result: Option<Text>,
    pub(super) spent: Spent,
}

impl Known {
    /// For a task whose record has lost nothing, so that it is enough to know that the ledger has it.
    pub(super) fn empty() -> Self {
        Self { title: None, result: None, spent: Spent::default() }
    }
}

impl From<TaskInfo> for Known {
    fn from(task: TaskInfo) -> Self {
        Self { title: task.title, result: task.result, spent: task.spent }
    }
}

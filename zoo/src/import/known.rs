//! What a ledger already has of a task, and keeps if the store has lost it since.

use std::sync::Arc;

use batonlog::{Spent, TaskInfo, Text};
use batonlog_core::{Standing, Task};

/// A task of the ledger that an import goes into. It is made from the answer of [`batonlog::Ledger::task`].
#[derive(Clone, Debug)]
pub struct Known {
    pub(super) title: Option<Text>,
    pub(super) result: Option<Text>,
    pub(super) spent: Spent,
}

impl From<TaskInfo> for Known {
    fn from(task: TaskInfo) -> Self {
        Self { title: task.title, result: task.result, spent: task.spent }
    }
}

impl From<Arc<Task>> for Known {
    fn from(task: Arc<Task>) -> Self {
        let result = match &task.standing {
            Standing::Ended { result, .. } => result.clone(),
            _ => None,
        };
        Self { title: task.title.clone(), result, spent: task.spent }
    }
}

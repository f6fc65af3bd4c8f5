//! Describes a planned repair to the user: the edits that it will make, and the tasks that it must skip.

use serde::Serialize;

/// A change to one task.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "edit", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Edit {
    /// Writes a task's `history_item.json` again from a copy, or from its conversation.
    #[non_exhaustive]
    Restore {
        /// The task.
        task: String,
        /// The name of the leftover, the list or the conversation file.
        from: String,
        /// Whether a damaged file is replaced, rather than a missing one created.
        damaged: bool,
        /// The record.
        #[serde(skip)]
        text: String,
    },
    /// Puts back the prompt or the usage that a record has lost.
    #[non_exhaustive]
    Refill {
        /// The task.
        task: String,
        /// The name of the file from which the prompt is taken, if it was lost.
        prompt_from: Option<&'static str>,
        /// The name of the file from which the cost and tokens are taken, if they were lost.
        usage_from: Option<&'static str>,
        /// Whether the task's `history_item.json` changes.
        in_file: bool,
        /// Whether the task's entry in `_index.json` changes.
        in_index: bool,
    },
    /// Changes `status` to `interrupted`, and removes `awaitingChildId` and `delegatedToId`.
    #[non_exhaustive]
    Interrupt {
        /// The task.
        task: String,
        /// The parent that waits on the task.
        parent: String,
        /// The task's `status` before the edit: `delegated` or `active`.
        status: String,
        /// The task's `awaitingChildId` before the edit.
        awaiting: String,
        /// The task's `delegatedToId` before the edit.
        delegated_to: Option<String>,
        /// Whether a pending delegation is removed too, which an interrupted task could never carry out.
        drops_action: bool,
        /// Whether the task's `history_item.json` changes.
        in_file: bool,
        /// Whether the task's entry in `_index.json` changes. Roo Code would copy an unchanged entry back to the file.
        in_index: bool,
    },
    /// Changes `status` from `delegated` to `active`, and removes `awaitingChildId` and `delegatedToId`.
    #[non_exhaustive]
    Release {
        /// The task.
        task: String,
        /// The task's `awaitingChildId` before the edit.
        awaiting: Option<String>,
        /// The task's `delegatedToId` before the edit.
        delegated_to: Option<String>,
        /// Whether the awaited child completed, so that `completedByChildId` and `completionResultSummary` are set.
        completed: bool,
        /// Whether the task's `history_item.json` changes.
        in_file: bool,
        /// Whether the task's entry in `_index.json` changes.
        in_index: bool,
    },
    /// Removes the `pendingAction` of an interrupted task, a delegation that it could never carry out.
    #[non_exhaustive]
    DropAction {
        /// The task.
        task: String,
        /// Whether the task's `history_item.json` changes.
        in_file: bool,
        /// Whether the task's entry in `_index.json` changes.
        in_index: bool,
    },
    /// Copies a task's status, links and result from its own file to its entry in `_index.json`.
    #[non_exhaustive]
    MendIndex {
        /// The task.
        task: String,
    },
}

/// A task that needs a repair which cannot be made now.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The task.
    pub task: String,
    /// Why the task is skipped, and what to do instead.
    pub reason: &'static str,
}

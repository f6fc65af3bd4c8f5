//! Refusals: the errors with which the rules reject a command, each with a code and a hint.

use serde::{Deserialize, Serialize};

use crate::{Handoff, HandoffState, Position, Status, Task, TaskId};

words! {
    /// Which rule refused.
    Code {
        /// No task has this id.
        UnknownTask = "unknown-task",
        /// No handoff has this child.
        UnknownHandoff = "unknown-handoff",
        /// A task or a handoff has had this id.
        TaskExists = "task-exists",
        /// The task has ended.
        Completed = "completed",
        /// The caller does not own the task, or did not prepare the handoff.
        NotOwner = "not-owner",
        /// `run` is not the task's present run.
        StaleRun = "stale-run",
        /// Another host owns the task.
        AlreadyOwned = "already-owned",
        /// A running task is in the way. The refusal's `task` and `status` name the first running task.
        ChildRunning = "child-running",
        /// No parent could wait for the task.
        NoParent = "no-parent",
        /// The child would be deeper than `max_depth`.
        TooDeep = "too-deep",
        /// The child would exceed `max_tree` or `max_children`.
        TooMany = "too-many",
        /// The catalog lacks the profile.
        UnknownProfile = "unknown-profile",
        /// The parent has an open handoff.
        HandoffOpen = "handoff-open",
        /// The handoff is in another `state`.
        HandoffState = "handoff-state",
        /// The key was used with other content.
        KeyReused = "key-reused",
        /// The request is malformed or over a limit.
        BadRequest = "bad-request",
        /// A suspended task in the chain is in the way. The refusal's `task` and `status` name the first suspended
        /// task.
        ChildSuspended = "child-suspended",
        /// The task has something that it has not acknowledged.
        Unread = "unread",
        /// A budget is spent. The refusal's `task` names the nearest task whose budget is spent.
        OverBudget = "over-budget",
        /// The request needs a commit that a trim has dropped.
        Trimmed = "trimmed",
        /// The question already has another answer.
        Answered = "answered",
        /// The question closed unanswered, or would close.
        QuestionClosed = "question-closed",
        /// The task has never asked this question.
        UnknownQuestion = "unknown-question",
    }
}

/// A rule rejected the request, and no task changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[error("{message}")]
#[non_exhaustive]
pub struct Refusal {
    /// Which rule refused.
    pub code: Code,
    /// What is in the way, for a person.
    pub message: String,
    /// What to do next.
    pub hint: String,
    /// The task that is in the way.
    pub task: Option<TaskId>,
    /// The status of the task that is in the way.
    pub status: Option<Status>,
    /// The state of the handoff that is in the way.
    pub state: Option<HandoffState>,
}

impl Refusal {
    pub(crate) fn new(code: Code, message: String, hint: impl Into<String>) -> Self {
        Self { code, message, hint: hint.into(), task: None, status: None, state: None }
    }

    /// A refusal whose message starts with the task and its actual status.
    pub(crate) fn about(code: Code, task: &Task, but: impl AsRef<str>, hint: impl Into<String>) -> Self {
        let message = format!("task {} is {}{}", task.id, task.status(), but.as_ref());
        Self { task: Some(task.id.clone()), status: Some(task.status()), ..Self::new(code, message, hint) }
    }

    pub(crate) fn in_state(self, handoff: &Handoff) -> Self {
        Self { state: Some(handoff.state), ..self }
    }

    #[doc(hidden)]
    pub fn bad_request(message: impl AsRef<str>, hint: impl Into<String>) -> Self {
        // The message may quote the request, which can be megabytes long.
        const CHARS_MAX: usize = 600;
        Self::new(Code::BadRequest, message.as_ref().chars().take(CHARS_MAX).collect(), hint)
    }

    #[doc(hidden)]
    pub fn past_the_end(position: Position, last: Position) -> Self {
        let message = format!("position {position} is past the end of the ledger (the last is {last})");
        Self::bad_request(message, "Use a position from one of this ledger's replies.")
    }

    /// `base` is the last position that was dropped.
    #[doc(hidden)]
    pub fn trimmed(base: Position) -> Self {
        let message = format!("the history before position {} has been trimmed", base + 1);
        Self::new(
            Code::Trimmed,
            message,
            "Start again from the present, or read an export made before the trim.",
        )
    }

    #[doc(hidden)]
    pub fn unknown_task(id: &TaskId) -> Self {
        let message = format!("there is no task {id:.256}");
        Self { task: Some(id.clone()), ..Self::new(Code::UnknownTask, message, "`tasks` lists the ids.") }
    }

    #[doc(hidden)]
    pub fn unknown_handoff(child: &TaskId) -> Self {
        let message = format!("there is no handoff to {child:.256}");
        Self::new(Code::UnknownHandoff, message, "A handoff is named by its child; `handoffs` lists them.")
    }

    #[doc(hidden)]
    pub fn unknown_profile(profile: &str) -> Self {
        let message = format!("the catalog has no profile {profile}");
        Self::new(Code::UnknownProfile, message, "Set a profile that the catalog has, or clear it.")
    }
}

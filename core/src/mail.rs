//! What waits for a task to read it: its children's results, and messages.

use serde::{Deserialize, Serialize};

use crate::{Name, Outcome, TaskId, Text};

/// A child's outcome and result, kept until its parent acknowledges the delivery.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Delivery {
    /// The delivery's number, counting from 1 for each parent.
    pub n: u64,
    /// The child that ended or was severed.
    pub child: TaskId,
    /// The child's outcome.
    pub outcome: Outcome,
    /// The child's result.
    pub result: Option<Text>,
    /// How many messages the child left unread, if it completed with `leave_unread`.
    #[serde(default, skip_serializing_if = "crate::json::is_default")]
    pub unread: u64,
    /// Why the child was cancelled. Only an inbox gives this: in the log it is in the child's `completed` event.
    #[serde(default, skip_serializing_if = "crate::json::is_default")]
    pub reason: Option<Text>,
    /// The last note of a child that was cancelled, timed out or was abandoned. Only an inbox gives this.
    #[serde(default, skip_serializing_if = "crate::json::is_default")]
    pub note: Option<Text>,
}

impl Delivery {
    #[doc(hidden)]
    pub fn new(n: u64, child: TaskId, outcome: Outcome, result: Option<Text>) -> Self {
        Self { n, child, outcome, result, unread: 0, reason: None, note: None }
    }
}

/// A message that was sent to a task, kept until the task acknowledges it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Message {
    /// The message's number, counting from 1 for each task.
    pub n: u64,
    /// The name that the sender gave, which the ledger does not check.
    pub from: Option<Name>,
    /// The message's text, unless it was erased.
    pub text: Option<Text>,
}

impl Message {
    #[doc(hidden)]
    pub fn new(n: u64, from: Option<Name>, text: Option<Text>) -> Self {
        Self { n, from, text }
    }
}

/// The counters of a queue whose entries are numbered from 1, and acknowledged in that order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Queue {
    /// The `n` of the last entry.
    pub last: u64,
    /// The `n` of the last entry that was acknowledged.
    pub acknowledged: u64,
}

impl Queue {
    /// How many entries are not acknowledged.
    pub fn len(self) -> u64 {
        self.last.saturating_sub(self.acknowledged)
    }

    /// Whether every entry is acknowledged.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }
}

//! What waits for a task to read it: its children's answers, and messages.

use serde::{Deserialize, Serialize};

use crate::{Name, Outcome, TaskId, Text};

/// A child's answer, kept until its parent acknowledges it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Delivery {
    /// Counts from 1 for each parent.
    pub n: u64,
    /// Who answered.
    pub child: TaskId,
    /// How it ended.
    pub outcome: Outcome,
    /// What it said.
    pub result: Option<Text>,
}

impl Delivery {
    #[doc(hidden)]
    pub fn new(n: u64, child: TaskId, outcome: Outcome, result: Option<Text>) -> Self {
        Self { n, child, outcome, result }
    }
}

/// Something that was sent to a task, kept until it acknowledges it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Message {
    /// Counts from 1 for each task.
    pub n: u64,
    /// Who sent it, by their own account.
    pub from: Option<Name>,
    /// What it says, unless that was erased.
    pub text: Option<Text>,
}

impl Message {
    #[doc(hidden)]
    pub fn new(n: u64, from: Option<Name>, text: Option<Text>) -> Self {
        Self { n, from, text }
    }
}

/// Entries that are numbered from 1, and acknowledged in that order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Queue {
    /// The `n` of the last.
    pub last: u64,
    /// The `n` of the last that was acknowledged.
    pub acknowledged: u64,
}

impl Queue {
    /// How many are not acknowledged.
    pub fn len(self) -> u64 {
        self.last.saturating_sub(self.acknowledged)
    }

    /// Whether all are acknowledged.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }
}

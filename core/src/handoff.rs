//! A handoff: an exclusive delegation in two steps, around a write to the host's own store.

use serde::{Deserialize, Serialize};

use crate::{Choice, Evidence, HostId, LabelChanges, Limits, Moment, Observation, TaskId, TextRef, View};

words! {
    /// The state of a handoff. Every state but `prepared` and `in-doubt` is final.
    HandoffState {
        /// The host may be writing to its store.
        Prepared = "prepared",
        /// Nobody knows whether the write landed.
        InDoubt = "in-doubt",
        /// The write landed, and the child was created.
        Committed = "committed",
        /// Nothing was written, or the parent was cancelled.
        Aborted = "aborted",
        /// The write did not land, and no longer can.
        RolledBack = "rolled-back",
        /// The host's store shows neither that the write landed nor that it safely did not. The child is kept,
        /// detached.
        Degraded = "degraded",
    }
}

impl HandoffState {
    /// Whether the handoff is unsettled, and so still blocks its parent.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Prepared | Self::InDoubt)
    }
}

words! {
    /// What became of a commit whose outcome was unknown.
    Verdict {
        /// The commit happened.
        Exact = "exact",
        /// The commit did not happen.
        Unchanged = "unchanged",
        /// Something else happened.
        Drifted = "drifted",
        /// The record or the log that the commit was written to is gone.
        Missing = "missing",
        /// The parent's record cannot be read.
        Unreadable = "unreadable",
        /// The parent is delegated to another child.
        OtherChild = "other-child",
        /// The parent is delegated to this child, whose record names another parent or none.
        ContradictoryChild = "contradictory-child",
    }
}

/// A handoff, as the events so far have left it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Handoff {
    /// The child's id, which also identifies the handoff.
    pub child: TaskId,
    /// The task that delegates.
    pub parent: TaskId,
    /// The handoff's number in the order of preparation.
    pub serial: u64,
    /// When the handoff was prepared.
    pub prepared: Moment,
    /// The host that prepared the handoff.
    pub host: HostId,
    /// The handoff's state.
    pub state: HandoffState,
    /// The child's title.
    pub title: Option<TextRef>,
    /// The child's data.
    pub data: Option<TextRef>,
    /// The child's context.
    pub choice: Choice,
    /// The child's limits.
    pub limits: Limits,
    /// How the child's labels differ from its parent's.
    pub labels: LabelChanges,
    /// The parent's record before the write.
    pub before: Evidence,
    /// The error that the write reported. Once there is one, the write can no longer land.
    pub error: Option<TextRef>,
    /// The verdict that settled the handoff, and the observation that led to it.
    pub finding: Option<(Verdict, Observation)>,
    /// Whether the host has removed a rolled-back child from its store.
    pub discarded: bool,
}

impl Handoff {
    /// Whether the preparing host has reported failure or has ended, so that its write can no longer land.
    pub fn write_ended(&self, view: &impl View) -> bool {
        self.error.is_some() || view.host(self.host).is_none()
    }

    /// Whether a rolled-back child may still be in the host's store.
    pub fn needs_discarding(&self) -> bool {
        self.state == HandoffState::RolledBack && !self.discarded
    }
}

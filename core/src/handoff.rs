//! A handoff: an exclusive delegation in two steps, around a write to the host's own store.

use serde::{Deserialize, Serialize};

use crate::{Choice, Evidence, HostId, LabelChanges, Limits, Moment, Observation, TaskId, TextRef, View};

words! {
    /// How far a handoff has come. All but the first two are final.
    HandoffState {
        /// The host may be writing.
        Prepared = "prepared",
        /// Nobody knows whether the write landed.
        InDoubt = "in-doubt",
        /// It landed, and the child was made.
        Committed = "committed",
        /// Nothing was written, or the parent was cancelled.
        Aborted = "aborted",
        /// It did not land, and no longer can.
        RolledBack = "rolled-back",
        /// The store makes no sense of it. The child is kept, detached.
        Degraded = "degraded",
    }
}

impl HandoffState {
    /// Whether it still holds its parent.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Prepared | Self::InDoubt)
    }
}

words! {
    /// What became of a commit whose outcome was unknown.
    Verdict {
        /// It happened.
        Exact = "exact",
        /// It did not happen.
        Unchanged = "unchanged",
        /// Something else happened.
        Drifted = "drifted",
        /// What it was written to is gone.
        Missing = "missing",
        /// The parent's record cannot be read.
        Unreadable = "unreadable",
        /// The parent is delegated to another child.
        OtherChild = "other-child",
        /// The parent is delegated to this child, whose record names another parent or none.
        ContradictoryChild = "contradictory-child",
    }
}

/// One handoff, as the events so far have left it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Handoff {
    /// Names the handoff.
    pub child: TaskId,
    /// The task that delegates.
    pub parent: TaskId,
    /// Its place in the order of preparation.
    pub serial: u64,
    /// When it was prepared.
    pub prepared: Moment,
    /// The host that prepared it.
    pub host: HostId,
    /// How far it has come.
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
    /// What the write reported. Once there is one, the write can no longer land.
    pub error: Option<TextRef>,
    /// The verdict that settled it, and what that was drawn from.
    pub finding: Option<(Verdict, Observation)>,
    /// Whether the host has removed a rolled-back child from its store.
    pub discarded: bool,
}

impl Handoff {
    /// Whether its host has reported failure or has ended, so that its write can no longer land.
    pub fn write_ended(&self, view: &impl View) -> bool {
        self.error.is_some() || view.host(self.host).is_none()
    }

    /// Whether a rolled-back child may still be in the host's store.
    pub fn needs_discarding(&self) -> bool {
        self.state == HandoffState::RolledBack && !self.discarded
    }
}

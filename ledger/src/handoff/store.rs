//! What the ledger needs of a host's own store.

use batonlog_core::command::Reconcile;
use batonlog_core::{ChildRecord, Context, Data, Observed, ParentRecord, TaskId, Text};
use batonlog_projections::HandoffInfo;
use serde::{Deserialize, Serialize};

/// A host's own records of its tasks. [`Ledger::hand_off`](crate::Ledger::hand_off) has an example.
pub trait HostStore {
    /// Why a write failed. The error's text goes into the log, so it must hold no secret.
    type Error: std::fmt::Display;

    /// Reads a task's record from the store itself, never from a cache.
    fn read(&self, task: &TaskId) -> Observed<TaskRecord>;

    /// Records that the parent's `status` is `delegated` and that it is `awaiting` the child. A handoff calls this
    /// once.
    ///
    /// Whatever its result, this method must return only when the write can no longer land: a rollback relies on
    /// that.
    /// If the child gets a record of its own, write that first.
    fn write_delegation(&self, delegation: &Delegation) -> Result<(), Self::Error>;

    /// Removes whatever a delegation that did not land has left of its child. There may be nothing.
    fn discard_child(&self, parent: &TaskId, child: &TaskId) -> Result<(), Self::Error>;
}

/// The part of a task's record that says whether a delegation landed. Every field is in the host's own words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct TaskRecord {
    /// Only `delegated` has a meaning to the ledger.
    pub status: Option<String>,
    /// The child that the task waits on.
    pub awaiting: Option<String>,
    /// The task's children, in order.
    pub children: Vec<String>,
    /// The id of the task's pending action.
    pub action: Option<String>,
    /// The task's own parent. A child whose record names another, or none, degrades its handoff.
    pub parent: Option<String>,
}

impl TaskRecord {
    /// A record with this status and nothing else. Set its other fields afterwards.
    pub fn with_status(status: impl Into<String>) -> Self {
        Self { status: Some(status.into()), ..Self::default() }
    }

    pub(super) fn as_parent(&self) -> ParentRecord {
        let mut record = ParentRecord::default().children(&self.children);
        (record.status, record.awaiting, record.action) =
            (self.status.clone(), self.awaiting.clone(), self.action.clone());
        record
    }
}

/// What a host's store is to record.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Delegation {
    /// The task that delegates.
    pub parent: TaskId,
    /// The new child.
    pub child: TaskId,
    /// The child's title.
    pub title: Option<Text>,
    /// The child's data.
    pub data: Option<Data>,
    /// The child's mode and profile.
    pub context: Context,
    /// The parent's record as it was read a moment ago. A store that others write to should fail if it differs.
    pub before: TaskRecord,
    /// The dead chain that the child replaces, parent first. The ledger spares any that is resumed meanwhile.
    pub severs: Vec<TaskId>,
}

/// Reads the parent's and the child's records afresh, and makes the `reconcile` that gives them to the classifier.
/// The command starts no work, and amends a rollback if the write landed late.
pub(super) fn observe(store: &impl HostStore, handoff: &HandoffInfo) -> Reconcile {
    let HandoffInfo { parent, child, write_ended, .. } = handoff;
    let reconcile =
        Reconcile::new(child, store.read(parent).map(TaskRecord::as_parent)).write_ended(*write_ended);
    let reconcile = match store.read(child) {
        Observed::Record(record) => reconcile.observed_child(ChildRecord::new(record.parent)),
        _ => reconcile,
    };
    // A record with a field past the limits counts as unreadable, because otherwise the command would be refused and
    // the handoff would stay in doubt for ever.
    let within_limits = batonlog_core::Command::from(reconcile.clone()).check().is_ok();
    let reconcile = if within_limits { reconcile } else { Reconcile::new(child, Observed::Unreadable) };
    reconcile.own(false).amend(true)
}

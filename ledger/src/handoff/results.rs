//! The result and the errors of [`Ledger::hand_off`](crate::Ledger::hand_off).

use std::fmt;

use batonlog_core::{Context, Intent, Name, Observed, Source, TaskId, Verdict};
use batonlog_projections::HandoffInfo;
use serde::Serialize;

use crate::Error;

/// A delegation that is in both the host's store and the ledger.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HandedOff<C = ()> {
    /// The child.
    pub task: TaskId,
    /// The child's run, if this host owns it. Otherwise this host has lost the parent meanwhile: do not start the
    /// child.
    pub run: Option<u64>,
    /// The dead chain that this call severed, parent first.
    pub severed: Vec<TaskId>,
    /// The mode and profile that the child runs under.
    pub context: Context,
    /// Why the child has that profile.
    pub source: Source,
    /// What the host may mirror.
    pub intent: Intent,
    /// The child's copy of its configuration. Absent if the child has no profile, or the catalog lacks the
    /// configuration that it was given.
    pub execution: Option<ExecutionContext<C>>,
    /// `exact` if the classifier had to find that the write landed.
    pub verdict: Option<Verdict>,
    /// Whether an earlier call with the same key did it.
    pub replayed: bool,
}

/// All that a child needs to run, copied at preparation. `Debug` leaves the configuration out.
#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ExecutionContext<C> {
    /// The child's mode.
    pub mode: Option<Name>,
    /// The name of the child's profile.
    pub profile: Name,
    /// The profile's configuration. [`Context::was_given`] recognises it after a restart.
    pub configuration: C,
}

impl<C> fmt::Debug for ExecutionContext<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ExecutionContext");
        fields.field("mode", &self.mode).field("profile", &self.profile).finish_non_exhaustive()
    }
}

/// Why there is no child to run. `E` is the error of the host's store.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HandoffError<E: fmt::Display> {
    /// The ledger refused or failed before the store was written.
    #[error(transparent)]
    Ledger(#[from] Error),
    /// The parent's record is missing or unreadable, so nothing was begun.
    #[error("the store's record of {parent} is {}", if *observed == Observed::Missing { "missing" } else { "unreadable" })]
    #[non_exhaustive]
    NoRecord {
        /// The parent.
        parent: TaskId,
        /// What the store said of the parent's record.
        observed: Observed<()>,
    },
    /// The write did not land. The parent is as it was, and may delegate again.
    #[error(
        "the delegation to {child} was not written{}{}",
        after(": ", error),
        after("; nor was the child discarded: ", cleanup)
    )]
    #[non_exhaustive]
    RolledBack {
        /// The child that was not made.
        child: TaskId,
        /// What the write reported; none if it reported success.
        error: Option<E>,
        /// Why the child could not be discarded. Recovery tries again.
        cleanup: Option<E>,
    },
    /// The store makes no sense of the write, it landed after a rollback, or the parent was cancelled under it.
    #[error("the handoff to {} is {}{}{}", handoff.child, handoff.state, after(", with the verdict ", &handoff.verdict), after(": ", error))]
    #[non_exhaustive]
    Degraded {
        /// The state, the verdict and its evidence.
        handoff: Box<HandoffInfo>,
        /// What the write reported; none if it reported success.
        error: Option<E>,
    },
    /// The ledger failed after the write. Do not start the child: if it was made, it ends up `not-started`.
    ///
    /// Recovery settles the handoff, and so does this parent's next handoff.
    #[error("the handoff to {child} is not settled{}; the ledger failed: {cause}", after(": ", error))]
    #[non_exhaustive]
    Unsettled {
        /// The child, whose id names the handoff.
        child: TaskId,
        /// What the write reported; none if it reported success.
        error: Option<E>,
        /// How the ledger failed.
        cause: Box<Error>,
    },
}

fn after(lead: &str, value: &Option<impl fmt::Display>) -> String {
    value.as_ref().map(|value| format!("{lead}{value}")).unwrap_or_default()
}

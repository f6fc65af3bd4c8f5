//! The query methods, written once for both the live [`Ledger`] and a [`Snapshot`] of its past.

use batonlog_core::command::Reconcile;
use batonlog_core::{Catalog, Choice, HandoffState, Intent, Name, Settings, Status, TaskId};
use batonlog_projections::{
    Find, Found, HandoffInfo, HostInfo, Problem, Spend, SpendRow, StepPage, Steps, Stuck, TaskInfo, Why,
};
use batonlog_replay::Recovery;
use serde::Deserialize;

use super::Ledger;
use crate::engine::request::mismatch;
use crate::query::{Answer, Query};
use crate::{Result, Snapshot};

/// The `resolve` query, which gives the context that a delegation would choose.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Resolve {
    parent: TaskId,
    mode: Option<Name>,
    profile: Option<Intent>,
    catalog: Option<Catalog>,
}

impl Resolve {
    /// A query about a child of this task.
    pub fn new(parent: impl Into<TaskId>) -> Self {
        Self { parent: parent.into(), mode: None, profile: None, catalog: None }
    }

    /// The child's mode. The default is the parent's.
    pub fn mode(self, mode: impl Into<Name>) -> Self {
        Self { mode: Some(mode.into()), ..self }
    }

    /// The child's profile. Left out, its mode and the shared settings choose.
    pub fn profile(self, profile: Intent) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// The host's profiles.
    pub fn catalog(self, catalog: impl Into<Catalog>) -> Self {
        Self { catalog: Some(catalog.into()), ..self }
    }
}

/// Gives [`Ledger`] and [`Snapshot`] a method for each row. A row ends with the [`Query`] that the method runs.
macro_rules! query_methods {
    ($($rows:tt)*) => {
        impl Ledger { methods!($($rows)*); }
        impl Snapshot { methods!($($rows)*); }
    };
}

macro_rules! methods {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $type:ty)?) -> $answer:ty = $variant:ident $fields:tt;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self $(, $arg: $type)?) -> Result<$answer> {
            let Answer::$variant(answer) = self.query(Query::$variant $fields)? else { return Err(mismatch()) };
            Ok(*answer)
        }
    )*};
}

query_methods! {
    /// All that is known of a task.
    fn task(task: impl Into<TaskId>) -> TaskInfo = Task { task: task.into() };
    /// A page of a task's steps, also after it has ended.
    fn steps(steps: Steps) -> StepPage = Steps { steps };
    /// The ids of all tasks, or of the tasks with one status, in order of creation.
    fn tasks(status: impl Into<Option<Status>>) -> Vec<TaskId> = Tasks { status: status.into() };
    /// A page of the tasks that pass some filters.
    fn find(find: Find) -> Found = Find { find: find.into() };
    /// What was spent, in groups, with the most expensive first.
    fn spend(spend: Spend) -> Vec<SpendRow> = Spend { spend };
    /// The live hosts that have joined, in order of joining.
    fn hosts() -> Vec<HostInfo> = Hosts {};
    /// The work that may not move until somebody acts: the worst kind first, and then the oldest.
    fn stuck(stuck: Stuck) -> Vec<Problem> = Stuck { stuck };
    /// What a task waits on, whether that is alive, and how to get the task moving.
    fn why(task: impl Into<TaskId>) -> Why = Why { task: task.into() };
    /// All that is known of the handoff to a child.
    fn handoff(child: impl Into<TaskId>) -> HandoffInfo = Handoff { child: child.into() };
    /// The children of all handoffs, or of the handoffs in one state, in order of preparation.
    fn handoffs(state: impl Into<Option<HandoffState>>) -> Vec<TaskId> = Handoffs { state: state.into() };
    /// The context that a delegation would give its child.
    fn resolve(resolve: Resolve) -> Choice =
        Resolve { parent: resolve.parent, mode: resolve.mode, profile: resolve.profile, catalog: resolve.catalog };
    /// The shared settings.
    fn profiles() -> Settings = Profiles {};
    /// Reports the handoffs in doubt, the work that nobody runs, and unread results. The query settles nothing.
    fn recovery() -> Recovery = Recovery { assuming: Vec::new() };
    /// The recovery report as it would be after these commands, which are not sent.
    fn recovery_assuming(assuming: Vec<Reconcile>) -> Recovery = Recovery { assuming };
}

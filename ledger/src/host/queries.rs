//! The queries, written once for the ledger as it is and for a snapshot of it as it was.

use batonlog_core::{Catalog, Choice, HandoffState, Intent, Name, Settings, Status, TaskId};
use batonlog_projections::{
    Find, Found, HandoffInfo, HostInfo, Problem, Spend, SpendRow, Stuck, TaskInfo, Why,
};
use batonlog_replay::Recovery;
use serde::Deserialize;

use super::Ledger;
use crate::engine::request::mismatch;
use crate::query::{Answer, Query};
use crate::{Result, Snapshot};

/// Asks what a delegation would choose.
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
    /// For a child of this task.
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

    pub(crate) fn query(self) -> Query {
        let Self { parent, mode, profile, catalog } = self;
        Query::Resolve { parent, mode, profile, catalog }
    }
}

macro_rules! queries {
    ($($asker:ty),*) => {$(
        impl $asker {
            /// All that is known of a task.
            pub fn task(&self, task: impl Into<TaskId>) -> Result<TaskInfo> {
                let Answer::Task(info) = self.ask(Query::Task { task: task.into() })? else { return Err(mismatch()) };
                Ok(*info)
            }

            /// The ids of all tasks, or of those with one status, in order of creation.
            pub fn tasks(&self, status: impl Into<Option<Status>>) -> Result<Vec<TaskId>> {
                let Answer::Tasks { tasks } = self.ask(Query::Tasks { status: status.into() })? else { return Err(mismatch()) };
                Ok(tasks)
            }

            /// A page of the tasks that pass some filters.
            pub fn find(&self, find: Find) -> Result<Found> {
                let Answer::Find(found) = self.ask(Query::Find(find.into()))? else { return Err(mismatch()) };
                Ok(found)
            }

            /// What was spent, in groups, dearest first.
            pub fn spend(&self, spend: Spend) -> Result<Vec<SpendRow>> {
                let Answer::Spend { rows } = self.ask(Query::Spend(spend))? else { return Err(mismatch()) };
                Ok(rows)
            }

            /// The live hosts that have joined, in order of joining.
            pub fn hosts(&self) -> Result<Vec<HostInfo>> {
                let Answer::Hosts { hosts } = self.ask(Query::Hosts {})? else { return Err(mismatch()) };
                Ok(hosts)
            }

            /// All that may not move until somebody acts: the worst kind first, and then the oldest.
            pub fn stuck(&self, stuck: Stuck) -> Result<Vec<Problem>> {
                let Answer::Stuck { problems } = self.ask(Query::Stuck(stuck))? else { return Err(mismatch()) };
                Ok(problems)
            }

            /// What a task waits on, whether that is alive, and the way on.
            pub fn why(&self, task: impl Into<TaskId>) -> Result<Why> {
                let Answer::Why(why) = self.ask(Query::Why { task: task.into() })? else { return Err(mismatch()) };
                Ok(why)
            }

            /// All that is known of the handoff to a child.
            pub fn handoff(&self, child: impl Into<TaskId>) -> Result<HandoffInfo> {
                let Answer::Handoff(info) = self.ask(Query::Handoff { child: child.into() })? else { return Err(mismatch()) };
                Ok(*info)
            }

            /// The children of all handoffs, or of those in one state, in order of preparation.
            pub fn handoffs(&self, state: impl Into<Option<HandoffState>>) -> Result<Vec<TaskId>> {
                let Answer::Handoffs { handoffs } = self.ask(Query::Handoffs { state: state.into() })? else { return Err(mismatch()) };
                Ok(handoffs)
            }

            /// The context that a delegation would give its child.
            pub fn resolve(&self, resolve: Resolve) -> Result<Choice> {
                let Answer::Resolve(choice) = self.ask(resolve.query())? else { return Err(mismatch()) };
                Ok(choice)
            }

            /// The shared settings.
            pub fn profiles(&self) -> Result<Settings> {
                let Answer::Profiles(settings) = self.ask(Query::Profiles {})? else { return Err(mismatch()) };
                Ok(settings)
            }

            /// What is in doubt, what nobody is running, and what has not been heard. It settles nothing.
            pub fn recovery(&self) -> Result<Recovery> {
                self.recovery_supposing(Vec::new())
            }

            /// What [`Ledger::recover`] would report. It reads the store, and changes neither it nor the ledger.
            pub fn recover_dry_run(&self, store: &impl crate::HostStore) -> Result<Recovery> {
                let handoffs = self.recovery()?.handoffs;
                let in_doubt = handoffs.iter().filter(|handoff| handoff.state == HandoffState::InDoubt);
                self.recovery_supposing(in_doubt.map(|handoff| crate::handoff::observe(store, handoff)).collect())
            }

            /// The report as it would be after these commands, which are not sent.
            pub fn recovery_supposing(&self, supposing: Vec<crate::command::Reconcile>) -> Result<Recovery> {
                let Answer::Recovery(report) = self.ask(Query::Recovery { supposing })? else { return Err(mismatch()) };
                Ok(report)
            }
        }
    )*};
}

queries!(Ledger, Snapshot);

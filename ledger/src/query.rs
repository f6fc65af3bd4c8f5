//! The questions that the projections answer, in a form that can cross a socket.

use batonlog_core::command::Reconcile;
use batonlog_core::rules::RuleResult;
use batonlog_core::{
    Catalog, Choice, HandoffState, Host, Intent, Name, Settings, Status, TaskId, Time, View,
};
use batonlog_projections::{
    Find, Found, HandoffInfo, HostInfo, Problem, Spend, SpendRow, State, Stuck, TaskInfo, Waiting, Why,
};
use batonlog_replay::{Recovery, plan_recovery};
use serde::{Deserialize, Serialize};

/// Each has named fields, so that a later release can add to them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Query {
    Task { task: TaskId },
    Tasks { status: Option<Status> },
    Why { task: TaskId },
    Wait { task: TaskId, run: u64, blocked: bool },
    Handoff { child: TaskId },
    Handoffs { state: Option<HandoffState> },
    Resolve { parent: TaskId, mode: Option<Name>, profile: Option<Intent>, catalog: Option<Catalog> },
    Profiles {},
    Recovery { supposing: Vec<Reconcile> },
    Find(Box<Find>),
    Spend(Spend),
    Hosts {},
    Stuck(Stuck),
}

/// A field that is added to one needs a default, for the answers of an older keeper.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Answer {
    Task(Box<TaskInfo>),
    Tasks { tasks: Vec<TaskId> },
    Why(Why),
    Wait(Waiting),
    Handoff(Box<HandoffInfo>),
    Handoffs { handoffs: Vec<TaskId> },
    Resolve(Choice),
    Profiles(Settings),
    Recovery(Recovery),
    Find(Found),
    Spend { rows: Vec<SpendRow> },
    Hosts { hosts: Vec<HostInfo> },
    Stuck { problems: Vec<Problem> },
}

impl Query {
    /// Whether it may have to read all history.
    pub fn scans(&self) -> bool {
        matches!(self, Self::Spend(_)) || matches!(self, Self::Find(find) if find.reads_history())
    }

    pub fn answer(&self, state: &State, caller: &Host, now: Time) -> RuleResult<Answer> {
        Ok(match self {
            Self::Task { task } => Answer::Task(state.task_info(task)?.into()),
            Self::Tasks { status } => Answer::Tasks { tasks: state.task_ids(*status)? },
            Self::Why { task } => Answer::Why(state.why(task, now)?),
            Self::Wait { task, run, blocked } => Answer::Wait(state.waiting(task, *run, *blocked)?),
            Self::Handoff { child } => Answer::Handoff(state.handoff_info(child)?.into()),
            Self::Handoffs { state: wanted } => Answer::Handoffs { handoffs: state.handoff_ids(*wanted)? },
            Self::Resolve { parent, mode, profile, catalog } => {
                Answer::Resolve(state.resolve(parent, mode.as_ref(), profile.as_ref(), catalog.as_ref())?)
            }
            Self::Profiles {} => Answer::Profiles(state.settings().clone()),
            Self::Recovery { supposing } => Answer::Recovery(plan_recovery(state, caller, supposing)?),
            Self::Find(find) => Answer::Find(state.found(find)?),
            Self::Spend(spend) => Answer::Spend { rows: state.spending(spend)? },
            Self::Hosts {} => Answer::Hosts { hosts: state.host_infos() },
            Self::Stuck(stuck) => Answer::Stuck { problems: state.problems(stuck, now)? },
        })
    }
}

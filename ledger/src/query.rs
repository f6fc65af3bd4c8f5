//! The questions that the projections answer, in a form that can cross a socket.

use batonlog_core::command::Reconcile;
use batonlog_core::rules::Ruling;
use batonlog_core::{Catalog, Choice, HandoffState, Host, Intent, Name, Settings, Status, TaskId, View};
use batonlog_projections::{HandoffInfo, State, TaskInfo, Why};
use batonlog_replay::{Recovery, plan_recovery};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Query {
    Task(TaskId),
    Tasks(Option<Status>),
    Why(TaskId),
    Handoff(TaskId),
    Handoffs(Option<HandoffState>),
    Resolve { parent: TaskId, mode: Option<Name>, profile: Option<Intent>, catalog: Option<Catalog> },
    Profiles,
    Recovery { supposing: Vec<Reconcile> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Answer {
    Task(Box<TaskInfo>),
    Tasks(Vec<TaskId>),
    Why(Why),
    Handoff(Box<HandoffInfo>),
    Handoffs(Vec<TaskId>),
    Resolve(Choice),
    Profiles(Settings),
    Recovery(Recovery),
}

impl Query {
    pub fn answer(&self, state: &State, caller: &Host) -> Ruling<Answer> {
        Ok(match self {
            Self::Task(task) => Answer::Task(state.task_info(task)?.into()),
            Self::Tasks(status) => Answer::Tasks(state.task_ids(*status)?),
            Self::Why(task) => Answer::Why(state.why(task)?),
            Self::Handoff(child) => Answer::Handoff(state.handoff_info(child)?.into()),
            Self::Handoffs(wanted) => Answer::Handoffs(state.handoff_ids(*wanted)?),
            Self::Resolve { parent, mode, profile, catalog } => {
                Answer::Resolve(state.resolve(parent, mode.as_ref(), profile.as_ref(), catalog.as_ref())?)
            }
            Self::Profiles => Answer::Profiles(state.settings().clone()),
            Self::Recovery { supposing } => Answer::Recovery(plan_recovery(state, caller, supposing)?),
        })
    }
}

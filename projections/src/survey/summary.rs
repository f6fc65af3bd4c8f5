//! A row of `find`.

use batonlog_core::{
    Cause, Context, Data, HostId, Intent, Labels, Link, Lookup, Mirror, Name, Outcome, Source, Spent, Status,
    TaskId, Text, Time, Usd, View,
};
use serde::{Deserialize, Serialize};

use crate::{State, TaskRow};

/// A [`TaskInfo`](crate::TaskInfo) without its lists and its result, which can be long.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the field of `TaskInfo` with that name")]
pub struct TaskSummary {
    pub task: TaskId,
    pub title: Option<Text>,
    pub data: Option<Data>,
    pub created: Time,
    pub changed: Time,
    pub status: Status,
    pub outcome: Option<Outcome>,
    pub cause: Option<Cause>,
    pub owner: Option<Name>,
    pub owner_id: Option<HostId>,
    pub run: u64,
    pub parent: Option<TaskId>,
    pub link: Option<Link>,
    pub depth: u64,
    pub context: Context,
    pub source: Option<Source>,
    pub intent: Option<Intent>,
    pub mirror: Option<Mirror>,
    pub handoff: Option<TaskId>,
    pub spent: Spent,
    pub spent_tree: Spent,
    pub reason: Option<Text>,
    pub stopped: bool,
    pub labels: Labels,
    pub deadline: Option<Time>,
    pub idle_ms: Option<u64>,
    pub max_usd: Option<Usd>,
    pub note: Option<Text>,
    pub seen: Option<Time>,
    pub erased: bool,
}

impl State {
    /// A row with its texts.
    pub fn summary_of(&self, TaskRow(task): &TaskRow) -> Lookup<TaskSummary> {
        Ok(TaskSummary {
            task: task.id.clone(),
            title: self.text(task.title)?,
            data: self.data(task.data)?,
            created: task.created.time,
            changed: task.changed.time,
            status: task.status(),
            outcome: task.outcome(),
            cause: task.cause(),
            owner: task.owner().map(|host| host.name.clone()),
            owner_id: task.owner().map(|host| host.id),
            run: task.run,
            parent: task.parent.as_ref().map(|parent| parent.task.clone()),
            link: task.link(),
            depth: task.depth,
            context: task.context.clone(),
            source: task.source,
            intent: task.intent.clone(),
            mirror: task.mirror(),
            handoff: task.handoff.clone(),
            spent: task.spent,
            spent_tree: task.spent_tree,
            reason: self.text(task.reason())?,
            stopped: task.is_stopped(),
            labels: task.labels.clone(),
            deadline: task.allowance().deadline,
            idle_ms: task.allowance().idle.map(|(ms, _)| ms),
            max_usd: task.allowance().max_usd,
            note: self.text(task.note)?,
            seen: task.seen,
            erased: task.erased,
        })
    }
}

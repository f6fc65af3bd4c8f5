//! A small summary of a task, for tools that look at every task at every position.

use batonlog_core::{Cause, Labels, Link, Mirror, Name, Outcome, Spent, Status, Task, TaskId, Time, Usd};
use serde::Serialize;

/// The fields of a task that change, with counts in place of lists.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the field of `TaskInfo` with that name, or its length")]
pub struct Glance {
    pub status: Status,
    pub outcome: Option<Outcome>,
    pub cause: Option<Cause>,
    pub owner: Option<Name>,
    pub run: u64,
    pub link: Option<Link>,
    pub awaiting: usize,
    pub inbox: usize,
    pub mode: Option<Name>,
    pub profile: Option<Name>,
    pub mirror: Option<Mirror>,
    pub handoff: Option<TaskId>,
    pub spent: Spent,
    pub stopped: bool,
    pub messages: usize,
    pub labels: Labels,
    pub deadline: Option<Time>,
    pub idle_ms: Option<u64>,
    pub max_usd: Option<Usd>,
    pub max_tokens: Option<u64>,
    pub questions: usize,
    pub steps: u64,
    pub steps_in_doubt: usize,
    pub crashes: u64,
}

impl From<&Task> for Glance {
    fn from(task: &Task) -> Self {
        Self {
            status: task.status(),
            outcome: task.outcome(),
            cause: task.cause(),
            owner: task.owner().map(|host| host.name.clone()),
            run: task.run,
            link: task.link(),
            awaiting: task.awaiting.len(),
            inbox: task.inbox.len() as usize,
            mode: task.context.mode.clone(),
            profile: task.context.profile.clone(),
            mirror: task.mirror(),
            handoff: task.handoff.clone(),
            spent: task.spent,
            stopped: task.is_stopped(),
            messages: task.messages.len() as usize,
            labels: task.labels.clone(),
            deadline: task.allowance().deadline,
            idle_ms: task.allowance().idle.map(|(ms, _)| ms),
            max_usd: task.allowance().max_usd,
            max_tokens: task.allowance().max_tokens,
            questions: task.questions.len(),
            steps: task.steps,
            steps_in_doubt: task.steps_in_doubt().count(),
            crashes: task.crashes.count,
        }
    }
}

//! A task in a fixed number of small fields, for tools that look at every task at every position.

use batonlog_core::{Cause, Link, Mirror, Name, Outcome, Spent, Status, Task, TaskId};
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
        }
    }
}

//! Finds unfinished tasks by their owner, their readiness and their deadline, with no search.

use std::collections::BTreeMap;

use batonlog_core::{HostId, Position, Task, TaskId, Time};

/// No checkpoint has these, since the rows tell. The last part of each key is a task's serial.
#[derive(Clone, Default)]
pub(crate) struct Indexes {
    pub owned: BTreeMap<(HostId, u64), TaskId>,
    pub due: BTreeMap<(Time, u64), TaskId>,
    pub ready: BTreeMap<(Position, u64), TaskId>,
    /// The same tasks, by root.
    pub ready_under: BTreeMap<(TaskId, u64), TaskId>,
}

/// What one task is indexed under.
#[derive(Default)]
pub(crate) struct Entries {
    owner: Option<HostId>,
    due: Option<Time>,
    ready: Option<Position>,
    ready_under: Option<TaskId>,
}

impl Entries {
    pub fn of(task: &Task) -> Self {
        Self {
            owner: task.owner().map(|host| host.id),
            due: task.due(),
            ready: task.ready_since.map(|since| since.position),
            ready_under: task.ready_since.map(|_| task.root().clone()),
        }
    }
}

impl Indexes {
    /// Moves a task from where it was to where it now belongs.
    pub fn refile(&mut self, before: Entries, task: &Task) {
        let after = Entries::of(task);
        refile(&mut self.owned, before.owner, after.owner, task);
        refile(&mut self.due, before.due, after.due, task);
        refile(&mut self.ready, before.ready, after.ready, task);
        refile(&mut self.ready_under, before.ready_under, after.ready_under, task);
    }
}

fn refile<K: Ord>(index: &mut BTreeMap<(K, u64), TaskId>, before: Option<K>, after: Option<K>, task: &Task) {
    if before != after {
        before.and_then(|key| index.remove(&(key, task.serial)));
        index.extend(after.map(|key| ((key, task.serial), task.id.clone())));
    }
}

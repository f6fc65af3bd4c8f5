//! Finds unfinished tasks by their owner, their readiness and their deadline, with no search.

use std::collections::BTreeMap;

use batonlog_core::{HostId, Position, Task, TaskId, Time};

/// The indexes are not stored: restoring a checkpoint rebuilds them from the rows. Each key ends with a task's serial.
#[derive(Clone, Default)]
pub(crate) struct Indexes {
    pub owned: BTreeMap<(HostId, u64), TaskId>,
    pub due: BTreeMap<(Time, u64), TaskId>,
    pub ready: BTreeMap<(Position, u64), TaskId>,
    /// The ready tasks again, by the root of their tree.
    pub ready_under: BTreeMap<(TaskId, u64), TaskId>,
}

/// A task's key in each index, or `None` where the task is not in that index.
#[derive(Default)]
pub(crate) struct IndexKeys {
    owner: Option<HostId>,
    due: Option<Time>,
    ready: Option<Position>,
    ready_under: Option<TaskId>,
}

impl IndexKeys {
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
    /// Updates the indexes after a change to a task. `before` is the task's keys before that change.
    pub fn reindex(&mut self, before: IndexKeys, task: &Task) {
        let after = IndexKeys::of(task);
        reindex(&mut self.owned, before.owner, after.owner, task);
        reindex(&mut self.due, before.due, after.due, task);
        reindex(&mut self.ready, before.ready, after.ready, task);
        reindex(&mut self.ready_under, before.ready_under, after.ready_under, task);
    }
}

fn reindex<K: Ord>(index: &mut BTreeMap<(K, u64), TaskId>, before: Option<K>, after: Option<K>, task: &Task) {
    if before != after {
        before.and_then(|key| index.remove(&(key, task.serial)));
        index.extend(after.map(|key| ((key, task.serial), task.id.clone())));
    }
}

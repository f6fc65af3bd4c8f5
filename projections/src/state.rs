//! All that the commits so far add up to.

use std::collections::BTreeMap;
use std::sync::Arc;

use batonlog_core::{
    Handoff, Host, HostId, Lookup, Moment, Name, Position, Receipt, Settings, Task, TaskId, Unavailable, View,
};
use serde::{Deserialize, Serialize};

use crate::table::Table;

/// The projections of a ledger at one position.
#[derive(Clone, Default)]
pub struct State {
    pub(crate) summary: Summary,
    pub(crate) tasks: Table<Task>,
    pub(crate) handoffs: Table<Handoff>,
    pub(crate) receipts: Table<Receipt>,
    pub(crate) forgets_keys: bool,
    /// Each host's tasks by serial, so that its end costs no search.
    pub(crate) owned: BTreeMap<(HostId, u64), TaskId>,
    pub(crate) checkpointed: Position,
}

/// The part of the state that is not in a table.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub now: Moment,
    pub settings: Settings,
    pub hosts: BTreeMap<HostId, Arc<Host>>,
    pub tasks_made: u64,
    pub handoffs_made: u64,
}

impl State {
    /// An empty state that will keep no receipts. No query needs them, and they outnumber the tasks.
    pub fn for_queries() -> Self {
        Self { forgets_keys: true, ..Self::default() }
    }

    /// The last commit folded in.
    pub fn now(&self) -> Moment {
        self.summary.now
    }

    /// The hosts that have joined and not ended.
    pub fn hosts(&self) -> impl Iterator<Item = &Arc<Host>> {
        self.summary.hosts.values()
    }

    /// Every task, in order of creation, so a parent comes before its children.
    pub fn all_tasks(&self) -> Lookup<Vec<Arc<Task>>> {
        Ok(by_serial(self.tasks.all()?.into_iter().map(|(_, task)| task), |task| task.serial))
    }

    /// The tasks that are unfinished or have something in their inbox, in order of creation.
    pub fn live_tasks(&self) -> Vec<Arc<Task>> {
        by_serial(self.tasks.live().cloned(), |task| task.serial)
    }

    /// Every handoff, in order of preparation.
    pub fn all_handoffs(&self) -> Lookup<Vec<Arc<Handoff>>> {
        Ok(by_serial(self.handoffs.all()?.into_iter().map(|(_, handoff)| handoff), |handoff| handoff.serial))
    }

    /// The handoffs that are open or have a child to discard, in order of preparation.
    pub fn live_handoffs(&self) -> Vec<Arc<Handoff>> {
        by_serial(self.handoffs.live().cloned(), |handoff| handoff.serial)
    }
}

fn by_serial<R>(rows: impl Iterator<Item = Arc<R>>, serial: fn(&R) -> u64) -> Vec<Arc<R>> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_cached_key(|row| serial(row));
    rows
}

impl View for State {
    fn task(&self, id: &TaskId) -> Lookup<Option<Arc<Task>>> {
        self.tasks.get(id)
    }

    fn handoff(&self, child: &TaskId) -> Lookup<Option<Arc<Handoff>>> {
        self.handoffs.get(child)
    }

    fn receipt(&self, key: &Name) -> Lookup<Option<Arc<Receipt>>> {
        if self.forgets_keys {
            return Err(Unavailable("a state for queries cannot decide a keyed command".into()));
        }
        self.receipts.get(key)
    }

    fn settings(&self) -> &Settings {
        &self.summary.settings
    }

    fn host(&self, id: HostId) -> Option<&Arc<Host>> {
        self.summary.hosts.get(&id)
    }

    fn owned_by(&self, host: HostId) -> Vec<TaskId> {
        self.owned.range((host, 0)..=(host, u64::MAX)).map(|(_, task)| task.clone()).collect()
    }
}

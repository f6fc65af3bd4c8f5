//! Finds ids by their start, and by their neighbours, without reading them all.

use std::collections::BTreeSet;

use batonlog_core::{Lookup, TaskId};

use crate::archive::{key_on, name_in, shelf};
use crate::state::State;

const SHELVES: [u8; 2] = [shelf::TASK, shelf::HANDOFF];

/// Finding one id's neighbours costs about as much as listing this many ids.
const NEIGHBOURS_COST: u64 = 512;

impl State {
    /// The ids of tasks and handoffs that start so.
    pub fn ids_starting(&self, prefix: &str) -> Lookup<BTreeSet<TaskId>> {
        let mut ids: BTreeSet<_> =
            self.ids_in_memory().filter(|id| id.starts_with(prefix)).cloned().collect();
        for shelf in SHELVES {
            self.archive.scan(&key_on(shelf, prefix), &mut |key, _| {
                ids.insert(name_in(key));
                Ok(())
            })?;
        }
        Ok(ids)
    }

    /// Ids of tasks and handoffs, among which are these and the nearest on each side of each.
    pub fn ids_around(&self, wanted: &[TaskId]) -> Lookup<BTreeSet<TaskId>> {
        if wanted.len() as u64 * NEIGHBOURS_COST > self.summary.tasks_made {
            return self.ids_starting("");
        }
        let mut ids: BTreeSet<_> = self.ids_in_memory().chain(wanted).cloned().collect();
        for (id, shelf) in wanted.iter().flat_map(|id| SHELVES.map(|shelf| (id, shelf))) {
            let beside = self.archive.beside(&key_on(shelf, id))?;
            ids.extend(beside.iter().filter(|key| key[0] == shelf).map(|key| name_in(key)));
        }
        Ok(ids)
    }

    fn ids_in_memory(&self) -> impl Iterator<Item = &TaskId> {
        self.tasks
            .in_memory()
            .map(|task| &task.id)
            .chain(self.handoffs.in_memory().map(|handoff| &handoff.child))
    }
}

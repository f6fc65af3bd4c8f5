//! Finds ids by prefix, and finds an id's neighbours in sorted order, without reading every id.

use std::collections::BTreeSet;

use batonlog_core::{Lookup, TaskId};

use crate::archive::{Archive, key_prefix, name_in, prefixed_key};
use crate::state::State;

const ID_PREFIXES: [u8; 2] = [key_prefix::TASK, key_prefix::HANDOFF];

/// Finding one id's neighbours costs about as much as listing this many ids.
const NEIGHBOURS_COST: u64 = 512;

impl State {
    /// The ids of tasks and handoffs that start with `prefix`.
    pub fn ids_starting(&self, prefix: &str) -> Lookup<BTreeSet<TaskId>> {
        let mut ids: BTreeSet<_> =
            self.ids_in_memory().filter(|id| id.starts_with(prefix)).cloned().collect();
        for kind in ID_PREFIXES {
            self.archive.scan(&prefixed_key(kind, prefix), &mut |key, _| {
                ids.insert(name_in(key));
                Ok(())
            })?;
        }
        Ok(ids)
    }

    /// Returns ids of tasks and handoffs, which include the `wanted` ones and the nearest on each side of each.
    pub fn ids_around(&self, wanted: &[TaskId]) -> Lookup<BTreeSet<TaskId>> {
        if wanted.len() as u64 * NEIGHBOURS_COST > self.globals.tasks_made {
            return self.ids_around_by_listing(wanted);
        }
        let mut ids: BTreeSet<_> = self.ids_in_memory().chain(wanted).cloned().collect();
        for (id, kind) in wanted.iter().flat_map(|id| ID_PREFIXES.map(|kind| (id, kind))) {
            let beside = self.archive.beside(&prefixed_key(kind, id))?;
            ids.extend(beside.iter().filter(|key| key[0] == kind).map(|key| name_in(key)));
        }
        Ok(ids)
    }

    /// Passes over every id, and keeps only the least and the greatest in each gap between the wanted ones.
    fn ids_around_by_listing(&self, wanted: &[TaskId]) -> Lookup<BTreeSet<TaskId>> {
        let mut wanted = wanted.to_vec();
        wanted.sort_unstable();
        let mut gaps: Vec<Option<[TaskId; 2]>> = vec![None; wanted.len() + 1];
        let mut offer = |id: TaskId| {
            let Err(gap) = wanted.binary_search(&id) else { return };
            match &mut gaps[gap] {
                Some([least, _]) if id < *least => *least = id,
                Some([_, greatest]) if id > *greatest => *greatest = id,
                Some(_) => {}
                empty => *empty = Some([id.clone(), id]),
            }
        };
        self.ids_in_memory().cloned().for_each(&mut offer);
        for kind in ID_PREFIXES {
            self.archive.scan(&[kind], &mut |key, _| {
                offer(name_in(key));
                Ok(())
            })?;
        }
        Ok(gaps.into_iter().flatten().flatten().chain(wanted).collect())
    }

    fn ids_in_memory(&self) -> impl Iterator<Item = &TaskId> {
        self.tasks
            .in_memory()
            .map(|task| &task.id)
            .chain(self.handoffs.in_memory().map(|handoff| &handoff.child))
    }
}

//! A list for each task, which only grows at its end. A checkpoint has just the entries that are new in it.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use batonlog_core::{Lookup, Position, TaskId};
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::archive::{Archive, decode, key_on};
use crate::rows::Rows;

/// The entries that the archive lacks.
#[derive(Clone)]
pub(crate) struct Lists<T, const SHELF: u8>(HashMap<TaskId, List<T>>);

#[derive(Clone)]
struct List<T> {
    /// Each with the position that added it.
    entries: VecDeque<(Position, T)>,
    /// That of the last, so that a pass over the lists need not fetch each.
    grown: Position,
}

impl<T> List<T> {
    fn count_through(&self, position: Position) -> usize {
        self.entries.partition_point(|(at, _)| *at <= position)
    }
}

impl<T, const SHELF: u8> Default for Lists<T, SHELF> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Clone + Serialize + DeserializeOwned, const SHELF: u8> Lists<T, SHELF> {
    pub fn push(&mut self, task: &TaskId, at: Position, entry: T) {
        let new = || List { entries: VecDeque::with_capacity(1), grown: at };
        let list = self.0.entry(task.clone()).or_insert_with(new);
        list.entries.push_back((at, entry));
        list.grown = at;
    }

    /// Lets go of the entries that will never be asked for again: all but the last `count`.
    pub fn keep_last(&mut self, task: &TaskId, count: u64) {
        match self.0.get_mut(task) {
            Some(_) if count == 0 => drop(self.0.remove(task)),
            Some(List { entries, .. }) => drop(entries.drain(..entries.len().saturating_sub(count as usize))),
            None => {}
        }
    }

    /// A task's last `count` entries, oldest first.
    pub fn last(&self, archive: &dyn Archive, task: &TaskId, count: u64) -> Lookup<Vec<T>> {
        let in_memory = self.0.get(task).into_iter().flat_map(|list| &list.entries).rev();
        let mut entries: Vec<T> = in_memory.map(|(_, entry)| entry.clone()).collect();
        if (entries.len() as u64) < count {
            archive.versions(&key_on(SHELF, task), &mut |bytes| {
                entries.extend(decode::<Vec<T>>(bytes)?.into_iter().rev());
                Ok(if (entries.len() as u64) < count {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            })?;
        }
        entries.truncate(count as usize);
        entries.reverse();
        Ok(entries)
    }

    /// Writes the entries that were added after a position.
    pub fn write_after(&self, position: Position, rows: &mut Rows) {
        for (task, list) in self.0.iter().filter(|(_, list)| list.grown > position) {
            let new = list.entries.range(list.count_through(position)..);
            rows.push(SHELF, task, &new.map(|(_, entry)| entry).collect::<Vec<_>>());
        }
    }

    /// Forgets the entries that an archive has, if it reaches this position.
    pub fn forget_through(&mut self, position: Position) {
        let room = self.0.len();
        self.0.retain(|_, list| {
            list.entries.drain(..list.count_through(position));
            !list.entries.is_empty()
        });
        self.0.shrink_to(2 * room);
    }
}

//! An append-only list for each task, such as its children. A checkpoint stores only the entries added in its range.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use batonlog_core::{Lookup, Position, TaskId};
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::archive::{Archive, decode, prefixed_key};
use crate::rows::Rows;

/// The entries that are not in the archive yet, by task.
#[derive(Clone)]
pub(crate) struct Lists<T, const PREFIX: u8>(HashMap<TaskId, List<T>>);

#[derive(Clone)]
struct List<T> {
    /// The entries, each with the position that added it.
    entries: VecDeque<(Position, T)>,
    /// The position of the last entry, kept here so that a pass over all lists need not read their entries.
    last_added: Position,
}

impl<T> List<T> {
    fn count_through(&self, position: Position) -> usize {
        self.entries.partition_point(|(at, _)| *at <= position)
    }
}

impl<T, const PREFIX: u8> Default for Lists<T, PREFIX> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Clone + Serialize + DeserializeOwned, const PREFIX: u8> Lists<T, PREFIX> {
    pub fn push(&mut self, task: &TaskId, at: Position, entry: T) {
        let new = || List { entries: VecDeque::with_capacity(1), last_added: at };
        let list = self.0.entry(task.clone()).or_insert_with(new);
        list.entries.push_back((at, entry));
        list.last_added = at;
    }

    /// Drops from memory all but a task's last `count` entries, since the others will never be read again.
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
            archive.versions(&prefixed_key(PREFIX, task), &mut |bytes| {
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
        for (task, list) in self.0.iter().filter(|(_, list)| list.last_added > position) {
            let new = list.entries.range(list.count_through(position)..);
            rows.push(PREFIX, task, &new.map(|(_, entry)| entry).collect::<Vec<_>>());
        }
    }

    /// Drops from memory the entries up to this position, which the archive now has.
    pub fn evict_through(&mut self, position: Position) {
        let room = self.0.len();
        self.0.retain(|_, list| {
            list.entries.drain(..list.count_through(position));
            !list.entries.is_empty()
        });
        self.0.shrink_to(2 * room);
    }
}

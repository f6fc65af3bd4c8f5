//! A list for each task, which only grows at its end. A checkpoint has just the entries that are new in it.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use batonlog_core::{Lookup, Position, TaskId, stored};
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::archive::{Archive, Rows, decode, key_on};

/// The entries that the archive lacks, each with the position that added it.
#[derive(Clone)]
pub(crate) struct Lists<T, const SHELF: u8>(HashMap<TaskId, VecDeque<(Position, T)>>);

impl<T, const SHELF: u8> Default for Lists<T, SHELF> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Clone + Serialize + DeserializeOwned, const SHELF: u8> Lists<T, SHELF> {
    pub fn push(&mut self, task: &TaskId, at: Position, entry: T) {
        self.0.entry(task.clone()).or_insert_with(|| VecDeque::with_capacity(1)).push_back((at, entry));
    }

    /// Lets go of the entries that will never be asked for again: all but the last `count`.
    pub fn keep_last(&mut self, task: &TaskId, count: u64) {
        match self.0.get_mut(task) {
            Some(_) if count == 0 => drop(self.0.remove(task)),
            Some(list) => drop(list.drain(..list.len().saturating_sub(count as usize))),
            None => {}
        }
    }

    /// A task's last `count` entries, oldest first.
    pub fn last(&self, archive: &dyn Archive, task: &TaskId, count: u64) -> Lookup<Vec<T>> {
        let in_memory = self.0.get(task).into_iter().flatten().rev();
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

    pub fn write(&self, rows: &mut Rows) {
        for (task, list) in &self.0 {
            let entries: Vec<_> = list.iter().map(|(_, entry)| entry).collect();
            rows.push((key_on(SHELF, task), stored::encoded(&entries)));
        }
    }

    /// Forgets the entries that an archive has, if it reaches this position.
    pub fn forget_through(&mut self, position: Position) {
        self.0.retain(|_, list| {
            list.drain(..list.partition_point(|(at, _)| *at <= position));
            !list.is_empty()
        });
        self.0.shrink_to(4 * self.0.len());
    }
}

//! The list of all charges, each with its task's mode, profile and labels. The rows are small, so `spend` can scan them
//! all.

use std::collections::VecDeque;

use batonlog_core::{Labels, Lookup, Position, Spent, TaskId, Time, stored};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::archive::{Archive, decode, key_prefix};
use crate::rows::Rows;

/// A charge, or the spending that an import added. The names are borrowed, so a scan allocates nothing.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Charge<'a> {
    pub task: &'a str,
    pub time: Time,
    pub model: Option<&'a str>,
    pub mode: Option<&'a str>,
    pub profile: Option<&'a str>,
    pub spent: Spent,
    pub tokens_cached: u64,
    /// The root of the task's tree, or `None` if the task is itself a root.
    pub root: Option<&'a str>,
    /// The task's labels, encoded.
    pub labels: &'a [u8],
}

/// The rows that are not in the archive yet, oldest first, as (position, key, value). A key is a prefix and a serial.
#[derive(Clone, Default)]
pub(crate) struct Charges(VecDeque<(Position, Vec<u8>, Vec<u8>)>);

impl Charges {
    /// Adds a charge. Each call must give a higher serial than the last.
    pub fn push(&mut self, at: Position, serial: u64, charge: &Charge<'_>) {
        self.0.push_back((at, key(key_prefix::CHARGE, serial), stored::encoded(charge)));
    }

    /// Voids the task's charges that have a lower serial.
    pub fn void(&mut self, at: Position, serial: u64, task: &TaskId) {
        self.0.push_back((at, key(key_prefix::VOID, serial), stored::encoded(task)));
    }

    /// Gives a task's earlier charges these labels, so that `spend` need not look at any task.
    pub fn relabel(&mut self, at: Position, serial: u64, task: &TaskId, labels: &Labels) {
        self.0.push_back((
            at,
            key(key_prefix::RELABEL, serial),
            stored::encoded(&(task, stored::encoded(labels))),
        ));
    }

    /// Visits the charges that are not void, each with its task's present labels.
    pub fn each(&self, archive: &dyn Archive, mut visit: impl FnMut(Charge<'_>) -> Lookup<()>) -> Lookup<()> {
        let (mut voided, mut labels) = (HashMap::<TaskId, Vec<u8>>::default(), HashMap::default());
        self.scan(archive, key_prefix::VOID, |serial, row| {
            decode(row).map(|task| _ = voided.insert(task, serial.to_vec()))
        })?;
        self.scan(archive, key_prefix::RELABEL, |_, row| {
            decode::<(TaskId, Vec<u8>)>(row).map(|(task, now)| _ = labels.insert(task, now))
        })?;
        self.scan(archive, key_prefix::CHARGE, |serial, row| {
            let charge: Charge<'_> = decode(row)?;
            if voided.get(charge.task).is_some_and(|void| void.as_slice() > serial) {
                return Ok(());
            }
            visit(Charge { labels: labels.get(charge.task).map_or(charge.labels, Vec::as_slice), ..charge })
        })
    }

    fn scan(
        &self,
        archive: &dyn Archive,
        kind: u8,
        mut visit: impl FnMut(&[u8], &[u8]) -> Lookup<()>,
    ) -> Lookup<()> {
        archive.scan(&[kind], &mut |key, row| visit(&key[1..], row))?;
        self.0.iter().filter(|(_, key, _)| key[0] == kind).try_for_each(|(_, key, row)| visit(&key[1..], row))
    }

    /// Writes the rows that were added after a position.
    pub fn write_after(&self, position: Position, rows: &mut Rows) {
        let new = self.0.range(self.0.partition_point(|(at, ..)| *at <= position)..);
        new.for_each(|(_, key, row)| rows.push_encoded(key, row));
    }

    /// Drops from memory the rows up to this position, which the archive now has.
    pub fn evict_through(&mut self, position: Position) {
        self.0.retain(|(at, ..)| *at > position);
        self.0.shrink_to(4 * self.0.len());
    }
}

fn key(kind: u8, serial: u64) -> Vec<u8> {
    [&[kind][..], &serial.to_be_bytes()].concat()
}

//! Every charge, with what its task ran under at the time. They are small rows, so `spend` can scan them.

use std::collections::VecDeque;

use batonlog_core::{Labels, Lookup, Position, Spent, TaskId, Time, stored};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::archive::{Archive, decode, shelf};
use crate::rows::Rows;

/// One charge, or what an import added. It borrows its names, so a scan allocates nothing.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Charge<'a> {
    pub task: &'a str,
    pub time: Time,
    pub model: Option<&'a str>,
    pub mode: Option<&'a str>,
    pub profile: Option<&'a str>,
    pub spent: Spent,
    pub tokens_cached: u64,
    /// None if the task is one itself.
    pub root: Option<&'a str>,
    /// Its task's, encoded.
    pub labels: &'a [u8],
}

/// The rows that the archive lacks, oldest first, each with its position and its key: a shelf and a serial.
#[derive(Clone, Default)]
pub(crate) struct Charges(VecDeque<(Position, Vec<u8>, Vec<u8>)>);

impl Charges {
    /// Adds a charge. Serials rise.
    pub fn push(&mut self, at: Position, serial: u64, charge: &Charge<'_>) {
        self.0.push_back((at, key(shelf::CHARGE, serial), stored::encoded(charge)));
    }

    /// Voids those of a task that have a lower serial.
    pub fn void(&mut self, at: Position, serial: u64, task: &TaskId) {
        self.0.push_back((at, key(shelf::VOID, serial), stored::encoded(task)));
    }

    /// Gives a task's earlier charges these labels, so that `spend` need not look at any task.
    pub fn relabel(&mut self, at: Position, serial: u64, task: &TaskId, labels: &Labels) {
        self.0.push_back((
            at,
            key(shelf::RELABEL, serial),
            stored::encoded(&(task, stored::encoded(labels))),
        ));
    }

    /// Visits those that are not void, each with its task's present labels.
    pub fn each(&self, archive: &dyn Archive, mut visit: impl FnMut(Charge<'_>) -> Lookup<()>) -> Lookup<()> {
        let (mut voided, mut labels) = (HashMap::<TaskId, Vec<u8>>::default(), HashMap::default());
        self.scan(archive, shelf::VOID, |serial, row| {
            decode(row).map(|task| _ = voided.insert(task, serial.to_vec()))
        })?;
        self.scan(archive, shelf::RELABEL, |_, row| {
            decode::<(TaskId, Vec<u8>)>(row).map(|(task, now)| _ = labels.insert(task, now))
        })?;
        self.scan(archive, shelf::CHARGE, |serial, row| {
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
        shelf: u8,
        mut visit: impl FnMut(&[u8], &[u8]) -> Lookup<()>,
    ) -> Lookup<()> {
        archive.scan(&[shelf], &mut |key, row| visit(&key[1..], row))?;
        self.0
            .iter()
            .filter(|(_, key, _)| key[0] == shelf)
            .try_for_each(|(_, key, row)| visit(&key[1..], row))
    }

    /// Writes those that were added after a position.
    pub fn write_after(&self, position: Position, rows: &mut Rows) {
        let new = self.0.range(self.0.partition_point(|(at, ..)| *at <= position)..);
        new.for_each(|(_, key, row)| rows.push_encoded(key, row));
    }

    /// Forgets those that an archive has, if it reaches this position.
    pub fn forget_through(&mut self, position: Position) {
        self.0.retain(|(at, ..)| *at > position);
        self.0.shrink_to(4 * self.0.len());
    }
}

fn key(shelf: u8, serial: u64) -> Vec<u8> {
    [&[shelf][..], &serial.to_be_bytes()].concat()
}

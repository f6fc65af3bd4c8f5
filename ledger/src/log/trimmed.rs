//! A view of a log between one trim and the next: where the log starts, and which checkpoints belong to it.
//!
//! A trim keeps the later positions and hashes, so they cannot show that a trim happened. The first record does.

use std::sync::Arc;

use batonlog_core::{Erasures, Head, HostId, Position, Refusal, Time};

use super::record::Record;
use super::traits::{Audit, CheckpointStore, Chunk, Log, OpenedFile, SecondCopy, StoredFile, missing_commit};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct TrimmedLog {
    log: Arc<dyn Log>,
    /// `None` if the log has never been trimmed.
    start: Option<FirstRemnant>,
    /// The erasures whose texts are taken out of every record that is read.
    redact: Erasures,
}

#[derive(Clone, Copy, PartialEq)]
struct FirstRemnant {
    /// The first remnant.
    first: Head,
    base: Position,
}

impl FirstRemnant {
    fn of(log: &dyn Log) -> Result<Option<Self>> {
        let first = match log.read(0, 0) {
            // The caller's own read will report the damage.
            Err(Error::Damaged { .. }) => None,
            chunk => chunk?.records.into_iter().next(),
        };
        Ok(first.and_then(|first| Some(Self { first: first.head(), base: first.base()? })))
    }
}

impl TrimmedLog {
    /// A view of the log as it is trimmed now.
    pub fn of(log: Arc<dyn Log>) -> Result<Self> {
        Ok(Self { start: FirstRemnant::of(&*log)?, log, redact: Erasures::default() })
    }

    /// The underlying log, which may have been trimmed again since this view was made.
    pub fn log(&self) -> Arc<dyn Log> {
        self.log.clone()
    }

    pub fn redacted(self, redact: Erasures) -> Self {
        Self { redact, ..self }
    }

    /// The last position that was dropped, or 0.
    pub fn base(&self) -> Position {
        self.start.map_or(0, |start| start.base)
    }

    /// The last position that was dropped, with the hash that the first kept commit is chained to.
    pub fn base_head(&self) -> Result<Head> {
        let position @ 1.. = self.base() else { return Ok(Head::default()) };
        Ok(Head {
            position,
            hash: self.read(position, 0)?.previous_hash.ok_or_else(|| missing_commit(position))?,
        })
    }

    /// Whether the log has been trimmed since this view was made.
    pub fn was_trimmed_since(&self) -> bool {
        FirstRemnant::of(&*self.log).is_ok_and(|now| now.is_some() && now != self.start)
    }

    /// The prefix of this view's checkpoint names. Each trim starts a new series of checkpoints.
    pub fn series(&self) -> String {
        self.start
            .map(|FirstRemnant { first, base }| format!("t{base}.{:.8}.", first.hash.to_string()))
            .unwrap_or_default()
    }

    /// Removes the checkpoints that were written before the last trim. With `later_too`, also removes those of a trim
    /// that never took effect, so none may be under way.
    pub fn prune_other_series(&self, later_too: bool) -> Result<()> {
        let Some(files) = self.log.files().filter(|_| later_too || self.start.is_some()) else {
            return Ok(());
        };
        let base_in = |name: &str| name.strip_prefix('t')?.split_once('.')?.0.parse::<Position>().ok();
        let (series, base) = (self.series(), self.base());
        let mut others = files.names()?;
        others.retain(|name| match base_in(name) {
            Some(later) if later > base => later_too,
            _ => !name.starts_with(&series),
        });
        others.iter().try_for_each(|name| files.remove(name))
    }

    fn all_files(&self) -> Result<&dyn CheckpointStore> {
        self.log.files().ok_or_else(|| Error::Storage("this log has no place for checkpoints".into()))
    }
}

impl Log for TrimmedLog {
    fn read(&self, after: Position, bytes: usize) -> Result<Chunk> {
        let at_the_start = self.start.is_some_and(|start| after < start.first.position);
        let mut chunk = self.log.read(if at_the_start { 0 } else { after }, bytes)?;
        // Another host may have trimmed the log since this view was made.
        match chunk.records.first().and_then(Record::base) {
            Some(base) if base != self.base() => return Err(Refusal::trimmed(base).into()),
            _ if self.redact.is_empty() => {}
            _ => chunk.records.iter_mut().for_each(|record| record.erase_if(&self.redact)),
        }
        Ok(chunk)
    }

    fn now(&self) -> Result<Time> {
        self.log.now()
    }

    fn dead(&self, hosts: Vec<HostId>) -> Result<Vec<HostId>> {
        self.log.dead(hosts)
    }

    fn files(&self) -> Option<&dyn CheckpointStore> {
        self.log.files().map(|_| self as _)
    }

    fn reopen(&self) -> Result<Option<Arc<dyn Log>>> {
        Ok(self.log.reopen()?.map(|log| Arc::new(Self { log, ..self.clone() }) as _))
    }

    fn pin_snapshot(&self) -> Result<()> {
        self.log.pin_snapshot()
    }

    fn audit(&self) -> Result<Box<dyn Audit>, SecondCopy> {
        self.log.audit()
    }
}

impl CheckpointStore for TrimmedLog {
    fn names(&self) -> Result<Vec<String>> {
        let (series, names) = (self.series(), self.all_files()?.names()?);
        Ok(names.iter().filter_map(|name| name.strip_prefix(&series)).map(String::from).collect())
    }

    fn open(&self, name: &str) -> Result<Box<dyn StoredFile>> {
        self.all_files()?.open(&(self.series() + name))
    }

    fn open_all(&self, names: &[String], bytes: u64) -> Result<Vec<OpenedFile>> {
        self.all_files()?.open_all(&Vec::from_iter(names.iter().map(|name| self.series() + name)), bytes)
    }

    fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.all_files()?.put(&(self.series() + name), bytes)
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.all_files()?.remove(&(self.series() + name))
    }

    fn spacing(&self) -> u64 {
        self.log.files().map_or(super::SPACING, CheckpointStore::spacing)
    }
}

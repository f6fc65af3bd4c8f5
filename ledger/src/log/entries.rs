//! Iterates over a log's commits in order, and checks the hash chain on the way.

use std::sync::Arc;

use batonlog_core::{Commit, Digest, Head};

use super::read_ahead::ReadAhead;
use super::traits::{Log, missing_commit};
use crate::log::record::Record;
use crate::{Error, Result};

/// A callback that is given how much of a log has been read, and the total.
pub(crate) type ProgressCallback = Arc<dyn Fn(u64, u64) + Send + Sync>;

/// A commit whose place in the chain has been checked.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// The commit.
    pub commit: Commit,
    /// The commit's hash, which covers every commit before it too.
    pub hash: Digest,
}

/// The commits of a [`History`](crate::History), in order. After the last it may be asked again for newer ones.
///
/// An error, such as [`Error::Damaged`], is returned once and ends the iteration for good.
pub struct Entries {
    records: Result<ReadAhead, Option<Error>>,
    watch: Option<ProgressCallback>,
    head: Head,
}

impl Entries {
    pub(crate) fn new(log: Result<Arc<dyn Log>>, after: Head, watch: Option<ProgressCallback>) -> Self {
        Self { records: log.map(|log| ReadAhead::new(log, after)).map_err(Some), watch, head: after }
    }

    /// The last commit that was returned.
    pub fn head(&self) -> Head {
        self.head
    }

    /// How much of the log has been read, and the total, in a unit that suits the source.
    pub fn progress(&self) -> (u64, u64) {
        self.records.as_ref().map_or((1, 1), |records| records.progress())
    }

    /// Gives `take` each record up to the end, with no need to unpack it.
    pub(crate) fn each_record(&mut self, mut take: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let ended = || Error::Storage("the log could not be read to its end".into());
        let records = self.records.as_mut().map_err(|failure| failure.take().unwrap_or_else(ended))?;
        while let Some(record) = records.next()? {
            self.head = record.head();
            take(record)?;
        }
        Ok(())
    }

    /// Gives `take` each record and its commit up to `last`, which the log must have.
    pub(crate) fn each_through(
        mut self,
        last: Head,
        mut take: impl FnMut(Record, Commit) -> Result<()>,
    ) -> Result<()> {
        while self.head != last {
            let (record, commit) = self.next_record()?.ok_or_else(|| missing_commit(last.position))?;
            take(record, commit)?;
        }
        Ok(())
    }

    pub(crate) fn next_record(&mut self) -> Result<Option<(Record, Commit)>> {
        let records = match &mut self.records {
            Ok(records) => records,
            Err(failure) => return failure.take().map_or(Ok(None), Err),
        };
        let next = records.next().and_then(|record| {
            record.map(|record| record.commit().map(|commit| (record, commit))).transpose()
        });
        if let Some(watch) = self.watch.as_ref().filter(|_| self.head.position.is_multiple_of(256)) {
            let (done, total) = records.progress();
            watch(done, total);
        }
        match &next {
            Ok(Some((record, _))) => self.head = record.head(),
            Ok(None) => {}
            Err(_) => self.records = Err(None),
        }
        next
    }
}

impl Iterator for Entries {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_record().transpose()?.map(|(_, commit)| Entry { commit, hash: self.head.hash }))
    }
}

impl std::fmt::Debug for Entries {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Entries").field("head", &self.head).finish_non_exhaustive()
    }
}

/// A log's commits without their hashes, in the form that a replay cursor takes.
pub(crate) struct CommitStream {
    pub entries: Entries,
    /// The record of the last commit that was returned.
    pub record: Option<Record>,
}

impl Iterator for CommitStream {
    type Item = Result<Commit>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.entries.next_record().transpose()?;
        Some(next.map(|(record, commit)| {
            self.record = Some(record);
            commit
        }))
    }
}

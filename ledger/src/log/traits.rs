//! The traits for reading a log and its checkpoints, whether in a folder, a database, an export or memory.
//!
//! No read takes a lock that a host waits on.

use std::ops::Range;
use std::sync::Arc;

use batonlog_core::{Digest, Head, HostId, Position, Time};

use crate::log::record::Record;
use crate::{Error, Result};

/// How much replay work lies between one checkpoint and the next. This bounds the time to open a ledger.
pub(crate) const SPACING: u64 = 4096;

/// An ordered log of commits, open for reading.
pub(crate) trait Log: Send + Sync {
    /// The next records after a position: at least one if there is any, and about `bytes` of them.
    ///
    /// After position 0, the records start with the first that the log has. Damage is an error only if it is in the
    /// very next record. The caller checks the hash chain.
    fn read(&self, after: Position, bytes: usize) -> Result<Chunk>;

    /// The position and hash of the commit at `position`, which is not 0. `None` if the log has no such commit.
    fn head_at(&self, position: Position) -> Result<Option<Head>> {
        Ok(self.read(position - 1, 0)?.records.first().map(Record::head))
    }

    /// The time by the clock that decides this ledger's expiries.
    fn now(&self) -> Result<Time> {
        Ok(crate::clock::now())
    }

    /// Returns the hosts among `hosts` that are not alive now. By default that is all of them, as in an export.
    fn dead(&self, hosts: Vec<HostId>) -> Result<Vec<HostId>> {
        Ok(hosts)
    }

    /// Where this log's checkpoints are stored. A log with no place for them can only be read in order.
    fn files(&self) -> Option<&dyn CheckpointStore> {
        None
    }

    /// Opens the log again for a background thread, whose reads must not delay this handle's. `None` if this handle can
    /// be shared.
    fn reopen(&self) -> Result<Option<Arc<dyn Log>>> {
        Ok(None)
    }

    /// Keeps returning the commits that the log has now, even if they are trimmed later.
    fn pin_snapshot(&self) -> Result<()> {
        Ok(())
    }

    /// Begins to compare the second copy with the log, or says why there is no copy to compare.
    fn audit(&self) -> Result<Box<dyn Audit>, SecondCopy> {
        Err(SecondCopy::Absent)
    }
}

/// The result of one read: the hash at the position that was asked for, and the next records after it.
#[derive(Default)]
pub(crate) struct Chunk {
    /// The hash of the commit before `records`. `None` if the log does not have that commit.
    pub previous_hash: Option<Digest>,
    pub records: Vec<Record>,
    /// How far into the log this chunk ends, and the log's size, in any unit.
    pub progress: (u64, u64),
    /// Whether this process hashed these records and has had them in memory since, so that they need no check.
    pub is_own: bool,
}

impl Chunk {
    /// Makes a chunk of the first of `records`, up to about `bytes`.
    pub fn of<'a>(
        previous_hash: Option<Digest>,
        records: impl IntoIterator<Item = &'a Record>,
        bytes: usize,
    ) -> Self {
        let mut taken = 0;
        let fits = |record: &&Record| {
            let before = taken;
            taken += record.bytes().len();
            before < bytes.max(1)
        };
        let records = records.into_iter().take_while(fits).cloned().collect();
        Self { previous_hash, records, progress: (1, 1), is_own: false }
    }

    /// Whether the chunk was read from a log that has `head` just before the chunk's records.
    pub fn follows(&self, head: Head) -> bool {
        self.previous_hash == Some(head.hash)
    }
}

/// The error for a commit that was read before, and that the log now lacks.
pub(super) fn missing_commit(position: Position) -> Error {
    Error::damaged(position, "the log no longer has this commit")
}

/// Storage for checkpoint files, by name. A file never changes, and need not survive a power cut.
pub(crate) trait CheckpointStore: Send + Sync {
    fn names(&self) -> Result<Vec<String>>;

    fn open(&self, name: &str) -> Result<Box<dyn StoredFile>>;

    /// Opens each file, and reads its first `bytes` bytes. A database does all that in one round trip.
    fn open_all(&self, names: &[String], bytes: u64) -> Result<Vec<OpenedFile>> {
        let open =
            |name: &String| self.open(name).and_then(|file| file.read(0..bytes).map(|start| (file, start)));
        names.iter().map(open).collect()
    }

    /// Adds a file, which appears whole or not at all. If a file of that name exists, it may be kept instead.
    fn put(&self, name: &str, bytes: &[u8]) -> Result<()>;

    fn remove(&self, name: &str) -> Result<()>;

    /// The replay work between checkpoints. Tests shorten it.
    fn spacing(&self) -> u64 {
        SPACING
    }
}

/// A file, and its first bytes.
pub(crate) type OpenedFile = (Box<dyn StoredFile>, Vec<u8>);

/// An open file of a [`CheckpointStore`].
pub(crate) trait StoredFile: Send + Sync {
    /// Reads as much of `range` as the file has. A file that has been removed may read as empty.
    fn read(&self, range: Range<u64>) -> Result<Vec<u8>>;
}

/// Compares a second copy with the log, a record at a time.
pub(crate) trait Audit {
    fn compare(&mut self, record: &Record);

    /// The result of the comparison, once the log has ended at `last`. While a purge is unfinished, only one of the copies
    /// may have an erased text.
    fn finish(self: Box<Self>, last: Position, is_purging: bool) -> SecondCopy;
}

/// The condition of what is derived from the log: a folder's second copy, and the checkpoints.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecondCopy {
    /// The copy agrees with the log.
    Sound,
    /// There is no copy. The next host builds one.
    Absent,
    /// The copy could not be checked, for this reason.
    Unchecked(String),
    /// The copy is wrong in this way. [`Ledger::mend`](crate::Ledger::mend) rebuilds it.
    Damaged(String),
}

//! What a reader needs of a folder, a database, an export or memory. None of it takes a lock that a host waits on.

use std::ops::Range;
use std::sync::Arc;

use batonlog_core::{Digest, Head, HostId, Position, Time};

use crate::log::record::Record;
use crate::{Error, Result};

/// The work between one checkpoint and the next. It bounds what an opening must replay.
pub(crate) const SPACING: u64 = 4096;

/// One ordered log.
pub(crate) trait Log: Send + Sync {
    /// The next records after a position: at least one if there is any, and about `bytes` of them.
    ///
    /// After 0 they start with the first that it has. Damage is an error only when it is the next. The caller checks the chain.
    fn read(&self, after: Position, bytes: usize) -> Result<Chunk>;

    /// The head that it had with the commit at this position, which is not 0. None if it has no such commit.
    fn head_at(&self, position: Position) -> Result<Option<Head>> {
        Ok(self.read(position - 1, 0)?.records.first().map(Record::head))
    }

    /// The time by the clock that decides its expiries.
    fn now(&self) -> Result<Time> {
        Ok(crate::clock::now())
    }

    /// Those of these hosts that are not alive now. In a mere copy of a ledger, none is.
    fn dead(&self, hosts: Vec<HostId>) -> Result<Vec<HostId>> {
        Ok(hosts)
    }

    /// Where its checkpoints are. A log with no place for them can only be read in order.
    fn files(&self) -> Option<&dyn CheckpointStore> {
        None
    }

    /// The same log for a thread that must not hold up this one's user. None if this one will do.
    fn apart(&self) -> Result<Option<Arc<dyn Log>>> {
        Ok(None)
    }

    /// Goes on giving what it has now, whatever is trimmed later. An open file does so anyway.
    fn hold(&self) -> Result<()> {
        Ok(())
    }

    /// Begins to check its second copy, or says why there is none to check.
    fn audit(&self) -> Result<Box<dyn Audit>, SecondCopy> {
        Err(SecondCopy::Absent)
    }
}

/// What a log has at a position, and the next records after it.
#[derive(Default)]
pub(crate) struct Chunk {
    /// None if the log does not reach that far.
    pub there: Option<Digest>,
    pub records: Vec<Record>,
    /// How much of the log this ends at, and of how much, in any unit.
    pub progress: (u64, u64),
    /// Whether this process chained these records, and has had them in memory since. They then need no check.
    pub is_own: bool,
}

impl Chunk {
    /// As many of these records as make about `bytes`.
    pub fn of<'a>(
        there: Option<Digest>,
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
        Self { there, records, progress: (1, 1), is_own: false }
    }

    /// Whether it was read from a log that has this head.
    pub fn follows(&self, head: Head) -> bool {
        self.there == Some(head.hash)
    }
}

/// The error for a commit that was read before, and that the log now lacks.
pub(super) fn missing_commit(position: Position) -> Error {
    Error::damaged(position, "the log no longer has this commit")
}

/// Named bytes that never change. They need not be durable.
pub(crate) trait CheckpointStore: Send + Sync {
    fn names(&self) -> Result<Vec<String>>;

    fn open(&self, name: &str) -> Result<Box<dyn StoredFile>>;

    /// Opens each, and reads so many bytes at its start. A database does it all in one round trip.
    fn open_all(&self, names: &[String], bytes: u64) -> Result<Vec<Opened>> {
        let open =
            |name: &String| self.open(name).and_then(|file| file.read(0..bytes).map(|start| (file, start)));
        names.iter().map(open).collect()
    }

    /// Adds a file, which appears whole or not at all. One of that name may be left in its place.
    fn put(&self, name: &str, bytes: &[u8]) -> Result<()>;

    fn remove(&self, name: &str) -> Result<()>;

    /// Tests shorten it.
    fn spacing(&self) -> u64 {
        SPACING
    }
}

/// A file, and its first bytes.
pub(crate) type Opened = (Box<dyn StoredFile>, Vec<u8>);

/// One of those files.
pub(crate) trait StoredFile: Send + Sync {
    /// As much of this range as it has, which is nothing if it has been removed.
    fn read(&self, range: Range<u64>) -> Result<Vec<u8>>;
}

/// Compares a second copy with the log, a record at a time.
pub(crate) trait Audit {
    fn compare(&mut self, record: &Record);

    /// What it comes to, once the log has ended at `last`.
    fn finish(self: Box<Self>, last: Position) -> SecondCopy;
}

/// How all that is derived from the log stands: a folder's copy in sled, and the checkpoints.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecondCopy {
    /// It agrees with the log.
    Sound,
    /// There is none. The next host builds it.
    Absent,
    /// It could not be checked, for this reason.
    Unchecked(String),
    /// It is wrong in this way. [`Ledger::mend`](crate::Ledger::mend) rebuilds it.
    Damaged(String),
}

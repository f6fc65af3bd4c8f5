//! Reads and inserts one ledger's rows of `batonlog.commits`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use batonlog_core::{Digest, Head, HostId, Position, Verdict};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;

use super::connection::SqlConnection;
use super::sql_error::SqlError;
use super::values::Values;
use crate::log::record::{Feed, Record, UNSOUND};
use crate::{Error, Result};

/// A ledger's id in its database.
#[derive(Clone, Copy)]
pub(super) struct LedgerId(pub i32);

impl LedgerId {
    /// The key of the advisory lock that shows a host to be alive. A copy of the ledger gives the host another key.
    pub fn host_lock_key(self, host: HostId) -> i64 {
        let hash = blake3::Hasher::new().update(&self.0.to_le_bytes()).update(host.as_bytes()).finalize();
        i64::from_le_bytes(std::array::from_fn(|at| hash.as_bytes()[at]))
    }

    pub fn after(self, connection: &SqlConnection, position: Position) -> Result<NewCommits, SqlError> {
        let row = connection.row("SELECT * FROM batonlog.page($1, $2)", &[&self.0, &(position as i64)])?;
        Ok(NewCommits::from(&row))
    }

    /// Runs a statement that waits for a lock, and in the same round trip reads the commits that follow `position` by then.
    pub fn after_waiting(
        self,
        connection: &SqlConnection,
        wait: (&'static str, Values<'_>),
        position: Position,
    ) -> Result<(Vec<Row>, NewCommits), SqlError> {
        const ROWS_MAX: usize = 128;
        // One scan costs the server much less than `batonlog.page`, which is left the large records and the long gaps.
        let sql = "SELECT position, hash, CASE WHEN position > $2 AND length(record) <= 16384 THEN record END
            FROM batonlog.commits WHERE ledger = $1 AND position >= $2 ORDER BY position LIMIT 128";
        let (waited, rows) = connection.query_both(wait, (sql, &[&self.0, &(position as i64)]))?;
        let position_of = |row: &Row| row.get::<_, i64>(0) as Position;
        let Some(first) = rows.first().filter(|first| position_of(first) == position) else {
            return Ok((waited, self.after(connection, position)?));
        };
        // The last row of a full answer is held back, so that `last` shows that there is more to fetch.
        let records = rows.iter().take(ROWS_MAX - 1).skip(1).map_while(|row| row.get::<_, Option<&[u8]>>(2));
        let new_commits = NewCommits {
            previous_hash: Some(digest(first.get(1))),
            last: rows.last().map_or(position, position_of),
            records: records.map(Record::from_bytes).collect(),
        };
        Ok((waited, new_commits))
    }

    /// Inserts a run of records. False if a position is taken, which fails the transaction.
    pub fn insert(self, connection: &SqlConnection, records: &[Record]) -> Result<bool> {
        let sql = "INSERT INTO batonlog.commits
            SELECT $1, $2 + n - 1, time, host, substr(record, 1, 32), record, events
            FROM unnest($3::timestamptz[], $4::bytea[], $5::bytea[], $6::bytea[])
                WITH ORDINALITY AS batch (time, host, record, events, n)";
        let first = records.first().map_or(0, Record::position) as i64;
        let Columns { times, hosts, records, events } = Columns::of(records)?;
        match connection.query(sql, &[&self.0, &first, &times, &hosts, &records, &events]) {
            Err(SqlError::Refused(SqlState::UNIQUE_VIOLATION, _)) => Ok(false),
            inserted => Ok(inserted.map(|_| true)?),
        }
    }

    /// Inserts any number of records, a batch at a time.
    pub fn insert_all(self, connection: &SqlConnection, feed: Feed<'_>) -> Result<()> {
        const BATCH_BYTES: usize = 1 << 20;
        let insert = |batch: &[Record]| {
            self.insert(connection, batch)?.then_some(()).ok_or_else(|| Error::NotEmpty("the ledger".into()))
        };
        let (mut batch, mut bytes) = (Vec::new(), 0);
        feed(&mut |record| {
            bytes += record.bytes().len();
            batch.push(record);
            if bytes >= BATCH_BYTES {
                bytes = 0;
                insert(&std::mem::take(&mut batch))?;
            }
            Ok(())
        })?;
        insert(&batch)
    }
}

/// The hash that the log has at a position, and the next commits after it.
pub(super) struct NewCommits {
    pub previous_hash: Option<Digest>,
    /// Where the whole log ends, or at least a position past `records` if the log goes on.
    pub last: Position,
    records: Vec<Option<Record>>,
}

impl From<&Row> for NewCommits {
    fn from(row: &Row) -> Self {
        Self {
            previous_hash: row.get::<_, Option<&[u8]>>(0).map(digest),
            last: row.get::<_, i64>(1) as Position,
            records: row.get::<_, Vec<&[u8]>>(2).into_iter().map(Record::from_bytes).collect(),
        }
    }
}

impl NewCommits {
    /// The answer of a log that ends at `head`.
    pub fn ending_at(head: Head) -> Self {
        Self { previous_hash: Some(head.hash), last: head.position, records: Vec::new() }
    }

    /// Whether the log ends at `head`.
    pub fn ends_at(&self, head: Head) -> bool {
        self.last == head.position && self.departs_from(head).is_none()
    }

    /// `missing` or `drifted`, unless the log has this head.
    pub fn departs_from(&self, head: Head) -> Option<Verdict> {
        match self.previous_hash {
            None => Some(Verdict::Missing),
            Some(hash) => (hash != head.hash).then_some(Verdict::Drifted),
        }
    }

    /// The records before the first malformed one. A malformed record is an error only when it comes first.
    pub fn records(&self, after: Position) -> Result<Vec<Record>> {
        match self.records.first() {
            Some(None) => Err(Error::damaged(after + 1, UNSOUND)),
            _ => Ok(self.records.iter().map_while(Clone::clone).collect()),
        }
    }
}

/// Reads a stored hash. Bytes of the wrong length become a digest that matches no commit.
pub(super) fn digest(bytes: &[u8]) -> Digest {
    Digest::from_bytes(bytes.try_into().unwrap_or([0xff; 32]))
}

/// Commits as the arrays that one statement inserts.
#[derive(Default)]
pub(super) struct Columns<'a> {
    pub times: Vec<SystemTime>,
    pub hosts: Vec<Vec<u8>>,
    pub records: Vec<&'a [u8]>,
    pub events: Vec<Vec<u8>>,
}

impl<'a> Columns<'a> {
    pub fn of(records: &'a [Record]) -> Result<Self> {
        let mut columns = Self::default();
        for record in records {
            let commit = record.commit()?;
            // A remnant's events did not happen at its position.
            let events = if commit.remnant().is_some() { &[][..] } else { &commit.events };
            let json = serde_json::to_string(events).map_err(|error| Error::Storage(error.to_string()))?;
            // `jsonb` cannot hold a NUL. Backslashes are respelt first, so that what is left of `\u0000` is one.
            let without_nul = || json.replace(r"\\", r"\u005c").replace(r"\u0000", r"\ufffd");
            columns.events.push(if json.contains(r"\u0000") { without_nul() } else { json }.into());
            columns.times.push(UNIX_EPOCH + Duration::from_micros(commit.time.micros() as u64));
            columns.hosts.push(commit.host.as_bytes().into());
            columns.records.push(record.bytes());
        }
        Ok(columns)
    }
}

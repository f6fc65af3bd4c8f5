//! Reads a ledger in a database. Reading only selects, so a read-only role or a standby will do.

use std::sync::Arc;

use batonlog_core::{Digest, HostId, Position, Time};

use super::address::Address;
use super::clock::ServerClock;
use super::commits::{LedgerId, digest};
use super::connection::{DEFAULT_TIMEOUT, Purpose, SqlConnection};
use super::locks::lives;
use super::schema;
use super::shared_connection::SharedConnection;
use crate::log::record::{Record, UNSOUND};
use crate::log::{CheckpointStore, Chunk, Log};
use crate::{Error, Result};

/// The least size of a record.
const RECORD_BYTES_MIN: usize = 64;

#[derive(Clone)]
pub(crate) struct Database {
    pub(super) shared: Arc<SharedConnection>,
    pub(super) log: LedgerId,
}

impl Database {
    /// Opens the ledger for a reader, over a connection of its own.
    pub fn open(address: &Arc<Address>) -> Result<Self> {
        let connection = SqlConnection::open(address, Purpose::Read, DEFAULT_TIMEOUT)?;
        let ledger =
            schema::inspect(&connection, address)?.1.ok_or_else(|| Error::NotFound(address.to_string()))?;
        Ok(Self::over(
            Arc::new(SharedConnection::new(address.clone(), Arc::new(connection), true)),
            ledger.log,
        ))
    }

    /// Another handle on the same connection, which can pin a snapshot without affecting this one.
    pub fn fork(&self) -> Self {
        Self::over(Arc::new(self.shared.fork()), self.log)
    }

    pub(super) fn over(shared: Arc<SharedConnection>, log: LedgerId) -> Self {
        Self { shared, log }
    }

    /// Reads the ledger over a writer's connection, and so sees what its open transaction has written.
    pub(super) fn for_writer(
        address: &Arc<Address>,
        connection: Arc<SqlConnection>,
        log: LedgerId,
    ) -> Arc<dyn Log> {
        Arc::new(Self::over(Arc::new(SharedConnection::new(address.clone(), connection, false)), log))
    }
}

impl Log for Database {
    fn read(&self, after: Position, bytes: usize) -> Result<Chunk> {
        // The length of a large record is known without reading it.
        let sql = "SELECT (SELECT hash FROM batonlog.commits WHERE ledger = $1 AND position = $2),
            (SELECT max(position) FROM batonlog.commits WHERE ledger = $1),
            array(SELECT record FROM (
                SELECT record, sum(length(record)) OVER (ORDER BY position) - length(record) AS before
                FROM (SELECT position, record FROM batonlog.commits WHERE ledger = $1 AND position > $2
                    ORDER BY position LIMIT $3) AS next
            ) AS sized WHERE before <= $4)";
        let most = (bytes / (4 * RECORD_BYTES_MIN) + 1) as i64;
        let position = after.min(i64::MAX as u64) as i64;
        let row = self.shared.get()?.row(sql, &[&self.log.0, &position, &most, &(bytes as i64)])?;
        let rows: Vec<&[u8]> = row.get(2);
        let records: Vec<_> = rows.iter().map_while(|bytes| Record::from_bytes(bytes)).collect();
        if records.is_empty() && !rows.is_empty() {
            return Err(Error::damaged(after + 1, UNSOUND));
        }
        let previous_hash = row.get::<_, Option<&[u8]>>(0).map(digest).or((after == 0).then(Digest::default));
        let last = row.get::<_, Option<i64>>(1).unwrap_or(0) as u64;
        Ok(Chunk {
            previous_hash,
            progress: (last.min(after + records.len() as u64), last),
            records,
            is_own: false,
        })
    }

    fn now(&self) -> Result<Time> {
        Ok(ServerClock::read(&*self.shared.get()?)?.now())
    }

    fn dead(&self, mut hosts: Vec<HostId>) -> Result<Vec<HostId>> {
        // A standby cannot see the primary's locks, so it knows only the deaths that are recorded.
        let sql = concat!("SELECT array(SELECT life FROM (", lives!(), ") AS lives), pg_is_in_recovery()");
        let row = self.shared.get()?.row(sql, &[])?;
        let (alive, standby): (Vec<i64>, bool) = (row.get(0), row.get(1));
        hosts.retain(|host| !standby && !alive.contains(&self.log.host_lock_key(*host)));
        Ok(hosts)
    }

    fn files(&self) -> Option<&dyn CheckpointStore> {
        Some(self)
    }

    fn pin_snapshot(&self) -> Result<()> {
        self.shared.pin_snapshot()
    }

    fn reopen(&self) -> Result<Option<Arc<dyn Log>>> {
        let connection =
            Arc::new(SqlConnection::open(&self.shared.address, Purpose::Write, DEFAULT_TIMEOUT)?);
        Ok(Some(Self::for_writer(&self.shared.address, connection, self.log)))
    }
}

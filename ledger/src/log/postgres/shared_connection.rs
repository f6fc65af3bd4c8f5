//! The connection that a log and its open checkpoints share. A new connection can take its place under all of them.

use std::sync::{Arc, Mutex, OnceLock};

use super::address::Address;
use super::connection::{DEFAULT_TIMEOUT, Purpose, SqlConnection};
use crate::Result;
use crate::threads::lock;

/// The most snapshots that one reader pins at a time, since each costs the server a connection.
const SNAPSHOTS_MAX: usize = 4;

pub(super) struct SharedConnection {
    pub address: Arc<Address>,
    connection: Arc<Mutex<Arc<SqlConnection>>>,
    /// Whether to connect again after a loss, as a reader does. A host's lock is tied to its connection, so its session
    /// decides.
    reconnects: bool,
    /// A connection that sees the database as it was when pinned, and a clone of `snapshot_count`, whose references are
    /// counted.
    snapshot: OnceLock<(Arc<SqlConnection>, Arc<()>)>,
    snapshot_count: Arc<Mutex<Arc<()>>>,
}

impl SharedConnection {
    pub fn new(address: Arc<Address>, connection: Arc<SqlConnection>, reconnects: bool) -> Self {
        let connection = Arc::new(Mutex::new(connection));
        Self { address, connection, reconnects, snapshot: OnceLock::new(), snapshot_count: Arc::default() }
    }

    /// Another handle on the same connection, which can pin a snapshot without affecting this one.
    pub fn fork(&self) -> Self {
        let Self { address, connection, reconnects, snapshot_count, .. } = self;
        let (address, connection, snapshot_count) =
            (address.clone(), connection.clone(), snapshot_count.clone());
        Self { address, connection, reconnects: *reconnects, snapshot: OnceLock::new(), snapshot_count }
    }

    pub fn get(&self) -> Result<Arc<SqlConnection>> {
        if let Some((snapshot, _)) = self.snapshot.get().filter(|(snapshot, _)| snapshot.loss().is_none()) {
            return Ok(snapshot.clone());
        }
        let mut connection = lock(&self.connection);
        if self.reconnects && connection.loss().is_some() {
            *connection = Arc::new(SqlConnection::open(&self.address, Purpose::Read, DEFAULT_TIMEOUT)?);
        }
        Ok(connection.clone())
    }

    pub fn replace(&self, connection: Arc<SqlConnection>) {
        *lock(&self.connection) = connection;
    }

    /// From now on, reads see the database as it is now. Does nothing if too many snapshots are pinned already.
    pub fn pin_snapshot(&self) -> Result<()> {
        let share = lock(&self.snapshot_count).clone();
        if Arc::strong_count(&share) <= SNAPSHOTS_MAX + 1 {
            let connection = SqlConnection::open(&self.address, Purpose::Read, DEFAULT_TIMEOUT)?.freeze()?;
            let _ = self.snapshot.set((Arc::new(connection), share));
        }
        Ok(())
    }
}

impl Drop for SharedConnection {
    fn drop(&mut self) {
        // A pooler throws away a session that is left in a transaction.
        let _ = self.snapshot.get().map(|(snapshot, _)| snapshot.script("ROLLBACK"));
    }
}

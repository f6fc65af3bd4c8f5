//! The connection that a log is read over, which may be replaced while its checkpoints stay open.

use std::sync::{Arc, Mutex, OnceLock};

use super::address::Address;
use super::connection::{Connection, PATIENCE, Purpose};
use crate::Result;
use crate::threads::lock;

/// Each that is held costs the server a connection.
const HELD_MAX: usize = 4;

pub(super) struct Tether {
    pub address: Arc<Address>,
    connection: Arc<Mutex<Arc<Connection>>>,
    /// A reader connects again by itself. A host's connection is its life, so its session decides.
    is_a_readers: bool,
    /// One that sees the database as it was, and a share of `holds`.
    held: OnceLock<(Arc<Connection>, Arc<()>)>,
    holds: Arc<Mutex<Arc<()>>>,
}

impl Tether {
    pub fn new(address: Arc<Address>, connection: Arc<Connection>, is_a_readers: bool) -> Self {
        let connection = Arc::new(Mutex::new(connection));
        Self { address, connection, is_a_readers, held: OnceLock::new(), holds: Arc::default() }
    }

    /// Another on the same connection, which can be held without this one.
    pub fn fork(&self) -> Self {
        let Self { address, connection, is_a_readers, holds, .. } = self;
        let (address, connection, holds) = (address.clone(), connection.clone(), holds.clone());
        Self { address, connection, is_a_readers: *is_a_readers, held: OnceLock::new(), holds }
    }

    pub fn get(&self) -> Result<Arc<Connection>> {
        if let Some((held, _)) = self.held.get().filter(|(held, _)| held.loss().is_none()) {
            return Ok(held.clone());
        }
        let mut connection = lock(&self.connection);
        if self.is_a_readers && connection.loss().is_some() {
            *connection = Arc::new(Connection::open(&self.address, Purpose::Read, PATIENCE)?);
        }
        Ok(connection.clone())
    }

    pub fn replace(&self, connection: Arc<Connection>) {
        *lock(&self.connection) = connection;
    }

    /// From now on it reads the database as it is now, unless too many already do.
    pub fn hold(&self) -> Result<()> {
        let share = lock(&self.holds).clone();
        if Arc::strong_count(&share) <= HELD_MAX + 1 {
            let connection = Connection::open(&self.address, Purpose::Read, PATIENCE)?.freeze()?;
            let _ = self.held.set((Arc::new(connection), share));
        }
        Ok(())
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        // A pooler throws away a session that is left in a transaction.
        let _ = self.held.get().map(|(held, _)| held.script("ROLLBACK"));
    }
}

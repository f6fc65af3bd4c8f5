//! The connection that a log is read over, which may be replaced while its checkpoints stay open.

use std::sync::{Arc, Mutex};

use super::address::Address;
use super::connection::{Connection, PATIENCE, Purpose};
use crate::Result;
use crate::threads::lock;

pub(super) struct Line {
    pub address: Arc<Address>,
    connection: Mutex<Arc<Connection>>,
    /// A reader connects again by itself. A host's connection is its life, so its session decides.
    is_a_readers: bool,
}

impl Line {
    pub fn new(address: Arc<Address>, connection: Arc<Connection>, is_a_readers: bool) -> Self {
        Self { address, connection: Mutex::new(connection), is_a_readers }
    }

    pub fn get(&self) -> Result<Arc<Connection>> {
        let mut connection = lock(&self.connection);
        if self.is_a_readers && connection.loss().is_some() {
            *connection = Arc::new(Connection::open(&self.address, Purpose::Read, PATIENCE)?);
        }
        Ok(connection.clone())
    }

    pub fn replace(&self, connection: Arc<Connection>) {
        *lock(&self.connection) = connection;
    }
}

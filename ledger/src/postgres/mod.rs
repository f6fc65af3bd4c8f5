//! A ledger in PostgreSQL. Each host runs an engine of its own, and the database orders their commits.

mod address;
mod checkpoints;
mod commits;
mod connection;
mod database;
mod dial;
mod fill;
mod line;
mod locks;
mod passfile;
mod schema;
mod session;
mod signals;
mod sql_error;
mod store;
mod tls;
mod upgrade;
mod url;
mod values;

use std::sync::Arc;
use std::time::Duration;

use batonlog_core::HostId;

pub(crate) use self::address::Address;
pub(crate) use self::database::Database;
pub(crate) use self::fill::fill;
use self::store::PostgresStore;
use crate::Result;
use crate::engine::Engine;
use crate::threads::Bell;

/// Makes the host alive, for as long as its engine lasts.
pub(crate) fn enter(
    address: &Arc<Address>,
    host: HostId,
    create: bool,
    timeout: Duration,
) -> Result<Arc<Engine>> {
    let bell = Arc::<Bell>::default();
    let store = PostgresStore::open(address, host, create, timeout, bell.clone())?;
    Ok(Engine::start(Box::new(store), bell))
}

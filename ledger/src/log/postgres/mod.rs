//! A ledger in PostgreSQL. Each host runs an engine of its own, and the database orders their commits.

mod address;
mod checkpoints;
mod clock;
mod commits;
mod connection;
mod database;
mod dial;
mod fill;
mod locks;
mod passfile;
mod rewrite;
mod schema;
mod session;
mod shared_connection;
mod signals;
mod socket;
mod sql_error;
mod store;
mod tls;
mod turn;
mod upgrade;
mod url;
mod values;

pub(crate) use self::address::Address;
pub(crate) use self::database::Database;
pub(crate) use self::fill::fill;
pub(crate) use self::socket::open_sockets;
pub(crate) use self::store::PostgresStore;

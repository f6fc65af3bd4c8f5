//! Copies commits into a new ledger, in one transaction.

use std::sync::Arc;

use super::address::Address;
use super::connection::{DEFAULT_TIMEOUT, Purpose, SqlConnection};
use super::database::Database;
use super::sql_error::SqlError;
use super::{schema, upgrade};
use crate::log::Log;
use crate::log::record::Feed;
use crate::{Error, FORMAT, Result};

pub(crate) fn fill(url: &str, feed: Feed<'_>) -> Result<Arc<dyn Log>> {
    let address = Arc::new(Address::new(url)?);
    let not_empty = || Error::NotEmpty(address.to_string());
    let mut connection = SqlConnection::open(&address, Purpose::Write, DEFAULT_TIMEOUT)?;
    match schema::inspect(&connection, &address)? {
        (_, Some(ledger)) if ledger.log.after(&connection, 0)?.last > 0 => return Err(not_empty()),
        (tables, Some(empty)) => upgrade::upgrade(&mut connection, &address, tables, empty).map(drop)?,
        (tables, None) => upgrade::complete_tables(&connection, &address, tables)?,
    }
    connection.script("BEGIN")?;
    let schema::LedgerRow { log, format } = schema::add(&connection, &address)?;
    if format != FORMAT || log.after(&connection, 0)?.last > 0 {
        return Err(not_empty());
    }
    log.insert_all(&connection, feed)
        .map_err(|error| if let Error::NotEmpty(_) = error { not_empty() } else { error })?;
    connection.script("COMMIT").map_err(|failure| match failure {
        SqlError::Lost(reason) => Error::OutcomeUnknown(reason),
        refused => refused.into(),
    })?;
    Ok(Database::for_writer(&address, Arc::new(connection), log))
}

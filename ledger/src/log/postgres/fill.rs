//! Copies commits into a new ledger, in one transaction.

use std::sync::Arc;

use tokio_postgres::error::SqlState;

use super::address::Address;
use super::commits::Columns;
use super::connection::{Connection, PATIENCE, Purpose};
use super::database::Database;
use super::tether::Tether;
use super::sql_error::SqlError;
use super::{schema, upgrade};
use crate::log::Log;
use crate::log::record::{Feed, Record};
use crate::{Error, FORMAT, Result};

const BATCH_BYTES: usize = 1 << 20;

pub(crate) fn fill(url: &str, feed: Feed<'_>) -> Result<Arc<dyn Log>> {
    let address = Arc::new(Address::new(url)?);
    let not_empty = || Error::NotEmpty(address.to_string());
    let mut connection = Connection::open(&address, Purpose::Write, PATIENCE)?;
    match schema::survey(&connection, &address)? {
        (_, Some(listed)) if listed.log.after(&connection, 0)?.last > 0 => return Err(not_empty()),
        (tables, Some(empty)) => upgrade::upgrade(&mut connection, &address, tables, empty).map(drop)?,
        (tables, None) => upgrade::complete_tables(&connection, &address, tables)?,
    }
    let connection = Arc::new(connection);
    connection.script("BEGIN")?;
    let schema::Listed { log, format } = schema::add(&connection, &address)?;
    if format != FORMAT || log.after(&connection, 0)?.last > 0 {
        return Err(not_empty());
    }
    let insert = |batch: &[Record]| {
        let sql = "INSERT INTO batonlog.commits
            SELECT $1, $2 + n - 1, time, host, substr(record, 1, 32), record, events
            FROM unnest($3::timestamptz[], $4::bytea[], $5::bytea[], $6::bytea[])
                WITH ORDINALITY AS batch (time, host, record, events, n)";
        let first = batch.first().map_or(0, Record::position) as i64;
        let Columns { times, hosts, records, events } = Columns::of(batch)?;
        match connection.query(sql, &[&log.0, &first, &times, &hosts, &records, &events]) {
            Err(SqlError::Refused(SqlState::UNIQUE_VIOLATION, _)) => Err(not_empty()),
            inserted => Ok(inserted.map(drop)?),
        }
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
    insert(&batch)?;
    connection.script("COMMIT").map_err(|failure| match failure {
        SqlError::Lost(reason) => Error::OutcomeUnknown(reason),
        refused => refused.into(),
    })?;
    Ok(Arc::new(Database::over(Arc::new(Tether::new(address.clone(), connection.clone(), false)), log)))
}

//! Finds a ledger in a database, and makes it and the tables on first use.

use tokio_postgres::error::SqlState;

use super::Address;
use super::connection::{Connection, Failure};
use super::log::Log;
use crate::folder::journal::format::check_version;
use crate::{Error, FORMAT, Result};

/// The version of `schema.sql`.
const LAYOUT: i32 = 1;

/// The first keys of the advisory locks that `schema.sql` describes.
pub(super) const TURN: i32 = i32::from_be_bytes(*b"batn");
pub(super) const LISTENING: i32 = TURN + 1;

pub(super) fn find(connection: &Connection, address: &Address) -> Result<Log> {
    let found = if has_tables(connection, address)? { look_up(connection, address)? } else { None };
    found.ok_or_else(|| Error::NotFound(address.to_string()))
}

pub(super) fn find_or_make(connection: &Connection, address: &Address) -> Result<Log> {
    make_tables(connection, address)?;
    find_or_add(connection, address)
}

pub(super) fn find_or_add(connection: &Connection, address: &Address) -> Result<Log> {
    if let Some(log) = look_up(connection, address)? {
        return Ok(log);
    }
    let add = "INSERT INTO batonlog.ledgers (name, format) VALUES ($1, $2) ON CONFLICT DO NOTHING";
    connection.query(add, &[&address.ledger, &(FORMAT as i32)])?;
    find(connection, address)
}

pub(super) fn make_tables(connection: &Connection, address: &Address) -> Result<()> {
    if has_tables(connection, address)? {
        return Ok(());
    }
    // `IF NOT EXISTS` fails when two say it at once, and needs the right to make what is already there.
    let script = format!(
        "SELECT pg_advisory_xact_lock({TURN}, 0);
        DO $make$ BEGIN
            IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'batonlog') THEN
                CREATE SCHEMA batonlog;
            END IF;
            IF NOT EXISTS (SELECT FROM pg_views WHERE schemaname = 'batonlog' AND viewname = 'layout') THEN
                EXECUTE $schema${}$schema$;
            END IF;
        END $make$",
        include_str!("schema.sql")
    );
    connection.script(&script).map_err(|failure| {
        Error::Storage(format!("cannot make the schema `batonlog` for {address}: {}", Error::from(failure)))
    })?;
    has_tables(connection, address).map(drop)
}

fn has_tables(connection: &Connection, address: &Address) -> Result<bool> {
    match connection.row("SELECT version FROM batonlog.layout", &[]).map(|row| row.try_get::<_, i32>(0)) {
        Ok(Ok(LAYOUT)) => Ok(true),
        Ok(_) => Err(Error::Incompatible(format!(
            "the tables of {address} are not of layout {LAYOUT}, which is the one that this batonlog knows"
        ))),
        Err(Failure::Refused(SqlState::UNDEFINED_TABLE, _)) => Ok(false),
        Err(failure) => Err(failure.into()),
    }
}

fn look_up(connection: &Connection, address: &Address) -> Result<Option<Log>> {
    let rows =
        connection.query("SELECT id, format FROM batonlog.ledgers WHERE name = $1", &[&address.ledger])?;
    let Some(row) = rows.first() else { return Ok(None) };
    check_version(row.get::<_, i32>(1) as u32, address)?;
    Ok(Some(Log(row.get(0))))
}

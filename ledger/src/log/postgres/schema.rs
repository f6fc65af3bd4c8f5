//! Finds a ledger in a database, and makes the tables. A new database and an upgrade share the scripts.

use tokio_postgres::error::SqlState;

use super::address::Address;
use super::commits::LedgerId;
use super::connection::SqlConnection;
use super::locks::TURN;
use super::sql_error::SqlError;
use crate::log::record::check_format;
use crate::{Error, FORMAT, Result};

/// The version in `batonlog.layout`. This changes only when older releases can no longer use the tables at all.
const LAYOUT: i32 = 1;

/// The SQL condition that `format-3.sql` has been run.
const HAS_FORMAT_3: &str = "EXISTS (SELECT FROM pg_trigger WHERE tgrelid = to_regclass('batonlog.commits') AND tgname = 'check_format_3')";

/// Which of the scripts have been run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tables {
    Absent,
    Older,
    Current,
}

/// A row of `batonlog.ledgers`.
#[derive(Clone, Copy)]
pub(super) struct LedgerRow {
    pub log: LedgerId,
    pub format: u32,
}

pub(super) fn inspect(connection: &SqlConnection, address: &Address) -> Result<(Tables, Option<LedgerRow>)> {
    let sql = format!("SELECT version, {HAS_FORMAT_3} FROM batonlog.layout");
    let rows = match connection.once(&sql, &[]) {
        Err(SqlError::Refused(SqlState::UNDEFINED_TABLE, _)) => return Ok((Tables::Absent, None)),
        rows => rows?,
    };
    let row = rows.first().filter(|row| matches!(row.try_get(0), Ok(LAYOUT))).ok_or_else(|| {
        Error::Incompatible(format!(
            "the tables of {address} are not of layout {LAYOUT}, which is the one that this batonlog knows"
        ))
    })?;
    Ok((if row.get(1) { Tables::Current } else { Tables::Older }, look_up(connection, address)?))
}

pub(super) fn look_up(connection: &SqlConnection, address: &Address) -> Result<Option<LedgerRow>> {
    let rows =
        connection.once("SELECT id, format FROM batonlog.ledgers WHERE name = $1", &[&address.ledger])?;
    let Some(row) = rows.first() else { return Ok(None) };
    let format = row.get::<_, i32>(1) as u32;
    check_format(format, address)?;
    Ok(Some(LedgerRow { log: LedgerId(row.get(0)), format }))
}

/// Adds the ledger's row, and returns it. If another host added the name first, returns that host's row.
pub(super) fn add(connection: &SqlConnection, address: &Address) -> Result<LedgerRow> {
    let add = "INSERT INTO batonlog.ledgers (name, format) VALUES ($1, $2) ON CONFLICT DO NOTHING";
    connection.once(add, &[&address.ledger, &(FORMAT as i32)])?;
    look_up(connection, address)?.ok_or_else(|| Error::NotFound(address.to_string()))
}

/// Makes the tables, on the first use of a database.
pub(super) fn make_tables(connection: &SqlConnection, address: &Address) -> Result<()> {
    let encoding: String = connection.row("SELECT current_setting('server_encoding')", &[])?.get(0);
    if encoding != "UTF8" {
        return Err(Error::NotALedger(format!(
            "the database of {address} has the encoding {encoding}, which cannot hold every text: \
             use one that was made with ENCODING 'UTF8'"
        )));
    }
    run_scripts(connection).map_err(|error| {
        Error::Storage(format!("cannot make the schema `batonlog` for {address}: {}", Error::from(error)))
    })
}

/// Runs the SQL scripts that this database has not had yet, in one transaction.
pub(super) fn run_scripts(connection: &SqlConnection) -> Result<(), SqlError> {
    // `IF NOT EXISTS` fails when two say it at once, and needs the right to make what is already there.
    // Other ledgers' commits queue behind a wait for a table, so that is kept short.
    connection.script(&format!(
        "SET LOCAL statement_timeout = 0;
        SELECT pg_advisory_xact_lock({TURN}, 0);
        SET LOCAL lock_timeout = '2s';
        DO $make$ BEGIN
            IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'batonlog') THEN
                CREATE SCHEMA batonlog;
            END IF;
            IF NOT EXISTS (SELECT FROM pg_views WHERE schemaname = 'batonlog' AND viewname = 'layout') THEN
                EXECUTE $script${}$script$;
            END IF;
            IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'batonlog' AND tablename = 'checkpoint_files') THEN
                EXECUTE $script${}$script$;
            END IF;
            IF NOT {HAS_FORMAT_3} THEN
                EXECUTE $script${}$script$;
            END IF;
        END $make$",
        include_str!("tables.sql"),
        include_str!("format-2.sql"),
        include_str!("format-3.sql")
    ))
}

//! Brings the tables and one ledger to this release's format, before anything is written there.

use std::collections::HashSet;
use std::time::Duration;

use batonlog_core::HostId;
use tokio_postgres::error::SqlState;

use super::address::Address;
use super::commits::LedgerId;
use super::connection::SqlConnection;
use super::locks::{UPGRADE, lives};
use super::schema::{self, LedgerRow, Tables};
use super::sql_error::SqlError;
use crate::{Error, FORMAT, Result};

/// The timeout of an upgrade's statements. They take time in proportion to the ledger, and no host depends on them yet.
const UPGRADE_WAIT: Duration = Duration::from_secs(600);

/// Finds or makes the ledger, and upgrades it if need be. A failure may leave a transaction open.
pub(super) fn open(connection: &mut SqlConnection, address: &Address, create: bool) -> Result<LedgerId> {
    match schema::inspect(connection, address)? {
        (tables, Some(ledger)) => upgrade(connection, address, tables, ledger),
        (tables, None) if create => {
            complete_tables(connection, address, tables)?;
            upgrade(connection, address, Tables::Current, schema::add(connection, address)?)
        }
        (_, None) => Err(Error::NotFound(address.to_string())),
    }
}

/// Makes or upgrades the tables, before a new ledger is added.
pub(super) fn complete_tables(connection: &SqlConnection, address: &Address, tables: Tables) -> Result<()> {
    match tables {
        Tables::Absent => schema::make_tables(connection, address),
        Tables::Older => schema::run_scripts(connection).map_err(refusal(address, "upgrade --create")),
        Tables::Current => Ok(()),
    }
}

pub(super) fn upgrade(
    connection: &mut SqlConnection,
    address: &Address,
    tables: Tables,
    LedgerRow { log, format }: LedgerRow,
) -> Result<LedgerId> {
    if (tables, format) == (Tables::Current, FORMAT) {
        return Ok(log);
    }
    let usual = std::mem::replace(&mut connection.timeout, UPGRADE_WAIT);
    let switched = switch(connection, address, tables, log).map_err(refusal(address, "upgrade"));
    connection.timeout = usual;
    match switched? {
        0 => Ok(log),
        // The hosts may be of this release, if one of them has just upgraded it.
        _ if schema::look_up(connection, address)?.is_some_and(|now| now.format == FORMAT) => Ok(log),
        hosts => Err(Error::Incompatible(format!(
            "{address} has format {format}, and cannot be upgraded to format {FORMAT} while a host of an older \
             batonlog is alive in it: close {}",
            if hosts == 1 { "that host".into() } else { format!("those {hosts} hosts") }
        ))),
    }
}

/// Raises the ledger's format, unless hosts are alive in it. Returns how many are, so 0 means that it is upgraded.
fn switch(
    connection: &SqlConnection,
    address: &Address,
    tables: Tables,
    log: LedgerId,
) -> Result<usize, SqlError> {
    let _span = tracing::info_span!("upgrade", ledger = %address).entered();
    let begin = || connection.script("BEGIN; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '5s'");

    // Scan all the commits first, without a lock. A host that this finds dead stays dead.
    begin()?;
    let (alive, seen) = alive_after(connection, log, 0)?;
    connection.script("COMMIT")?;
    if alive > 0 {
        return Ok(alive);
    }
    if tables != Tables::Current {
        schema::run_scripts(connection)?;
    }

    // With this lock no older release's commit is under way, and `check_format` will refuse the next.
    begin()?;
    connection.once("SELECT pg_advisory_xact_lock($1, $2)", &[&UPGRADE, &log.0])?;
    let (alive, _) = alive_after(connection, log, seen)?;
    if alive == 0 {
        // Only a database that the release of format 1 made has the table `checkpoints`.
        let id = log.0;
        connection.script(&format!(
            "DO $$ BEGIN
                UPDATE batonlog.ledgers SET format = {FORMAT} WHERE id = {id} AND format < {FORMAT};
                IF FOUND AND to_regclass('batonlog.checkpoints') IS NOT NULL THEN
                    DELETE FROM batonlog.checkpoints WHERE ledger = {id};
                END IF;
            END $$"
        ))?;
    }
    connection.script("COMMIT")?;
    Ok(alive)
}

/// How many of the hosts that wrote after `position` are alive, and the last position that was checked.
///
/// A host joins with its first commit, so no record need be decoded.
fn alive_after(connection: &SqlConnection, log: LedgerId, position: i64) -> Result<(usize, i64), SqlError> {
    let sql = concat!(
        "SELECT (SELECT coalesce(max(position), 0) FROM batonlog.commits WHERE ledger = $1), array(SELECT life FROM (",
        lives!(),
        ") AS lives)"
    );
    let row = connection.row(sql, &[&log.0])?;
    let (last, lives) = (row.get(0), HashSet::<i64>::from_iter(row.get::<_, Vec<i64>>(1)));
    if lives.is_empty() {
        return Ok((0, last));
    }
    let sql = "SELECT DISTINCT host FROM batonlog.commits WHERE ledger = $1 AND position > $2";
    let rows = connection.once(sql, &[&log.0, &position])?;
    let hosts = rows.iter().filter_map(|row| row.get::<_, &[u8]>(0).try_into().ok().map(HostId::from_bytes));
    Ok((hosts.filter(|host| lives.contains(&log.host_lock_key(*host))).count(), last))
}

fn refusal(address: &Address, command: &str) -> impl Fn(SqlError) -> Error {
    move |error| match error {
        SqlError::Refused(SqlState::INSUFFICIENT_PRIVILEGE, _) => Error::Incompatible(format!(
            "{address} needs an upgrade to format {FORMAT}, which this role may not make: \
             run `batonlog {command}` on it as the owner of the tables"
        )),
        error => Error::Storage(format!("cannot upgrade {address}: {}", Error::from(error))),
    }
}

//! Rewrites a ledger's rows, in one transaction on a connection of its own.

use std::sync::Arc;

use batonlog_core::{Head, Position};

use super::address::Address;
use super::commits::{Columns, LedgerId};
use super::connection::{DEFAULT_TIMEOUT, Purpose, SqlConnection};
use super::database::Database;
use super::locks::REWRITE;
use super::sql_error::SqlError;
use crate::log::record::{Feed, Record, UNSOUND};
use crate::log::{Fault, Log, Purge, Rewrite};
use crate::{Error, Result};

/// The most rows that one statement updates or deletes, so that each is short whatever the ledger's size.
const UPDATES_MAX: usize = 64;
const DELETES_MAX: i64 = 20_000;

pub(super) struct RowsRewrite {
    address: Arc<Address>,
    log: LedgerId,
    connection: Option<Arc<SqlConnection>>,
}

/// Fails unless this role may change commits, which a plain worker may not.
pub(super) fn check_rights(connection: &SqlConnection) -> Result<()> {
    let sql = "SELECT current_user::text, has_table_privilege('batonlog.commits', 'UPDATE')
        AND has_table_privilege('batonlog.commits', 'DELETE')";
    let row = connection.row(sql, &[])?;
    let role: &str = row.get(0);
    row.get::<_, bool>(1).then_some(()).ok_or_else(|| {
        Error::Storage(format!(
            "the role {role} cannot erase or trim: grant it UPDATE and DELETE on batonlog.commits"
        ))
    })
}

/// The `before` of the trim that is under way. Its locks say so, since they end with it however it ends.
pub(super) fn announced_trim(
    connection: &SqlConnection,
    log: LedgerId,
) -> Result<Option<Position>, SqlError> {
    let sql = "WITH held AS (SELECT * FROM pg_locks WHERE locktype = 'advisory' AND granted
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
        SELECT classid::bigint << 32 | objid::bigint FROM held WHERE objsubid = 1 AND mode = 'ShareLock'
            AND pid IN (SELECT pid FROM held WHERE objsubid = 2 AND classid = $1::int::oid AND objid = $2::int::oid)";
    Ok(connection.query(sql, &[&REWRITE, &log.0])?.first().map(|row| row.get::<_, i64>(0) as Position))
}

impl RowsRewrite {
    pub fn new(address: Arc<Address>, log: LedgerId) -> Self {
        Self { address, log, connection: None }
    }

    fn connection(&mut self) -> Result<Arc<SqlConnection>> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => Arc::new(SqlConnection::open(&self.address, Purpose::Write, DEFAULT_TIMEOUT)?),
        };
        Ok(self.connection.insert(connection).clone())
    }
}

impl Rewrite for RowsRewrite {
    fn begin(&mut self) -> Result<bool> {
        let connection = self.connection()?;
        // The setting came with PostgreSQL 17. Its timer starts with the transaction, so it is lifted beforehand.
        connection.script(
            "SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'transaction_timeout'",
        )?;
        connection.script("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0")?;
        let begun: bool =
            connection.row("SELECT pg_try_advisory_xact_lock($1, $2)", &[&REWRITE, &self.log.0])?.get(0);
        if !begun {
            connection.script("ROLLBACK")?;
        }
        Ok(begun)
    }

    fn purge(&mut self, purge: &Purge) -> Result<()> {
        let select = "SELECT record, position FROM batonlog.commits WHERE ledger = $1 AND position = ANY($2)";
        let update = "UPDATE batonlog.commits SET record = new.record, events = new.events
            FROM unnest($2::bigint[], $3::bytea[], $4::bytea[]) AS new (position, record, events)
            WHERE ledger = $1 AND commits.position = new.position";
        let connection = self.connection()?;
        let among: Vec<_> = purge.among.iter().map(|position| *position as i64).collect();
        for some in among.chunks(UPDATES_MAX) {
            let rows = connection.query(select, &[&self.log.0, &some])?;
            let mut changed = Vec::new();
            for row in rows {
                // A damaged row may still show its text, so the purge cannot pass over it.
                let unsound = || Error::damaged(row.get::<_, i64>(1) as u64, UNSOUND);
                let record = Record::from_bytes(row.get(0)).ok_or_else(unsound)?;
                changed.extend(
                    (record.erased().is_none() && purge.covers(&record)).then(|| record.without_texts()),
                );
            }
            let positions: Vec<_> = changed.iter().map(|record| record.position() as i64).collect();
            let Columns { records, events, .. } = Columns::of(&changed)?;
            connection.query(update, &[&self.log.0, &&positions[..], &records, &events])?;
        }
        Ok(connection.script("COMMIT")?)
    }

    fn announce_trim(&mut self, before: Position) -> Result<()> {
        // One append may have been decided just before the lock. The pause lets it land before the plan, and not spoil it.
        let sql = format!("SELECT pg_advisory_xact_lock_shared({before}); SELECT pg_sleep(0.02)");
        Ok(self.connection()?.script(&sql)?)
    }

    fn trim(&mut self, base: Head, remnants: Feed<'_>) -> Result<Arc<dyn Log>> {
        let (connection, base) = (self.connection()?, base.position as i64);
        let first = "SELECT coalesce(min(position), 1) FROM batonlog.commits WHERE ledger = $1";
        let delete = "DELETE FROM batonlog.commits WHERE ledger = $1 AND position BETWEEN $2 AND $3";
        let first: i64 = connection.row(first, &[&self.log.0])?.get(0);
        for from in (first..=base).step_by(DELETES_MAX as usize) {
            connection.query(delete, &[&self.log.0, &from, &base.min(from + DELETES_MAX - 1)])?;
        }
        self.log.insert_all(&connection, remnants)?;
        Ok(Database::for_writer(&self.address, connection, self.log))
    }

    fn finish(&mut self, last: &Record) -> Result<(), Fault> {
        let connection = self.connection()?;
        // The turn is kept from here on, so a second try cannot lose too.
        let queue = format!("SELECT batonlog.await_turn({}, 1000); SAVEPOINT last", self.log.0);
        connection.script(&queue).map_err(Error::from)?;
        if !self.log.insert(&connection, std::slice::from_ref(last))? {
            connection.script("ROLLBACK TO last").map_err(Error::from)?;
            return Err(Fault::Conflict);
        }
        match connection.script("COMMIT") {
            // Unlike the host's own connection, nothing shows when this one's last statement is over.
            Err(SqlError::Lost(reason)) => Err(Error::OutcomeUnknown(reason).into()),
            committed => Ok(committed.map_err(Error::from)?),
        }
    }
}

//! A host's connection, which is its life, and what becomes of the host when that is lost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use batonlog_core::{Head, HostId};
use tokio_postgres::error::SqlState;

use super::address::Address;
use super::commits::{Columns, LedgerId, News};
use super::connection::{Connection, Purpose};
use super::locks::{LISTENING, TURN, lives};
use super::sql_error::SqlError;
use super::upgrade;
use crate::{Error, Result};

/// How long a writer queues for its turn, before it takes whoever has that for paused.
const TURN_WAIT_MAX: Duration = Duration::from_secs(1);
/// How long it then writes without queueing.
const QUEUE_SHUNNED: Duration = Duration::from_secs(10);
/// Connections that a host which has ended may open, to learn what became of its commits.
const RECONNECTS_MAX: usize = 4;

pub(super) struct Session {
    pub address: Arc<Address>,
    pub log: LedgerId,
    pub connection: Arc<Connection>,
    pub timeout: Duration,
    pub host: HostId,
    /// Why the host has ended, once its first connection is gone.
    pub fenced: Option<String>,
    backend: i32,
    reconnects: usize,
    /// Whether it may have the turn to write.
    holding: bool,
    /// Whether its last commit lost a race before it went in.
    contended: bool,
    queue_after: Instant,
}

/// What one round trip did and saw.
pub(super) struct Advance {
    pub news: News,
    pub appended: bool,
    pub dead: Vec<i64>,
    /// Whether any host listens for the commits.
    pub heard: bool,
}

impl Session {
    pub fn begin(address: &Arc<Address>, host: HostId, create: bool, timeout: Duration) -> Result<Self> {
        let mut connection = Connection::open(address, Purpose::Write, timeout)?;
        // A standby knows nothing of the primary's locks, so every host would look dead there.
        if connection.row("SELECT pg_is_in_recovery()", &[])?.get(0) {
            return Err(Error::Storage(format!("{address} is a standby, and a host needs the primary")));
        }
        let log = upgrade::open(&mut connection, address, create)?;
        let row = connection.row("SELECT pg_backend_pid(), pg_advisory_lock($1)", &[&log.life(host)])?;
        Ok(Self {
            address: address.clone(),
            log,
            connection: Arc::new(connection),
            timeout,
            host,
            fenced: None,
            backend: row.get(0),
            reconnects: 0,
            holding: false,
            contended: false,
            queue_after: Instant::now(),
        })
    }

    /// Calls `batonlog.advance`. To `queue` is to wait for the turn, and to keep it unless the commits go in.
    pub fn advance(
        &mut self,
        seen: Head,
        lives: &[i64],
        queue: bool,
        new: &Columns,
    ) -> Result<Advance, SqlError> {
        let queue = queue && Instant::now() >= self.queue_after;
        if queue
            && (self.holding || !self.contended)
            && let Some(advance) = self.insert(seen, lives, new)?
        {
            self.contended = std::mem::take(&mut self.holding);
            return Ok(advance);
        }
        let patience = if queue { TURN_WAIT_MAX.min(self.timeout / 2).as_millis() as i32 } else { 0 };
        let (position, hash) = (seen.position as i64, &seen.hash.as_bytes()[..]);
        let Columns { times, hosts, records, events } = new;
        let (log, backend, holding) = (self.log.0, self.backend, self.holding);
        let row = self.connection.row(
            "SELECT * FROM batonlog.advance($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
            &[&log, &backend, &position, &hash, &lives, &patience, &holding, times, hosts, records, events],
        );
        let row = match row {
            // The server's `statement_timeout` ended the wait for the turn sooner than this host would have.
            Err(SqlError::Refused(SqlState::QUERY_CANCELED, _)) if queue => {
                self.queue_after = Instant::now() + QUEUE_SHUNNED;
                return self.advance(seen, lives, false, new);
            }
            row => row?,
        };
        let (appended, turn): (bool, bool) = (row.get("appended"), row.get("turn"));
        self.holding = turn && !appended;
        if appended {
            self.contended = holding;
        }
        if queue && !turn {
            self.queue_after = Instant::now() + QUEUE_SHUNNED;
        }
        Ok(Advance { news: News::from(&row), appended, dead: row.get("dead"), heard: row.get("heard") })
    }

    /// The usual case, of one commit and no news, in plain SQL: it costs the server a third less than the function.
    fn insert(&self, seen: Head, lives: &[i64], new: &Columns) -> Result<Option<Advance>, SqlError> {
        let ([time], [host], [record], [events]) = (&*new.times, &*new.hosts, &*new.records, &*new.events)
        else {
            return Ok(None);
        };
        // The key alone would let it in once a trim had deleted the next commit.
        let sql = "INSERT INTO batonlog.commits
            SELECT ledger, position + 1, $8, $9, substr($10::bytea, 1, 32), $10, $11 FROM batonlog.commits
            WHERE ledger = $1 AND position = $2 AND hash = $3 AND pg_backend_pid() = $4
                AND NOT EXISTS (SELECT FROM batonlog.commits WHERE ledger = $1 AND position = $2 + 1)
                AND pg_try_advisory_xact_lock($5, ledger)
                AND NOT EXISTS (SELECT FROM unnest($7::bigint[]) AS life WHERE pg_try_advisory_xact_lock_shared(life))
            RETURNING NOT pg_try_advisory_xact_lock($6, ledger), CASE WHEN $12 THEN pg_advisory_unlock($5, ledger) END";
        let (log, position, hash) = (self.log.0, seen.position as i64, &seen.hash.as_bytes()[..]);
        let (backend, holding) = (self.backend, self.holding);
        let rows = self.connection.query(
            sql,
            &[
                &log, &position, &hash, &backend, &TURN, &LISTENING, &lives, time, host, record, events,
                &holding,
            ],
        )?;
        let news = News::ending_at(seen);
        Ok(rows.first().map(|row| Advance { news, appended: true, dead: Vec::new(), heard: row.get(0) }))
    }

    pub fn yield_turn(&mut self) {
        if self.holding {
            self.holding =
                self.connection.query("SELECT pg_advisory_unlock($1, $2)", &[&TURN, &self.log.0]).is_err();
        }
    }

    /// Connects again, with no life, and sees the old connection's lock go: its last statement is then over.
    ///
    /// With `persist`, it keeps trying until the timeout, since the server may be starting again.
    pub fn reconnect(&mut self, loss: String, persist: bool) -> Result<()> {
        let loss = self.fenced.get_or_insert(loss).clone();
        let deadline = Instant::now() + self.timeout;
        let mut failure = String::new();
        while self.reconnects < RECONNECTS_MAX {
            match self.outlast(deadline) {
                Ok((connection, backend)) => {
                    (self.connection, self.backend, self.holding) = (Arc::new(connection), backend, false);
                    self.reconnects += 1;
                    return Ok(());
                }
                Err(_) if persist && Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(50))
                }
                Err(error) => (self.reconnects, failure) = (RECONNECTS_MAX, format!("; {error}")),
            }
        }
        Err(Error::HostEnded(loss + &failure))
    }

    fn outlast(&self, deadline: Instant) -> Result<(Connection, i32)> {
        let connection = Connection::open(&self.address, Purpose::Write, self.timeout)?;
        let row = connection.row("SELECT pg_backend_pid(), pg_is_in_recovery()", &[])?;
        if row.get(1) {
            return Err(Error::Storage("the server is now a standby".into()));
        }
        // The server may not have heard that the old connection is gone. One that is idle is this host's to end.
        let sql = concat!(
            "SELECT CASE WHEN state = 'idle' THEN pg_terminate_backend(pid) END FROM (",
            lives!(),
            ") AS lives LEFT JOIN pg_stat_activity USING (pid) WHERE life = $1"
        );
        while !connection.query(sql, &[&self.log.life(self.host)])?.is_empty() {
            if Instant::now() >= deadline {
                return Err(Error::Storage("the server is still running its last statement".into()));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok((connection, row.get(0)))
    }
}

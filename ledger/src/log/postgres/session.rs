//! A host's session with the server. The session holds the lock that shows the host to be alive, so a host that loses
//! its connection has ended, and reconnects only to learn what became of its last commit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use batonlog_core::{Head, HostId};
use tokio_postgres::error::SqlState;

use super::address::Address;
use super::commits::{Columns, LedgerId, NewCommits};
use super::connection::{Purpose, SqlConnection};
use super::locks::{LISTENING, TURN, lives};
use super::sql_error::SqlError;
use super::upgrade;
use crate::{Error, Result};

/// How long a writer queues for its turn, before it assumes that the holder of the turn is paused.
const TURN_WAIT_MAX: Duration = Duration::from_secs(1);
/// How long a writer whose wait timed out then writes without queueing.
const QUEUE_BACKOFF: Duration = Duration::from_secs(10);
/// How many connections a host that has ended may open, to learn what became of its commits.
const RECONNECTS_MAX: usize = 4;

pub(super) struct Session {
    pub address: Arc<Address>,
    pub log: LedgerId,
    pub connection: Arc<SqlConnection>,
    pub timeout: Duration,
    pub host: HostId,
    /// Why the host has ended, once its first connection is gone.
    pub fenced: Option<String>,
    backend: i32,
    reconnects: usize,
    /// Whether this session may be holding the turn to write.
    holding: bool,
    /// Whether this host's last commit lost a race before it went in.
    contended: bool,
    queue_after: Instant,
}

/// What one round trip did and saw.
pub(super) struct Advance {
    pub new_commits: NewCommits,
    pub appended: bool,
    pub dead: Vec<i64>,
    /// Whether any host listens for the commits.
    pub heard: bool,
}

impl Session {
    pub fn begin(address: &Arc<Address>, host: HostId, create: bool, timeout: Duration) -> Result<Self> {
        let mut connection = SqlConnection::open(address, Purpose::Write, timeout)?;
        // A standby knows nothing of the primary's locks, so every host would look dead there.
        if connection.row("SELECT pg_is_in_recovery()", &[])?.get(0) {
            return Err(Error::Storage(format!("{address} is a standby, and a host needs the primary")));
        }
        let log = upgrade::open(&mut connection, address, create)?;
        let row =
            connection.row("SELECT pg_backend_pid(), pg_advisory_lock($1)", &[&log.host_lock_key(host)])?;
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
        let wait_ms = if queue { TURN_WAIT_MAX.min(self.timeout / 2).as_millis() as i32 } else { 0 };
        let (position, hash) = (seen.position as i64, &seen.hash.as_bytes()[..]);
        let Columns { times, hosts, records, events } = new;
        let (log, backend, holding) = (self.log.0, self.backend, self.holding);
        let row = self.connection.row(
            "SELECT * FROM batonlog.advance($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
            &[&log, &backend, &position, &hash, &lives, &wait_ms, &holding, times, hosts, records, events],
        );
        let row = match row {
            // The server's `statement_timeout` ended the wait for the turn sooner than this host would have.
            Err(SqlError::Refused(SqlState::QUERY_CANCELED, _)) if queue => {
                self.queue_after = Instant::now() + QUEUE_BACKOFF;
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
            self.queue_after = Instant::now() + QUEUE_BACKOFF;
        }
        Ok(Advance {
            new_commits: NewCommits::from(&row),
            appended,
            dead: row.get("dead"),
            heard: row.get("heard"),
        })
    }

    /// Appends in plain SQL, for the usual case of one commit and no other writer. That costs the server a third less
    /// than `batonlog.advance`. `None` if the case does not apply.
    fn insert(&self, seen: Head, lives: &[i64], new: &Columns) -> Result<Option<Advance>, SqlError> {
        let ([time], [host], [record], [events]) = (&*new.times, &*new.hosts, &*new.records, &*new.events)
        else {
            return Ok(None);
        };
        // The primary key alone would let the commit in once a trim had deleted the next one.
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
        let new_commits = NewCommits::ending_at(seen);
        Ok(rows.first().map(|row| Advance {
            new_commits,
            appended: true,
            dead: Vec::new(),
            heard: row.get(0),
        }))
    }

    pub fn yield_turn(&mut self) {
        if self.holding {
            self.holding =
                self.connection.query("SELECT pg_advisory_unlock($1, $2)", &[&TURN, &self.log.0]).is_err();
        }
    }

    /// Connects again, without taking the host's lock, and waits for the old session's lock to go. The old session's
    /// last statement is then over.
    ///
    /// With `persist`, keeps trying until the timeout, since the server may be starting again.
    pub fn reconnect(&mut self, loss: String, persist: bool) -> Result<()> {
        let loss = self.fenced.get_or_insert(loss).clone();
        let deadline = Instant::now() + self.timeout;
        let mut failure = String::new();
        while self.reconnects < RECONNECTS_MAX {
            match self.connect_after_old_session(deadline) {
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

    fn connect_after_old_session(&self, deadline: Instant) -> Result<(SqlConnection, i32)> {
        let connection = SqlConnection::open(&self.address, Purpose::Write, self.timeout)?;
        let row = connection.row("SELECT pg_backend_pid(), pg_is_in_recovery()", &[])?;
        if row.get(1) {
            return Err(Error::Storage("the server is now a standby".into()));
        }
        // The server may not have heard that the old connection is gone. If that session is idle, end it.
        let sql = concat!(
            "SELECT CASE WHEN state = 'idle' THEN pg_terminate_backend(pid) END FROM (",
            lives!(),
            ") AS lives LEFT JOIN pg_stat_activity USING (pid) WHERE life = $1"
        );
        while !connection.query(sql, &[&self.log.host_lock_key(self.host)])?.is_empty() {
            if Instant::now() >= deadline {
                return Err(Error::Storage("the server is still running its last statement".into()));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok((connection, row.get(0)))
    }
}

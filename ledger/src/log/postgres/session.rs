//! A host's session with the server. The session holds the lock that shows the host to be alive, so a host that loses
//! its connection has ended, and reconnects only to learn what became of its last commit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use batonlog_core::{Head, HostId};

use super::address::Address;
use super::commits::{Columns, LedgerId, NewCommits};
use super::connection::{Purpose, SqlConnection};
use super::locks::{LISTENING, TURN, lives};
use super::sql_error::SqlError;
use super::turn::{Place, Turn};
use super::upgrade;
use crate::{Error, Result};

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
    turn: Turn,
}

/// What one try to append did and saw.
pub(super) struct Advance {
    pub new_commits: NewCommits,
    pub appended: bool,
    /// The locks of the hosts that are dead. `None` if they were not checked.
    pub dead: Option<Vec<i64>>,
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
            turn: Turn::new(log, timeout),
        })
    }

    /// Appends the commits if the log ends at `seen` and all of `lives` are alive, and otherwise returns what has changed.
    ///
    /// To `queue` is to wait for the turn, and to keep the place in the queue unless the commits go in.
    pub fn advance(
        &mut self,
        seen: Head,
        lives: &[i64],
        queue: bool,
        new: &Columns,
    ) -> Result<Advance, SqlError> {
        if queue && self.turn.may_queue(&self.connection) {
            if self.turn.place == Place::Outside
                && !self.turn.contended
                && let Some(advance) = self.insert(seen, lives, new)?
            {
                return Ok(advance);
            }
            if self.turn.place != Place::Writing
                && let Some(new_commits) = self.turn.queue(&self.connection, self.backend, seen)?
                && (new.records.is_empty() || !new_commits.ends_at(seen))
            {
                return Ok(Advance { new_commits, appended: false, dead: None, heard: false });
            }
            if self.turn.place == Place::Writing
                && let Some(advance) = self.insert(seen, lives, new)?
            {
                self.turn.place = Place::Outside;
                return Ok(advance);
            }
        }
        // With any patience, the function takes the turn for its transaction, which is at once for a host that has it.
        let holding = self.turn.place == Place::Writing;
        let patience_ms = i32::from(queue && holding);
        let (log, position, hash) = (self.log.0, seen.position as i64, &seen.hash.as_bytes()[..]);
        let (backend, Columns { times, hosts, records, events }) = (self.backend, new);
        if holding {
            self.turn.place = Place::Unknown;
        }
        let row = self.connection.row(
            "SELECT * FROM batonlog.advance($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
            &[
                &log,
                &backend,
                &position,
                &hash,
                &lives,
                &patience_ms,
                &holding,
                times,
                hosts,
                records,
                events,
            ],
        )?;
        let (appended, turn): (bool, bool) = (row.get("appended"), row.get("turn"));
        if holding {
            self.turn.place = if turn && !appended { Place::Writing } else { Place::Outside };
        }
        Ok(Advance {
            new_commits: NewCommits::from(&row),
            appended,
            dead: Some(row.get("dead")),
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
        let (backend, holding) = (self.backend, self.turn.place == Place::Writing);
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
            dead: Some(Vec::new()),
            heard: row.get(0),
        }))
    }

    /// Whether this host's turn comes next, so that it must wait for that once it has caught up.
    pub fn is_next(&self) -> bool {
        self.turn.place == Place::Next
    }

    pub fn yield_turn(&mut self) {
        self.turn.leave(&self.connection);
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
                    (self.connection, self.backend) = (Arc::new(connection), backend);
                    self.turn.place = Place::Outside;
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

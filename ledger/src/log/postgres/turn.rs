//! A writer's place in the queue for the turn to write. The turn is only for fairness and speed: each commit is checked
//! against the end of the log, whoever has the turn.
//!
//! A writer that has queued is behind by a commit of every other writer, and all would wait if it fetched and folded
//! those in its turn. So the queue has two steps. The writer that is next catches up while the commit before its own is
//! being flushed, and in its turn has only that one left to fetch.

use std::time::{Duration, Instant};

use batonlog_core::Head;
use tokio_postgres::error::SqlState;

use super::commits::{LedgerId, NewCommits};
use super::connection::SqlConnection;
use super::dial::POOLER;
use super::locks::{NEXT, TURN};
use super::sql_error::SqlError;

/// How long a writer queues, over both steps, before it assumes that a writer ahead of it is paused.
const WAIT_MAX: Duration = Duration::from_secs(1);
/// How long a writer whose wait timed out then writes without queueing.
const BACKOFF: Duration = Duration::from_secs(10);

/// Takes the turn if it is free, and otherwise waits to be next. Returns whether it took the turn.
const JOIN: &str = "SELECT CASE WHEN pg_try_advisory_lock($1, $3) THEN true
        WHEN set_config('lock_timeout', $4, true) IS NOT NULL THEN pg_advisory_lock($2, $3) IS NULL END
    WHERE pg_backend_pid() = $5";
/// Waits for the turn, and lets another writer be next.
const MOVE_UP: &str = "SELECT true, set_config('lock_timeout', $4, true), pg_advisory_lock($1, $3),
        pg_advisory_unlock($2, $3)
    WHERE pg_backend_pid() = $5";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Outside,
    Next,
    Writing,
    /// A statement failed, and may have been granted its lock first.
    Unknown,
}

pub(super) struct Turn {
    pub place: Place,
    /// Whether this writer was behind when it last queued, and so is likely to be again.
    pub contended: bool,
    log: LedgerId,
    patience: Duration,
    /// What is left of `patience` for this time in the queue.
    wait_left: Duration,
    queue_after: Instant,
}

impl Turn {
    pub fn new(log: LedgerId, timeout: Duration) -> Self {
        let patience = WAIT_MAX.min(timeout / 2);
        let queue_after = Instant::now();
        Self { place: Place::Outside, contended: false, log, patience, wait_left: patience, queue_after }
    }

    /// Whether to queue, rather than race the other writers. An unknown place is given up first, since a lock that is
    /// taken twice must be released twice.
    pub fn may_queue(&mut self, connection: &SqlConnection) -> bool {
        if self.place == Place::Unknown {
            self.leave(connection);
        }
        self.place != Place::Unknown && Instant::now() >= self.queue_after
    }

    /// Moves up the queue until this writer has the turn, or has commits to fold first. `None` if it gave up waiting.
    pub fn queue(
        &mut self,
        connection: &SqlConnection,
        backend: i32,
        seen: Head,
    ) -> Result<Option<NewCommits>, SqlError> {
        if self.place == Place::Outside {
            (self.wait_left, self.contended) = (self.patience, false);
        }
        loop {
            match self.step(connection, backend, seen) {
                Ok(new_commits) if self.place == Place::Next && new_commits.ends_at(seen) => {}
                Ok(new_commits) => {
                    self.contended |= !new_commits.ends_at(seen);
                    return Ok(Some(new_commits));
                }
                // The server's `statement_timeout` may end the wait sooner than this host would.
                Err(SqlError::Refused(SqlState::LOCK_NOT_AVAILABLE | SqlState::QUERY_CANCELED, _)) => {
                    self.queue_after = Instant::now() + BACKOFF;
                    self.leave(connection);
                    return Ok(None);
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn step(&mut self, connection: &SqlConnection, backend: i32, seen: Head) -> Result<NewCommits, SqlError> {
        let sql = if self.place == Place::Next { MOVE_UP } else { JOIN };
        // A `lock_timeout` of 0 would wait for ever.
        let (wait_ms, began) = (self.wait_left.as_millis().max(1).to_string(), Instant::now());
        self.place = Place::Unknown;
        let (rows, new_commits) = self.log.after_waiting(
            connection,
            (sql, &[&TURN, &NEXT, &self.log.0, &wait_ms, &backend]),
            seen.position,
        )?;
        let row = rows.first().ok_or_else(|| connection.hang_up(POOLER.into()))?;
        self.place = if row.get(0) { Place::Writing } else { Place::Next };
        self.wait_left = self.wait_left.saturating_sub(began.elapsed());
        Ok(new_commits)
    }

    /// Gives up this writer's place, if it has one.
    pub fn leave(&mut self, connection: &SqlConnection) {
        if self.place == Place::Outside {
            return;
        }
        let sql = "SELECT CASE WHEN $4 THEN pg_advisory_unlock($1, $3) END,
            CASE WHEN $5 THEN pg_advisory_unlock($2, $3) END";
        let (turn, next) = (self.place != Place::Next, self.place != Place::Writing);
        let left = connection.query(sql, &[&TURN, &NEXT, &self.log.0, &turn, &next]).is_ok();
        self.place = if left { Place::Outside } else { Place::Unknown };
    }
}

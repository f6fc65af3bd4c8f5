//! Writes checkpoints, off the commit's path.
//!
//! Each is folded from the one before and the log, never taken from a host's state, so any host can write the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use batonlog_core::{Position, stored};
use batonlog_projections::{FOLD_VERSION, State};

use super::address::Address;
use super::archive::{Mark, Shelves, fingerprint, is_finished};
use super::connection::{Connection, PATIENCE, Purpose};
use super::log::Log;
use super::sql_error::SqlError;
use crate::Result;

/// Commits from one checkpoint to the next, at the least.
const INTERVAL: u64 = 2048;
/// And at the most, unless the live rows are more, so that a long log is caught up with in bounded steps.
const STEP: u64 = 16 * INTERVAL;

/// Brings the checkpoint near to `head`, and gives it with the interval to the next.
///
/// If it is `stopped`, it ends after the step that it is in.
pub(super) fn build(
    connection: &Arc<Connection>,
    log: Log,
    head: Position,
    stopped: &AtomicBool,
) -> Result<(Mark, u64)> {
    let mut stop = false;
    loop {
        let (mark, mut live) = Mark::latest(connection, log)?;
        // The live rows are written whole, so a checkpoint waits for as many commits to pay for it.
        let interval = INTERVAL.max(live.len() as u64);
        if stop || head.saturating_sub(mark.head.position) < interval {
            return Ok((mark, interval));
        }
        let _span = tracing::debug_span!("checkpoint", after = mark.head.position).entered();
        let mut state = State::restore(Shelves::new(connection.clone(), mark, live.clone(), None))?;
        let reached = log.replay(connection, &mut state, mark.head, STEP.max(interval))?;
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for (key, value) in state.checkpoint(0).writes() {
            match value {
                Some(value) if is_finished(&key) => {
                    keys.push(key);
                    values.push(value);
                }
                Some(value) => drop(live.insert(key, value)),
                // A finished row that is live again needs no removing: the live one hides it.
                None => drop(live.remove(&key)),
            }
        }
        let mut bytes = Vec::new();
        stored::encode(&live, &mut bytes);
        let bytes = [blake3::hash(&bytes).as_bytes(), &bytes[..]].concat();
        let prints: Vec<u8> = keys.iter().flat_map(|key| fingerprint(key)).collect();

        // It writes nothing if another host has moved the checkpoint meanwhile.
        let sql = "WITH first AS (
                INSERT INTO batonlog.checkpoints (ledger, fold, position, hash, live)
                SELECT $1, $2, $5, $6, $7 WHERE $3 = 0::bigint ON CONFLICT DO NOTHING RETURNING series
            ), next AS (
                UPDATE batonlog.checkpoints SET position = $5, hash = $6, live = $7
                WHERE series = $3 AND position = $4 RETURNING series
            ), moved AS (TABLE first UNION ALL TABLE next), printed AS (
                INSERT INTO batonlog.fingerprints SELECT series, $5, $8 FROM moved
            )
            INSERT INTO batonlog.finished
            SELECT series, key, $5, value FROM moved, unnest($9::bytea[], $10::bytea[]) AS changed (key, value)";
        let (from, to) = (mark.head.position as i64, reached.position as i64);
        let (fold, hash) = (FOLD_VERSION as i32, &reached.hash.as_bytes()[..]);
        connection
            .query(sql, &[&log.0, &fold, &mark.series, &from, &to, &hash, &bytes, &prints, &keys, &values])?;
        stop = stopped.load(Ordering::Relaxed) || reached.position == mark.head.position;
    }
}

/// Deletes the checkpoint: whichever there is, or only that of one `series`.
pub(super) fn discard(connection: &Connection, log: Log, series: Option<i64>) -> Result<(), SqlError> {
    let sql =
        "DELETE FROM batonlog.checkpoints WHERE ledger = $1 AND fold = $2 AND series = coalesce($3, series)";
    connection.query(sql, &[&log.0, &(FOLD_VERSION as i32), &series]).map(drop)
}

/// Now and then, sees to it that there is a recent checkpoint, and lets a host's finished rows leave memory for it.
pub(super) struct Follower {
    address: Arc<Address>,
    log: Log,
    /// Where the log stood when the last round began.
    looked: Position,
    interval: u64,
    round: Option<JoinHandle<Result<Found>>>,
    stopped: Arc<AtomicBool>,
}

struct Found {
    since: Mark,
    mark: Mark,
    prints: Vec<[u8; 4]>,
    interval: u64,
}

impl Follower {
    pub fn new(address: Arc<Address>, log: Log) -> Self {
        Self { address, log, looked: 0, interval: INTERVAL, round: None, stopped: Arc::default() }
    }

    pub fn offer(&mut self, state: &mut State, shelves: &Shelves) {
        let (head, since) = (state.now().position, shelves.mark());
        match self.round.take_if(|round| round.is_finished()).map(JoinHandle::join) {
            Some(Ok(Ok(found))) => {
                self.interval = found.interval;
                let position = found.mark.head.position;
                if found.since == since && (since.head.position + 1..=head).contains(&position) {
                    shelves.move_to(found.mark, found.prints);
                    state.checkpoint(position);
                }
            }
            Some(Ok(Err(error))) => tracing::warn!(%error, "no checkpoint was written"),
            Some(Err(_)) | None => {}
        }
        let since = shelves.mark();
        if self.round.is_none() && head >= self.looked.max(since.head.position) + self.interval {
            let (address, log, stopped) = (self.address.clone(), self.log, self.stopped.clone());
            let round = move || {
                let connection = Arc::new(Connection::open(&address, Purpose::Write, PATIENCE)?);
                let (mark, interval) = build(&connection, log, head, &stopped)?;
                Ok(Found { since, mark, interval, prints: mark.prints_since(&connection, since)? })
            };
            self.looked = head;
            self.round = std::thread::Builder::new().name("batonlog-checkpoint".into()).spawn(round).ok();
        }
    }

    /// After a load, the checkpoint may be another than the last round found.
    pub fn hasten(&mut self) {
        self.looked = 0;
    }

    /// Waits for the step under way, or a fleet of short-lived hosts would never finish one.
    pub fn finish(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        let _ = self.round.take().map(JoinHandle::join);
    }
}

//! A checkpoint in the database, as the projections read it. What is finished stays there until it is asked for.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use batonlog_core::{Head, Lookup, Position, Unavailable, stored};
use batonlog_projections::{Archive, FOLD_VERSION, Rows};

use super::connection::Connection;
use super::log::{Log, digest};
use super::sql_error::SqlError;
use crate::threads::lock;

/// The projections name the shelves of finished rows with capitals.
pub(super) fn is_finished(key: &[u8]) -> bool {
    key.first().is_some_and(u8::is_ascii_uppercase)
}

pub(super) fn fingerprint(key: &[u8]) -> [u8; 4] {
    let hash = blake3::hash(key);
    std::array::from_fn(|at| hash.as_bytes()[at])
}

/// Names one checkpoint. The default is the empty ledger's, which is in no series.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Mark {
    pub series: i64,
    pub head: Head,
}

impl Mark {
    /// The ledger's latest checkpoint, and its live rows.
    pub fn latest(connection: &Connection, log: Log) -> Lookup<(Self, Rows)> {
        let sql =
            "SELECT series, position, hash, live FROM batonlog.checkpoints WHERE ledger = $1 AND fold = $2";
        let rows = connection.query(sql, &[&log.0, &(FOLD_VERSION as i32)])?;
        let Some(row) = rows.first() else { return Ok(Default::default()) };
        let head = Head { position: row.get::<_, i64>(1) as Position, hash: digest(row.get(2)) };
        // The hash covers the bytes, since a damaged row could otherwise decode as another state.
        let sound =
            row.get::<_, &[u8]>(3).split_at_checked(32).filter(|(sum, live)| blake3::hash(live) == **sum);
        let live = sound.and_then(|(_, live)| stored::decode(live).ok());
        Ok((Self { series: row.get(0), head }, live.ok_or(Unavailable("the checkpoint is damaged".into()))?))
    }

    /// The fingerprints that this checkpoint has and an `earlier` one lacks.
    pub fn prints_since(self, connection: &Connection, earlier: Self) -> Result<Vec<[u8; 4]>, SqlError> {
        let after = if earlier.series == self.series { earlier.head.position as i64 } else { 0 };
        // A series that has been discarded meanwhile gives no row, and so does not pass for an empty one.
        let sql = "SELECT (SELECT string_agg(prints, '') FROM batonlog.fingerprints
                WHERE series = $1 AND position > $2 AND position <= $3)
            WHERE $1 = 0::bigint OR EXISTS (SELECT FROM batonlog.checkpoints WHERE series = $1)";
        let row = connection.row(sql, &[&self.series, &after, &(self.head.position as i64)])?;
        Ok(row.get::<_, Option<&[u8]>>(0).unwrap_or_default().as_chunks().0.into())
    }
}

pub(super) struct Shelves {
    live: Rows,
    stand: Mutex<Stand>,
}

struct Stand {
    connection: Arc<Connection>,
    mark: Mark,
    /// With none, every key is asked for.
    prints: Option<HashSet<[u8; 4]>>,
}

impl Shelves {
    pub fn new(
        connection: Arc<Connection>,
        mark: Mark,
        live: Rows,
        prints: Option<Vec<[u8; 4]>>,
    ) -> Arc<Self> {
        let prints = prints.map(HashSet::from_iter);
        Arc::new(Self { live, stand: Mutex::new(Stand { connection, mark, prints }) })
    }

    pub fn mark(&self) -> Mark {
        lock(&self.stand).mark
    }

    /// Reads finished rows as of a later checkpoint, which the state must have reached.
    pub fn move_to(&self, mark: Mark, prints: Vec<[u8; 4]>) {
        let mut stand = lock(&self.stand);
        stand.mark = mark;
        stand.prints.get_or_insert_default().extend(prints);
    }

    pub fn reconnect(&self, connection: Arc<Connection>) {
        lock(&self.stand).connection = connection;
    }
}

fn discarded() -> Unavailable {
    Unavailable("the checkpoint has been discarded".into())
}

impl Archive for Shelves {
    fn get(&self, key: &[u8]) -> Lookup<Option<Vec<u8>>> {
        if !is_finished(key) {
            return Archive::get(&self.live, key);
        }
        let Stand { connection, mark, prints } = &*lock(&self.stand);
        if *mark == Mark::default()
            || prints.as_ref().is_some_and(|prints| !prints.contains(&fingerprint(key)))
        {
            return Ok(None);
        }
        let sql =
            "SELECT (SELECT value FROM batonlog.finished WHERE series = $1 AND key = $2 AND position <= $3
                ORDER BY position DESC LIMIT 1)
            FROM batonlog.checkpoints WHERE series = $1";
        let rows = connection.query(sql, &[&mark.series, &key, &(mark.head.position as i64)])?;
        Ok(rows.first().ok_or_else(discarded)?.get(0))
    }

    fn scan(&self, shelf: u8, visit: &mut dyn FnMut(&[u8], &[u8]) -> Lookup<()>) -> Lookup<()> {
        if !is_finished(&[shelf]) {
            return self.live.scan(shelf, visit);
        }
        let Stand { connection, mark, .. } = &*lock(&self.stand);
        if *mark == Mark::default() {
            return Ok(());
        }
        let sql = "SELECT key, (SELECT value FROM batonlog.finished
                WHERE series = $1 AND key = page.key AND position <= $4 ORDER BY position DESC LIMIT 1)
            FROM (SELECT DISTINCT key FROM batonlog.finished
                WHERE series = $1 AND key > $2 AND key < $3 AND position <= $4 ORDER BY key LIMIT 500) AS page
            ORDER BY key";
        let (mut after, end) = (vec![shelf], vec![shelf + 1]);
        loop {
            let rows = connection.query(sql, &[&mark.series, &after, &end, &(mark.head.position as i64)])?;
            rows.iter().try_for_each(|row| visit(&row.get::<_, &[u8]>(0)[1..], row.get(1)))?;
            let Some(last) = rows.last() else { break };
            after = last.get(0);
        }
        let kept = connection.query("SELECT FROM batonlog.checkpoints WHERE series = $1", &[&mark.series])?;
        kept.first().map(drop).ok_or_else(discarded)
    }
}

//! Every call into sled. Its errors and its panics all come out as [`Unavailable`].

use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use batonlog_core::{Lookup, Unavailable, stored};
use serde::Deserialize;
use sled::{Batch, IVec};

use crate::threads::catch_panic;

const CACHE_BYTES: u64 = 4 << 20;
/// sled's threads can hold its own lock for a moment after the last keeper let go of ours.
const LOCK_WAIT: Duration = Duration::from_secs(2);

/// sled evicts from one of its 256 shards only after 64 accesses to it, whatever their size. So a pass in order
/// would leave 16,384 pages in memory. A page has about eight keys, and this many accesses to each prevent that.
const TOUCHES: usize = 8;

pub(super) struct Db(Option<sled::Db>);

pub(super) fn unavailable(cause: impl std::fmt::Display) -> Unavailable {
    Unavailable(format!("sled: {cause}"))
}

fn failed(error: sled::Error) -> Unavailable {
    match error {
        // sled's own message for this is a dump of its fields.
        sled::Error::Corruption { .. } => unavailable("its files are corrupt"),
        error => unavailable(error),
    }
}

fn guarded<T>(work: impl FnOnce() -> Lookup<T>) -> Lookup<T> {
    catch_panic(work).unwrap_or_else(|panic| Err(unavailable(panic)))
}

pub(super) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Lookup<T> {
    stored::decode(bytes).map_err(unavailable)
}

fn touch(db: &sled::Db, key: &[u8]) -> Lookup<()> {
    (0..TOUCHES).try_for_each(|_| db.contains_key(key).map(drop).map_err(failed))
}

impl Db {
    pub fn open(path: &Path) -> Lookup<Self> {
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            // No timer: an idle host does nothing.
            let config = sled::Config::new().path(path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
            match guarded(|| config.open().map_err(failed)) {
                Err(error) if error.0.contains("could not acquire lock") && Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                db => return Ok(Self(Some(db?))),
            }
        }
    }

    fn with<T>(&self, work: impl FnOnce(&sled::Db) -> Lookup<T>) -> Lookup<T> {
        guarded(|| work(self.0.as_ref().ok_or_else(|| unavailable("it is closed"))?))
    }

    pub fn get(&self, key: &[u8]) -> Lookup<Option<IVec>> {
        self.with(|db| db.get(key).map_err(failed))
    }

    /// Visits the keys of a range in order, with their values, for as long as `visit` says true.
    pub fn scan(
        &self,
        keys: Range<&[u8]>,
        mut visit: impl FnMut(&[u8], &[u8]) -> Lookup<bool>,
    ) -> Lookup<()> {
        self.with(|db| {
            for entry in db.range(keys) {
                let (key, value) = entry.map_err(failed)?;
                touch(db, &key)?;
                if !visit(&key, &value)? {
                    break;
                }
            }
            Ok(())
        })
    }

    /// All or not at all.
    pub fn insert(&self, rows: Vec<(Vec<u8>, IVec)>) -> Lookup<()> {
        let mut batch = Batch::default();
        rows.iter().for_each(|(key, value)| batch.insert(&key[..], value));
        self.with(|db| {
            db.apply_batch(batch).map_err(failed)?;
            rows.iter().try_for_each(|(key, _)| touch(db, key))
        })
    }

    /// Hands what sled has buffered to the system, so that a kill cannot lose it.
    pub fn flush(&self) -> Lookup<()> {
        self.with(|db| db.flush().map(drop).map_err(failed))
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        // sled syncs as it closes, and panics if it cannot.
        let _ = catch_panic(|| drop(self.0.take()));
    }
}

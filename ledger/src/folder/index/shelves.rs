//! What sled holds: the log in chunks, an index by task, and the projections' checkpoint.
//!
//! Every call into sled is made here, and its errors and panics all come out as [`Unavailable`].

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use batonlog_core::{Lookup, Position, TaskId, Unavailable, stored};
use batonlog_projections::{Archive, Checkpoint, FOLD_VERSION};

use crate::folder::journal::Mark;
use crate::record::Record;
use crate::request::Page;
use crate::sync::unpanicked;

// The checkpoint's keys start with a letter, and these do not.
const MARK: u8 = 0;
const LOG: u8 = 1;
const BY_TASK: u8 = 2;

const CACHE_BYTES: u64 = 8 << 20;
/// sled's cost is mostly for each key, so commits are stored several to a value.
const CHUNK_BYTES: usize = 4 << 10;
/// sled's threads can hold its own lock for a moment after the last keeper let go of ours.
const LOCK_WAIT: Duration = Duration::from_secs(2);

pub(crate) struct Shelves(Option<sled::Db>);

/// Commits, and the change that they made to the projections.
pub(crate) struct Filing {
    pub mark: Mark,
    pub records: Vec<Record>,
    pub checkpoint: Checkpoint,
}

fn guarded<T>(work: impl FnOnce() -> Lookup<T>) -> Lookup<T> {
    unpanicked(work).unwrap_or_else(|panic| Err(unavailable(panic)))
}

fn unavailable(cause: impl std::fmt::Display) -> Unavailable {
    Unavailable(format!("sled: {cause}"))
}

fn encode(value: &(impl serde::Serialize + ?Sized)) -> Vec<u8> {
    let mut bytes = Vec::new();
    stored::encode(value, &mut bytes);
    bytes
}

/// A chunk is filed under its last position, so that a range finds the one that holds any other.
fn log_key(position: Position) -> Vec<u8> {
    [&[LOG][..], &position.to_be_bytes()].concat()
}

/// No id holds a zero byte.
fn task_key(task: &TaskId, position: Position) -> Vec<u8> {
    [&[BY_TASK], task.as_bytes(), &[0], &position.to_be_bytes()].concat()
}

impl Shelves {
    pub fn open(path: &Path) -> Lookup<Self> {
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            // No timer: an idle host does nothing.
            let config = sled::Config::new().path(path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
            match guarded(|| config.open().map_err(unavailable)) {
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

    /// How far it has come, and the version of the fold that made its checkpoint.
    pub fn mark(&self) -> Lookup<(Mark, u32)> {
        let mark = self.get(&[MARK])?.map(|bytes| stored::decode(&bytes)).transpose().map_err(unavailable)?;
        Ok(mark.unwrap_or((Mark::default(), FOLD_VERSION)))
    }

    /// Applies a filing, all or not at all.
    pub fn file(&self, Filing { mark, records, checkpoint }: &Filing) -> Lookup<()> {
        let mut batch = sled::Batch::default();
        let mut by_task = BTreeMap::<TaskId, Vec<Position>>::new();
        let (mut start, mut bytes) = (0, 0);
        for (at, record) in records.iter().enumerate() {
            let commit = record.commit().map_err(unavailable)?;
            for task in commit.events.iter().filter_map(|event| event.task()) {
                let positions = by_task.entry(task.clone()).or_default();
                positions.extend((positions.last() != Some(&commit.position)).then_some(commit.position));
            }
            bytes += record.bytes().len();
            if bytes >= CHUNK_BYTES || at + 1 == records.len() {
                batch.insert(log_key(commit.position), encode(&records[start..=at]));
                (start, bytes) = (at + 1, 0);
            }
        }
        for (task, positions) in by_task {
            batch.insert(task_key(&task, mark.head.position), encode(&positions));
        }
        for (key, value) in checkpoint.writes() {
            match value {
                Some(value) => batch.insert(key, value),
                None => batch.remove(key),
            }
        }
        batch.insert(&[MARK], encode(&(mark, FOLD_VERSION)));
        self.with(|db| db.apply_batch(batch).map_err(unavailable))
    }

    /// Hands what sled has buffered to the system, so that a kill cannot lose it.
    pub fn flush(&self) -> Lookup<()> {
        self.with(|db| db.flush().map(drop).map_err(unavailable))
    }

    /// The commits from `position` to the end of its chunk. It must have been filed.
    pub fn chunk(&self, position: Position) -> Lookup<Vec<Record>> {
        let found = self
            .with(|db| db.range(log_key(position)..vec![LOG + 1]).next().transpose().map_err(unavailable))?;
        let mut records: Vec<Record> = match found {
            Some((_, chunk)) => stored::decode(&chunk).map_err(unavailable)?,
            None => Vec::new(),
        };
        records.retain(|record| record.position() >= position);
        match records.first() {
            Some(first) if first.position() == position => Ok(records),
            _ => Err(unavailable(format_args!("commit {position} is missing"))),
        }
    }

    /// A page of the commits after `after`, where all up to `filed` are here.
    pub fn read(&self, after: Position, filed: Position) -> Lookup<Page> {
        let (mut page, mut bytes) = (Page { records: Vec::new(), through: after }, 0);
        while page.through < filed && bytes < Page::BYTES_MAX {
            for record in self.chunk(page.through + 1)? {
                (page.through, bytes) = (record.position(), bytes + record.bytes().len());
                page.records.push(record);
            }
        }
        Ok(page)
    }

    /// The same, of the commits about one task.
    pub fn read_about(&self, task: &TaskId, after: Position, filed: Position) -> Lookup<Page> {
        let (mut records, mut bytes) = (Vec::new(), 0);
        self.with(|db| {
            for entry in db.range(task_key(task, after + 1)..=task_key(task, filed)) {
                let positions: Vec<Position> =
                    stored::decode(&entry.map_err(unavailable)?.1).map_err(unavailable)?;
                for position in positions.into_iter().filter(|position| *position > after) {
                    let record = self.chunk(position)?.swap_remove(0);
                    bytes += record.bytes().len();
                    records.push(record);
                    if bytes >= Page::BYTES_MAX {
                        return Ok(Page { records, through: position });
                    }
                }
            }
            Ok(Page { records, through: filed })
        })
    }
}

impl Archive for Shelves {
    fn get(&self, key: &[u8]) -> Lookup<Option<Vec<u8>>> {
        self.with(|db| Ok(db.get(key).map_err(unavailable)?.map(|value| value.to_vec())))
    }

    fn scan(&self, shelf: u8, visit: &mut dyn FnMut(&[u8], &[u8]) -> Lookup<()>) -> Lookup<()> {
        self.with(|db| {
            db.scan_prefix([shelf]).try_for_each(|entry| {
                let (key, value) = entry.map_err(unavailable)?;
                visit(&key[1..], &value)
            })
        })
    }
}

impl Drop for Shelves {
    fn drop(&mut self) {
        // sled syncs as it closes, and panics if it cannot.
        let _ = unpanicked(|| drop(self.0.take()));
    }
}

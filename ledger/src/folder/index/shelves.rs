//! What sled holds: the log in chunks, an index by task, and the projections' checkpoint.

use std::collections::HashMap;
use std::path::Path;

use batonlog_core::{Lookup, Position, TaskId};
use batonlog_projections::{Archive, Checkpoint, FINISHED_SHELVES, FOLD_VERSION};

use super::blocks::{Blocks, Row};
use super::db::{Db, decode, encode, kind, unavailable};
use crate::folder::journal::Mark;
use crate::record::Record;
use crate::store::Page;

/// Changes with the layout of anything but the log and the mark, or with the fold. sled is then rebuilt.
const VERSION: u32 = 1 << 16 | FOLD_VERSION;
/// sled's cost is mostly for each key, so commits are stored several to a value.
const CHUNK_BYTES: usize = 4 << 10;

pub(crate) struct Shelves {
    db: Db,
    blocks: Blocks,
}

/// Commits, and the change that they made to the projections.
pub(crate) struct Filing {
    pub mark: Mark,
    pub records: Vec<Record>,
    pub checkpoint: Checkpoint,
}

/// A chunk is filed under its last position, so that a range finds the one that holds any other.
fn log_key(position: Position) -> Vec<u8> {
    [&[kind::LOG][..], &position.to_be_bytes()].concat()
}

fn task_key(task: &TaskId) -> Vec<u8> {
    [&[kind::BY_TASK], task.as_bytes()].concat()
}

impl Shelves {
    pub fn open(path: &Path) -> Lookup<Self> {
        let db = Db::open(path)?;
        Ok(Self { blocks: Blocks::open(&db)?, db })
    }

    /// How far it has come, and whether this version can use more of it than its log.
    pub fn mark(&self) -> Lookup<(Mark, bool)> {
        let mark = self.db.get(&[kind::MARK])?.map(|bytes| decode::<(Mark, u32)>(&bytes)).transpose()?;
        Ok(mark.map_or((Mark::default(), true), |(mark, version)| (mark, version == VERSION)))
    }

    /// Applies a filing, all or not at all.
    pub fn file(&self, Filing { mark, records, checkpoint }: &Filing) -> Lookup<()> {
        let mut batch = sled::Batch::default();
        let mut by_task = HashMap::<TaskId, Vec<Position>>::new();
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
        let mut rows = Vec::new();
        for (key, value) in checkpoint.writes() {
            match value {
                value if FINISHED_SHELVES.contains(&key[0]) => rows.push(Row { key, value }),
                Some(value) => batch.insert(key, value),
                None => batch.remove(key),
            }
        }
        rows.extend(
            by_task
                .iter()
                .map(|(task, positions)| Row { key: task_key(task), value: Some(encode(positions)) }),
        );
        batch.insert(&[kind::MARK], encode(&(mark, VERSION)));
        self.blocks.apply(&self.db, batch, rows)
    }

    pub fn flush(&self) -> Lookup<()> {
        self.db.flush()
    }

    /// The commits from `position` to the end of its chunk. It must have been filed.
    pub fn chunk(&self, position: Position) -> Lookup<Vec<Record>> {
        let found = self.db.first(log_key(position)..vec![kind::LOG + 1])?;
        let mut records: Vec<Record> = found.map_or(Ok(Vec::new()), |chunk| decode(&chunk))?;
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

    /// The same, of the commits about one task. Each filing has left a row of those that it had.
    pub fn read_about(&self, task: &TaskId, after: Position, filed: Position) -> Lookup<Page> {
        let (key, mut positions) = (task_key(task), Vec::new());
        for row in self.blocks.versions(&self.db, &key)?.rev() {
            let row: Vec<Position> = decode(&row?.unwrap_or_default())?;
            positions.extend(row.iter().rev().filter(|position| (after + 1..=filed).contains(position)));
            if row.first().is_some_and(|first| *first <= after) {
                break;
            }
        }
        let (mut records, mut bytes) = (Vec::new(), 0);
        for position in positions.into_iter().rev() {
            let record = self.chunk(position)?.swap_remove(0);
            bytes += record.bytes().len();
            records.push(record);
            if bytes >= Page::BYTES_MAX {
                return Ok(Page { records, through: position });
            }
        }
        Ok(Page { records, through: filed })
    }
}

impl Archive for Shelves {
    fn get(&self, key: &[u8]) -> Lookup<Option<Vec<u8>>> {
        if key.first().is_some_and(|shelf| FINISHED_SHELVES.contains(shelf)) {
            return self.blocks.versions(&self.db, key)?.next_back().unwrap_or(Ok(None));
        }
        Ok(self.db.get(key)?.map(|value| value.to_vec()))
    }

    fn scan(&self, shelf: u8, visit: &mut dyn FnMut(&[u8], &[u8]) -> Lookup<()>) -> Lookup<()> {
        if FINISHED_SHELVES.contains(&shelf) {
            return self.blocks.scan(&self.db, shelf, |key, value| visit(&key[1..], value));
        }
        self.db.scan(&[shelf], |key, value| visit(&key[1..], &value))
    }
}

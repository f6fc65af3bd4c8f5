//! Rows in memory, over an archive that holds the finished ones.

use std::hash::Hash;
use std::ops::Deref;
use std::sync::Arc;

use batonlog_core::{Handoff, Lookup, Name, Position, Receipt, Task, TaskId, Unavailable, stored};
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Archive;

/// Something that a table holds.
pub(crate) trait Row: Clone + Serialize + DeserializeOwned {
    type Key: Clone + Eq + Hash + Deref<Target = str> + for<'a> From<&'a str>;
    /// The first byte of its key in the archive while it is live, and once it is finished.
    const SHELVES: (u8, u8);
    /// Live rows are always in memory, so recovery never has to search the archive.
    fn is_live(&self) -> bool;

    fn shelf(&self) -> u8 {
        if self.is_live() { Self::SHELVES.0 } else { Self::SHELVES.1 }
    }
}

impl Row for Task {
    type Key = TaskId;
    const SHELVES: (u8, u8) = (b't', b'T');
    fn is_live(&self) -> bool {
        !self.is_completed() || !self.inbox.is_empty()
    }
}

impl Row for Handoff {
    type Key = TaskId;
    const SHELVES: (u8, u8) = (b'h', b'H');
    fn is_live(&self) -> bool {
        self.state.is_open() || self.needs_discarding()
    }
}

impl Row for Receipt {
    type Key = Name;
    const SHELVES: (u8, u8) = (b'k', b'K');
    fn is_live(&self) -> bool {
        false
    }
}

pub(crate) fn archive_key(shelf: u8, key: &str) -> Vec<u8> {
    [&[shelf], key.as_bytes()].concat()
}

pub(crate) fn decode<R: DeserializeOwned>(bytes: &[u8]) -> Lookup<R> {
    stored::decode(bytes)
        .map_err(|error| Unavailable(format!("a row of the checkpoint is malformed: {error}")))
}

#[derive(Clone)]
struct Slot<R> {
    /// Shared with checkpoints on their way to disk, and copied only if it changes meanwhile.
    row: Arc<R>,
    changed: Position,
    /// The shelf that the archive has it on.
    filed: Option<u8>,
}

/// A row that a checkpoint must write, and the shelf that it must leave.
pub(crate) struct Change<R: Row> {
    pub key: R::Key,
    pub row: Arc<R>,
    pub leaves: Option<u8>,
}

#[derive(Clone)]
pub(crate) struct Table<R: Row> {
    slots: HashMap<R::Key, Slot<R>>,
    archive: Option<Arc<dyn Archive>>,
}

impl<R: Row> Default for Table<R> {
    fn default() -> Self {
        Self { slots: HashMap::default(), archive: None }
    }
}

impl<R: Row> Table<R> {
    /// Reads the live rows, and leaves the rest in the archive.
    pub fn over(archive: &Arc<dyn Archive>) -> Lookup<Self> {
        let mut table = Self { slots: HashMap::default(), archive: Some(archive.clone()) };
        let filed = Some(R::SHELVES.0);
        for (key, row) in table.shelved(R::SHELVES.0)? {
            table.slots.insert(key, Slot { row, changed: 0, filed });
        }
        Ok(table)
    }

    fn shelved(&self, shelf: u8) -> Lookup<Vec<(R::Key, Arc<R>)>> {
        let mut rows = Vec::new();
        if let Some(archive) = &self.archive {
            archive.scan(shelf, &mut |key, row| {
                rows.push((String::from_utf8_lossy(key).as_ref().into(), decode(row)?));
                Ok(())
            })?;
        }
        Ok(rows)
    }

    fn finished(archive: &Option<Arc<dyn Archive>>, key: &R::Key) -> Lookup<Option<Arc<R>>> {
        let Some(archive) = archive else { return Ok(None) };
        archive.get(&archive_key(R::SHELVES.1, key))?.map(|bytes| decode(&bytes)).transpose()
    }

    pub fn get(&self, key: &R::Key) -> Lookup<Option<Arc<R>>> {
        match self.slots.get(key) {
            Some(slot) => Ok(Some(slot.row.clone())),
            None => Self::finished(&self.archive, key),
        }
    }

    /// Changes a row that must exist.
    pub fn update<T>(&mut self, key: &R::Key, at: Position, change: impl FnOnce(&mut R) -> T) -> Lookup<T> {
        let slot = match self.slots.get_mut(key) {
            Some(slot) => slot,
            None => {
                let absent = || Unavailable(format!("an event refers to {}, which does not exist", &**key));
                let row = Self::finished(&self.archive, key)?.ok_or_else(absent)?;
                self.slots.entry(key.clone()).or_insert(Slot { row, changed: at, filed: Some(R::SHELVES.1) })
            }
        };
        slot.changed = at;
        Ok(change(Arc::make_mut(&mut slot.row)))
    }

    /// Adds a row, and says whether it took the place of one in memory.
    pub fn insert(&mut self, key: R::Key, at: Position, row: R) -> bool {
        self.slots.insert(key, Slot { row: Arc::new(row), changed: at, filed: None }).is_some()
    }

    /// In no order.
    pub fn live(&self) -> impl Iterator<Item = &Arc<R>> {
        self.slots.values().map(|slot| &slot.row).filter(|row| row.is_live())
    }

    /// In no order.
    pub fn all(&self) -> Lookup<Vec<(R::Key, Arc<R>)>> {
        let mut rows = self.shelved(R::SHELVES.1)?;
        rows.retain(|(key, _)| !self.slots.contains_key(key));
        rows.extend(self.slots.iter().map(|(key, slot)| (key.clone(), slot.row.clone())));
        Ok(rows)
    }

    /// Takes what changed after `since`, and forgets the finished rows that the archive has by `filed`.
    pub fn checkpoint(&mut self, since: Position, filed: Position) -> Vec<Change<R>> {
        let mut changes = Vec::new();
        self.slots.retain(|key, slot| {
            if slot.changed > since {
                let shelf = slot.row.shelf();
                let leaves = slot.filed.replace(shelf).filter(|former| *former != shelf);
                changes.push(Change { key: key.clone(), row: slot.row.clone(), leaves });
            }
            slot.changed > filed || slot.row.is_live()
        });
        self.slots.shrink_to(4 * self.slots.len());
        changes
    }
}

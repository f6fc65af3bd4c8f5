//! A table of tasks, handoffs, keys, questions or steps. Unfinished and recently changed rows are in memory, and the rest in the archive.

use std::borrow::Borrow;
use std::hash::Hash;
use std::ops::Deref;
use std::sync::Arc;

use batonlog_core::{AskedQuestion, Handoff, Lookup, Name, Position, StepRow, Task, TaskId, Unavailable};
use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::archive::{Archive, decode, key_prefix, newest, prefixed_key};
use crate::rows::Rows;

/// A type of row that a table can hold.
pub(crate) trait TableRow: Clone + Serialize + DeserializeOwned {
    type Key: Clone + Eq + Hash + Borrow<str> + Deref<Target = str> + for<'a> From<&'a str>;
    const PREFIX: u8;
    /// Live rows are always in memory, so the rules' usual lookups never reach the archive.
    fn is_live(&self) -> bool {
        false
    }
}

impl TableRow for Arc<Task> {
    type Key = TaskId;
    const PREFIX: u8 = key_prefix::TASK;
    fn is_live(&self) -> bool {
        // The indexes and `awaiting` are rebuilt from the live rows, so a row that is in either must stay.
        !self.is_at_rest() || !self.awaiting.is_empty() || self.due().is_some()
    }
}

impl TableRow for Arc<Handoff> {
    type Key = TaskId;
    const PREFIX: u8 = key_prefix::HANDOFF;
    fn is_live(&self) -> bool {
        self.state.is_open() || self.needs_discarding()
    }
}

/// The position of the commit that used an idempotency key. The request's digest and the reply are in that commit.
impl TableRow for Position {
    type Key = Name;
    const PREFIX: u8 = key_prefix::KEY;
}

impl TableRow for AskedQuestion {
    type Key = Name;
    const PREFIX: u8 = key_prefix::QUESTION;
}

impl TableRow for StepRow {
    type Key = Name;
    const PREFIX: u8 = key_prefix::STEP;
}

/// A step's place among its task's steps, from 1.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StepNumber(pub u64);

impl TableRow for StepNumber {
    type Key = Name;
    const PREFIX: u8 = key_prefix::STEP_NUMBER;
}

/// The key of a row that belongs to a task. No id has a control character, so two tasks never share a key.
pub(crate) fn member_key(task: &TaskId, member: impl std::fmt::Display) -> Name {
    format!("{task}\0{member}").into()
}

#[derive(Clone)]
struct Slot<R> {
    row: R,
    /// The position of the row's last change, or [`LIVE`]. Kept here so that a pass over the table need not read each
    /// row.
    finished: Position,
}

const LIVE: Position = Position::MAX;

fn finished(row: &impl TableRow, at: Position) -> Position {
    if row.is_live() { LIVE } else { at }
}

#[derive(Clone)]
pub(crate) struct Table<R: TableRow>(HashMap<R::Key, Slot<R>>);

impl<R: TableRow> Default for Table<R> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<R: TableRow> Table<R> {
    pub fn get(&self, archive: &dyn Archive, key: &R::Key) -> Lookup<Option<R>> {
        match self.get_in_memory(key) {
            Some(row) => Ok(Some(row.clone())),
            None => newest(archive, &prefixed_key(R::PREFIX, key)),
        }
    }

    /// Returns the row only if it is in memory, as every live row is.
    pub fn get_in_memory(&self, key: &R::Key) -> Option<&R> {
        self.0.get(key).map(|slot| &slot.row)
    }

    /// Adds a row. Returns true if it replaced one that was in memory.
    pub fn insert(&mut self, key: R::Key, at: Position, row: R) -> bool {
        self.0.insert(key, Slot { finished: finished(&row, at), row }).is_some()
    }

    /// The rows that are in memory, in no particular order.
    pub fn in_memory(&self) -> impl Iterator<Item = &R> {
        self.0.values().map(|slot| &slot.row)
    }

    /// The live rows, in no particular order.
    pub fn live(&self) -> impl Iterator<Item = &R> {
        self.0.values().filter(|slot| slot.finished == LIVE).map(|slot| &slot.row)
    }

    /// Visits every row, in no order.
    pub fn each(&self, archive: &dyn Archive, visit: impl FnMut(R) -> Lookup<()>) -> Lookup<()> {
        self.each_matching(archive, |_| true, visit)
    }

    /// Returns every row, in no particular order.
    pub fn all(&self, archive: &dyn Archive) -> Lookup<Vec<R>> {
        let mut rows = Vec::new();
        self.each(archive, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// Like [`each`](Self::each), but skips without decoding an archived row whose bytes fail `may_count`.
    pub fn each_matching(
        &self,
        archive: &dyn Archive,
        may_count: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(R) -> Lookup<()>,
    ) -> Lookup<()> {
        archive.scan(&[R::PREFIX], &mut |key, row| {
            let counts = may_count(row) && !self.0.contains_key(&*String::from_utf8_lossy(&key[1..]));
            if counts { visit(decode(row)?) } else { Ok(()) }
        })?;
        self.in_memory().cloned().try_for_each(visit)
    }

    /// The rows that are live, and those that have changed since a position.
    pub fn live_or_changed_after(&self, position: Position) -> Vec<(R::Key, R)> {
        let data = self.0.iter().filter(|(_, slot)| slot.finished > position);
        data.map(|(key, slot)| (key.clone(), slot.row.clone())).collect()
    }

    /// Writes the rows that have changed since a position, for a table whose rows are never live.
    pub fn write_after(&self, position: Position, rows: &mut Rows) {
        let changed = self.0.iter().filter(|(_, slot)| slot.finished > position);
        changed.for_each(|(key, slot)| rows.push(R::PREFIX, key, &slot.row));
    }

    /// Drops from memory the rows that finished up to this position, which the archive now has.
    pub fn evict_through(&mut self, position: Position) {
        // Keep the capacity, since about as many rows are likely to be added before the next eviction.
        let room = self.0.len();
        self.0.retain(|_, slot| slot.finished > position);
        self.0.shrink_to(2 * room);
    }
}

impl<T: Clone> Table<Arc<T>>
where
    Arc<T>: TableRow<Key = TaskId>,
{
    /// Changes a row that must exist.
    pub fn update<U>(
        &mut self,
        archive: &dyn Archive,
        key: &TaskId,
        at: Position,
        change: impl FnOnce(&mut T) -> U,
    ) -> Lookup<U> {
        let slot = match self.0.get_mut(key) {
            Some(slot) => slot,
            None => {
                let absent = || Unavailable(format!("an event refers to {key}, which does not exist"));
                let row = newest(archive, &prefixed_key(Arc::<T>::PREFIX, key))?.ok_or_else(absent)?;
                self.0.entry(key.clone()).or_insert(Slot { row, finished: at })
            }
        };
        let changed = change(Arc::make_mut(&mut slot.row));
        slot.finished = finished(&slot.row, at);
        Ok(changed)
    }
}

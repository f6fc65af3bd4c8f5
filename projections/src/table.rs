//! Rows in memory, over an archive that holds the finished ones.

use std::borrow::Borrow;
use std::hash::Hash;
use std::ops::{ControlFlow, Deref};
use std::sync::Arc;

use batonlog_core::{Handoff, Lookup, Name, Position, Task, TaskId, Unavailable, stored};
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::archive::{Archive, Rows, decode, key_on, shelf};

/// Something that a table holds.
pub(crate) trait Tabled: Clone + Serialize + DeserializeOwned {
    type Key: Clone + Eq + Hash + Borrow<str> + Deref<Target = str> + for<'a> From<&'a str>;
    const SHELF: u8;
    /// Live rows are always in memory, so the rules' usual lookups never reach the archive.
    fn is_live(&self) -> bool;
}

impl Tabled for Arc<Task> {
    type Key = TaskId;
    const SHELF: u8 = shelf::TASK;
    fn is_live(&self) -> bool {
        !self.is_completed() || !self.awaiting.is_empty()
    }
}

impl Tabled for Arc<Handoff> {
    type Key = TaskId;
    const SHELF: u8 = shelf::HANDOFF;
    fn is_live(&self) -> bool {
        self.state.is_open() || self.needs_discarding()
    }
}

/// Where a key was used. That commit has the content and the reply.
impl Tabled for Position {
    type Key = Name;
    const SHELF: u8 = shelf::KEY;
    fn is_live(&self) -> bool {
        false
    }
}

#[derive(Clone)]
struct Slot<R> {
    row: R,
    changed: Position,
}

#[derive(Clone)]
pub(crate) struct Table<R: Tabled>(HashMap<R::Key, Slot<R>>);

impl<R: Tabled> Default for Table<R> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<R: Tabled> Table<R> {
    fn finished(archive: &dyn Archive, key: &R::Key) -> Lookup<Option<R>> {
        let mut row = None;
        archive.versions(&key_on(R::SHELF, key), &mut |bytes| {
            row = Some(decode(bytes)?);
            Ok(ControlFlow::Break(()))
        })?;
        Ok(row)
    }

    pub fn get(&self, archive: &dyn Archive, key: &R::Key) -> Lookup<Option<R>> {
        match self.0.get(key) {
            Some(slot) => Ok(Some(slot.row.clone())),
            None => Self::finished(archive, key),
        }
    }

    /// Adds a row, and says whether it took the place of one in memory.
    pub fn insert(&mut self, key: R::Key, at: Position, row: R) -> bool {
        self.0.insert(key, Slot { row, changed: at }).is_some()
    }

    /// In no order.
    pub fn in_memory(&self) -> impl Iterator<Item = &R> {
        self.0.values().map(|slot| &slot.row)
    }

    /// In no order.
    pub fn live(&self) -> impl Iterator<Item = &R> {
        self.in_memory().filter(|row| row.is_live())
    }

    /// Visits every row, in no order.
    pub fn each(&self, archive: &dyn Archive, visit: impl FnMut(R) -> Lookup<()>) -> Lookup<()> {
        self.sift(archive, |_| true, visit)
    }

    /// The same, but a stored row is decoded only if its bytes `may_count`.
    pub fn sift(
        &self,
        archive: &dyn Archive,
        may_count: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(R) -> Lookup<()>,
    ) -> Lookup<()> {
        archive.scan(&[R::SHELF], &mut |key, row| {
            let counts = may_count(row) && !self.0.contains_key(&*String::from_utf8_lossy(&key[1..]));
            if counts { visit(decode(row)?) } else { Ok(()) }
        })?;
        self.in_memory().cloned().try_for_each(visit)
    }

    /// The finished rows that are in memory, which are those that the archive lacks.
    pub fn write_finished(&self, rows: &mut Rows) {
        let finished = self.0.iter().filter(|(_, slot)| !slot.row.is_live());
        rows.extend(finished.map(|(key, slot)| (key_on(R::SHELF, key), stored::encoded(&slot.row))));
    }

    /// Forgets the finished rows that an archive has, if it reaches this position.
    pub fn forget_through(&mut self, position: Position) {
        self.0.retain(|_, slot| slot.changed > position || slot.row.is_live());
        self.0.shrink_to(4 * self.0.len());
    }
}

impl<T: Clone> Table<Arc<T>>
where
    Arc<T>: Tabled<Key = TaskId>,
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
                let row = Self::finished(archive, key)?.ok_or_else(absent)?;
                self.0.entry(key.clone()).or_insert(Slot { row, changed: at })
            }
        };
        slot.changed = at;
        Ok(change(Arc::make_mut(&mut slot.row)))
    }
}

//! Rows in memory, over an archive that holds the finished ones.

use std::borrow::Borrow;
use std::hash::Hash;
use std::ops::{ControlFlow, Deref};
use std::sync::Arc;

use batonlog_core::{Handoff, Lookup, Name, Position, Task, TaskId, Unavailable};
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::archive::{Archive, decode, key_on, shelf};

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
    /// Where it was last changed, or [`LIVE`]. So a pass over the table need not fetch each row.
    finished: Position,
}

const LIVE: Position = Position::MAX;

fn finished(row: &impl Tabled, at: Position) -> Position {
    if row.is_live() { LIVE } else { at }
}

#[derive(Clone)]
pub(crate) struct Table<R: Tabled>(HashMap<R::Key, Slot<R>>);

impl<R: Tabled> Default for Table<R> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<R: Tabled> Table<R> {
    fn archived(archive: &dyn Archive, key: &R::Key) -> Lookup<Option<R>> {
        let mut row = None;
        archive.versions(&key_on(R::SHELF, key), &mut |bytes| {
            row = Some(decode(bytes)?);
            Ok(ControlFlow::Break(()))
        })?;
        Ok(row)
    }

    pub fn get(&self, archive: &dyn Archive, key: &R::Key) -> Lookup<Option<R>> {
        match self.at_hand(key) {
            Some(row) => Ok(Some(row.clone())),
            None => Self::archived(archive, key),
        }
    }

    /// A row that is in memory, as every live one is.
    pub fn at_hand(&self, key: &R::Key) -> Option<&R> {
        self.0.get(key).map(|slot| &slot.row)
    }

    /// Adds a row, and says whether it took the place of one in memory.
    pub fn insert(&mut self, key: R::Key, at: Position, row: R) -> bool {
        self.0.insert(key, Slot { finished: finished(&row, at), row }).is_some()
    }

    /// In no order.
    pub fn in_memory(&self) -> impl Iterator<Item = &R> {
        self.0.values().map(|slot| &slot.row)
    }

    /// In no order.
    pub fn live(&self) -> impl Iterator<Item = &R> {
        self.0.values().filter(|slot| slot.finished == LIVE).map(|slot| &slot.row)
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

    /// The rows that are live, and those that have changed since a position.
    pub fn cut_after(&self, position: Position) -> Vec<(R::Key, R)> {
        let cut = self.0.iter().filter(|(_, slot)| slot.finished > position);
        cut.map(|(key, slot)| (key.clone(), slot.row.clone())).collect()
    }

    /// Forgets the finished rows that an archive has, if it reaches this position.
    pub fn forget_through(&mut self, position: Position) {
        // As many are likely to come again.
        let room = self.0.len();
        self.0.retain(|_, slot| slot.finished > position);
        self.0.shrink_to(2 * room);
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
                let row = Self::archived(archive, key)?.ok_or_else(absent)?;
                self.0.entry(key.clone()).or_insert(Slot { row, finished: at })
            }
        };
        let changed = change(Arc::make_mut(&mut slot.row));
        slot.finished = finished(&slot.row, at);
        Ok(changed)
    }
}

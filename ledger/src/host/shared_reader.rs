//! A host's own reader of its ledger, for queries about the past and for those that its engine cannot answer.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use batonlog_core::Position;

use crate::origin::Origin;
use crate::query::{Answer, Query};
use crate::threads::lock;
use crate::{Cursor, History, Result};

/// A cursor keeps in memory all that it has folded, so after this many commits the next starts from a newer checkpoint.
const FOLDED_MAX: Position = 20_000;

pub(super) struct SharedReader {
    origin: Origin,
    /// The first use opens it.
    history: Mutex<Option<History>>,
    /// The cursor that answered the last heavy query, and the position that it was made for.
    cursor: Mutex<Option<(Cursor, Position)>>,
    is_closed: AtomicBool,
}

impl SharedReader {
    pub fn new(origin: Origin) -> Self {
        Self {
            origin,
            history: Mutex::default(),
            cursor: Mutex::default(),
            is_closed: AtomicBool::new(false),
        }
    }

    pub fn history(&self) -> Result<History> {
        let mut cached = lock(&self.history);
        match &*cached {
            Some(history) => Ok(history.clone()),
            // A store's function may still query a host that is closing. Nothing would drop that reader again.
            None if self.is_closed() => History::of(&self.origin),
            None => Ok(cached.insert(History::of(&self.origin)?).clone()),
        }
    }

    /// Answers a query as of `head` or a later position, by folding only what has come since the last such query.
    ///
    /// `None` if anything is amiss, such as a damaged checkpoint. The engine must then answer, and mends what it meets.
    pub fn query_from(&self, head: Position, query: Query) -> Option<(Answer, Position)> {
        let kept = lock(&self.cursor).take().filter(|(_, first)| head < first + FOLDED_MAX);
        let (mut cursor, first) = kept.or_else(|| Some((self.history().ok()?.cursor(head).ok()?, head)))?;
        while cursor.position() < head {
            // A cursor that has read ahead reports the end that it met then, once.
            cursor.step().ok()?.or_else(|| cursor.step().ok()?)?;
        }
        let answer = cursor.snapshot().query(query).ok().filter(|_| !cursor.snapshot().has_met_damage())?;
        let answered = (answer, cursor.position());
        *lock(&self.cursor) = Some((cursor, first)).filter(|_| !self.is_closed());
        Some(answered)
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    /// A program may keep the handle of a host that has ended, and the reader has a database connection of its own.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        lock(&self.history).take();
        lock(&self.cursor).take();
    }
}

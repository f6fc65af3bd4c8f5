//! A host's own reader of its ledger, for queries about the past and for those that its engine cannot answer.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::origin::Origin;
use crate::threads::lock;
use crate::{History, Result};

pub(super) struct SharedReader {
    origin: Origin,
    /// The first use opens it.
    history: Mutex<Option<History>>,
    is_closed: AtomicBool,
}

impl SharedReader {
    pub fn new(origin: Origin) -> Self {
        Self { origin, history: Mutex::default(), is_closed: AtomicBool::new(false) }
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

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    /// A program may keep the handle of a host that has ended, and the reader has a database connection of its own.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        lock(&self.history).take();
    }
}

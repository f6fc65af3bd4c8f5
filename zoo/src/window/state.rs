//! The [`Window`] type, what it remembers, and how it tells which tasks it owns.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use batonlog::{Ledger, TaskId, TaskInfo};

use super::error::Result;
use crate::import::unless_unknown;
use crate::ledger_view::LEDGER;
use crate::{Error, Extension, Store};

/// A window of Zoo Code: a host of the ledger that keeps each `history_item.json` in step with that ledger.
///
/// ```
/// use batonlog::Ledger;
/// use batonlog::command::{Delegate, Start};
/// use batonlog_zoo::Window;
///
/// # let folder = tempfile::tempdir()?;
/// # let storage = folder.path();
/// let window = Window::new(storage, Ledger::open(Window::ledger_in(storage))?)?;
/// window.recover()?;
/// let parent = window.start(Start::new().title("Ship the release"))?.task;
/// let child = window.delegate(Delegate::new(&parent).title("Run the tests"))?.task;
/// window.complete(&child, Some("All pass"))?;
///
/// let untaken = window.start(Start::new().task(&parent))?.untaken.unwrap();
/// assert_eq!(untaken.result.as_deref(), Some("All pass"));
/// window.take(&parent)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Window {
    pub(super) store: Store,
    pub(super) ledger: Ledger,
    memory: Mutex<Memory>,
}

#[derive(Debug, Default)]
pub(super) struct Memory {
    /// The tasks whose records were locked when they should have been corrected.
    pub outdated: BTreeSet<TaskId>,
    pub written: BTreeSet<TaskId>,
}

impl Window {
    /// Where the windows that share a storage folder keep their ledger.
    pub fn ledger_in(storage: impl AsRef<Path>) -> PathBuf {
        storage.as_ref().join(LEDGER)
    }

    /// `storage` is the folder above `tasks/`, and is made if need be. Call [`Window::recover`] next.
    ///
    /// The ledger must be this store's alone.
    pub fn new(storage: impl AsRef<Path>, ledger: Ledger) -> std::result::Result<Self, Error> {
        let tasks = storage.as_ref().join("tasks");
        fs::create_dir_all(&tasks).map_err(Error::io("create", &tasks))?;
        let store = Store::below(storage.as_ref()).with_extension(Extension::Zoo);
        Ok(Self { store, ledger, memory: Mutex::default() })
    }

    /// Sets how long a call waits for the lock of a record that it must write. By default that is long enough for a
    /// dead writer's lock to expire. A call that fails with [`Error::Locked`] can be made again.
    #[must_use]
    pub fn with_lock_timeout(self, timeout: Duration) -> Self {
        Self { store: self.store.with_lock_timeout(timeout), ..self }
    }

    /// The tasks whose records this window has written or removed since the last call. A cache must read them again.
    pub fn written(&self) -> Vec<TaskId> {
        std::mem::take(&mut self.memory().written).into_iter().collect()
    }

    pub(super) fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn find(&self, task: &str) -> Result<Option<TaskInfo>> {
        Ok(unless_unknown(self.ledger.task(task))?)
    }

    pub(super) fn owns(&self, task: &TaskInfo) -> bool {
        task.owner_id == Some(self.ledger.host().id)
    }
}

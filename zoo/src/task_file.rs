//! Reads and writes a single task's own file, under the extension's lock.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use batonlog::Context;
use serde_json::{Value, json};

use crate::history::{FileStatus, Folder, StrayFiles};
use crate::item::{Item, Status};
use crate::leftovers::{self, CopyKind};
use crate::lock::{self, Lock, STALE_AFTER};
use crate::store::RECORD;
use crate::{Error, Store, disk, json};

/// How long to wait for a lock: long enough for a dead writer's lock to expire, even if its time was a second in the
/// future.
const LOCK_TIMEOUT: Duration = STALE_AFTER.saturating_add(Duration::from_secs(3));

/// A task's record, and the text that it was read from.
pub(crate) struct TaskFile {
    pub item: Item,
    pub text: String,
}

impl Store {
    pub(crate) fn lock(&self, path: &Path) -> Result<Lock, Error> {
        Lock::take(path, self.lock_timeout.unwrap_or(LOCK_TIMEOUT))
    }

    /// Waits until no live writer holds the lock of a task's record.
    pub(crate) fn expect_unlocked(&self, task: &str) -> Result<(), Error> {
        let Ok(path) = self.record_path(task) else { return Ok(()) };
        lock::wait_for_release(&path, Instant::now() + self.lock_timeout.unwrap_or(LOCK_TIMEOUT)).map(drop)
    }

    /// Reads a task's record, after waiting for any write to end. Leaves the store unchanged, even a dead writer's
    /// lock.
    pub(crate) fn read_fresh(&self, task: &str) -> Result<Option<TaskFile>, Error> {
        let path = self.record_path(task)?;
        let deadline = Instant::now() + self.lock_timeout.unwrap_or(LOCK_TIMEOUT);
        loop {
            let state = lock::wait_for_release(&path, deadline)?;
            if let Some(record) = own_file(&path, task)? {
                return Ok(Some(record));
            } else if !has_folder(&path)? {
                return Ok(None);
            } else if state == lock::LockState::Free {
                // A write may have begun since, and be between its renames.
                let _lock = self.lock(&path)?;
                return latest(&path, task);
            }
            // If the dead writer's lock is still there after the read, no other writer can have run during the read.
            let record = latest(&path, task)?;
            if lock::state(&lock::path_of(&path)) == lock::LockState::Stale {
                return Ok(record);
            }
        }
    }

    /// Whether the task certainly has no record. Takes no lock.
    pub(crate) fn is_deleted(&self, task: &str) -> bool {
        self.record_path(task).is_err() || {
            let (folder, record) = Folder::read(self, task, |_| {});
            record.is_none() && folder.file == FileStatus::Absent && folder.is_lost()
        }
    }

    /// Locks a record, first creating its folder if need be.
    pub(crate) fn lock_new(&self, path: &Path) -> Result<Lock, Error> {
        let folder = folder_of(path);
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        disk::sync_folder_of(folder)?;
        self.lock(path)
    }

    /// Writes a top-level task's record unless the extension already has. Returns true if the record was written.
    pub(crate) fn write_root(
        &self,
        task: &str,
        title: Option<&str>,
        context: &Context,
    ) -> Result<bool, Error> {
        let path = self.record_path(task)?;
        let lock = self.lock_new(&path)?;
        if latest(&path, task)?.is_some() {
            return Ok(false);
        }
        lock.replace(Some(new_record(task, title, context).to_string().as_bytes())).map(|()| true)
    }

    pub(crate) fn remove_record(&self, task: &str) -> Result<(), Error> {
        match self.record_path(task) {
            Ok(path) if has_folder(&path)? => remove(self.lock(&path)?),
            _ => Ok(()),
        }
    }
}

/// Removes the locked record, and its folder if that is then empty.
pub(crate) fn remove(lock: Lock) -> Result<(), Error> {
    let path = lock.file().to_owned();
    let folder = folder_of(&path);
    // Leftovers go first, or a repair would bring the record back from one.
    let leftovers = StrayFiles::of(folder).map_err(Error::io("read", folder))?.leftovers;
    for leftover in leftovers.iter().filter(|leftover| leftover.may_be_of(RECORD)) {
        disk::remove(&folder.join(&leftover.name))?;
    }
    disk::remove(&disk::draft_of(&path))?;
    lock.replace(None)?;
    drop(lock);
    let _ = fs::remove_dir(folder);
    Ok(())
}

/// The record of a task that has done nothing yet.
pub(crate) fn new_record(task: &str, title: Option<&str>, context: &Context) -> Value {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    let mut record = json!({
        "id": task, "number": 1, "ts": now, "task": title.unwrap_or_default(),
        "tokensIn": 0, "tokensOut": 0, "totalCost": 0, "status": Status::Active.name(),
    });
    let optional = [("mode", context.mode.as_deref()), ("apiConfigName", context.profile.as_deref())];
    for (key, value) in optional.into_iter().filter(|(_, value)| value.is_some()) {
        record[key] = value.into();
    }
    record
}

fn folder_of(record: &Path) -> &Path {
    record.parent().expect("a record is in its task's folder")
}

pub(crate) fn has_folder(record: &Path) -> Result<bool, Error> {
    let folder = folder_of(record);
    folder.try_exists().map_err(Error::io("read", folder))
}

pub(crate) fn own_file(path: &Path, task: &str) -> Result<Option<TaskFile>, Error> {
    let Some(bytes) = disk::read(path)? else { return Ok(None) };
    let text = json::decode(&bytes).into_owned();
    Ok(Some(TaskFile { item: Item::parse_in(task, &text).map_err(Error::malformed(path))?, text }))
}

/// Reads the task's file, or else the backup left by a writer that died between its renames. The caller must make sure
/// that nobody is writing.
///
/// No other leftover is evidence. The extension throws a new file away, and a lone backup is a deleted task's.
pub(crate) fn latest(path: &Path, task: &str) -> Result<Option<TaskFile>, Error> {
    own_or_copy(path, task, |kind| kind == CopyKind::Displaced)
}

/// Reads the task's file or any leftover copy of it, to tell whether the id is taken.
pub(crate) fn any_version(path: &Path, task: &str) -> Result<Option<TaskFile>, Error> {
    own_or_copy(path, task, |_| true)
}

fn own_or_copy(path: &Path, task: &str, counts: fn(CopyKind) -> bool) -> Result<Option<TaskFile>, Error> {
    if let Some(record) = own_file(path, task)? {
        return Ok(Some(record));
    }
    let folder = folder_of(path);
    let stray_files = StrayFiles::of(folder).map_err(Error::io("read", folder))?;
    let copy = leftovers::best_copy(folder, task, &stray_files.leftovers).filter(|copy| counts(copy.kind));
    Ok(copy.map(|copy| TaskFile { item: copy.item, text: copy.text }))
}

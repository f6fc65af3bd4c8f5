//! A store as one side of a handoff: fresh reads and the write of a delegation, under the extension's locks.

mod prompt;
mod records;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use batonlog::{Delegation, HostStore, Observed, TaskId, TaskRecord};

use self::records::{action_of, delegated, evidence, is_newborn, newborn};
use crate::history::Litter;
use crate::item::Item;
use crate::leftovers::{self, Standing};
use crate::lock::{self, Lock, STALE_AFTER};
use crate::{Error, Store, disk, json};

/// Outlasts a dead writer's lock, whose time may have started a second in the future.
const PATIENCE: Duration = STALE_AFTER.saturating_add(Duration::from_secs(3));

/// A task's record, and the text that it was read from.
struct Record {
    item: Item,
    text: String,
}

/// Only each task's own file counts, as in today's Zoo Code. `_index.json` is neither read nor written.
///
/// A delegation whose `data` has an `actionId` carries out the parent's `pendingAction` of that id.
///
/// ```
/// use batonlog::Ledger;
/// use batonlog::command::{Delegate, Start};
///
/// # let folder = tempfile::tempdir()?;
/// # std::fs::create_dir_all(folder.path().join("tasks/P"))?;
/// # std::fs::write(folder.path().join("tasks/P/history_item.json"), r#"{"id": "P"}"#)?;
/// let store = batonlog_zoo::Store::open(folder.path())?;
/// let ledger = Ledger::in_memory();
/// ledger.recover(&store)?;
/// ledger.send(Start::new().task("P"))?;
/// let child = ledger.hand_off(&store, Delegate::new("P").title("Write the tests"))?;
/// assert_eq!(store.read()?.diagnose().waits[0].child, *child.task);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl HostStore for Store {
    type Error = Error;

    fn read(&self, task: &TaskId) -> Observed<TaskRecord> {
        match self.fresh(task) {
            Ok(Some(record)) => Observed::Record(evidence(&record.item)),
            Ok(None) | Err(Error::BadId { .. }) => Observed::Missing,
            Err(_) => Observed::Unreadable,
        }
    }

    fn write_delegation(&self, delegation: &Delegation) -> Result<(), Error> {
        let Delegation { parent, child, .. } = delegation;
        let path = self.record_path(parent)?;
        if self.under_repair().iter().any(|task| task == parent.as_str()) {
            return Err(Error::UnderRepair { task: parent.to_string() });
        }
        let workspace = as_expected(delegation, &path, self.fresh(parent)?)?.item.workspace;
        if delegation.before.children.iter().any(|earlier| earlier == child.as_str()) {
            return Err(Error::TaskExists { task: child.to_string() });
        }
        // The child comes first, since start-up releases the parent of a child that seems missing.
        self.write_child(delegation, workspace.as_deref())?;

        let lock = self.lock(&path)?;
        let record = as_expected(delegation, &path, latest(&path, parent)?)?;
        let text = delegated(&record.text, delegation).map_err(Error::malformed(&path))?;
        disk::replace(&lock, Some(text.as_bytes()))?;
        drop(lock);
        disk::prompt_rescan(&self.tasks);
        Ok(())
    }

    /// Removes the child's record, and its folder if that is then empty. A conversation in it is kept.
    fn discard_child(&self, parent: &TaskId, child: &TaskId) -> Result<(), Error> {
        let Ok(path) = self.record_path(child) else { return Ok(()) };
        let folder = folder_of(&path);
        let is_known = |parent: Record| parent.item.children.iter().any(|known| known == child.as_str());
        if !exists(folder)? || self.fresh(parent)?.is_some_and(is_known) {
            return Ok(());
        }
        let lock = self.lock(&path)?;
        // The write may have failed just because the id was another task's.
        if any_version(&path, child)?.is_some_and(|record| !is_newborn(&record.item, parent)) {
            return Ok(());
        }
        // Leftovers go first, or a repair would bring the record back from one.
        let leftovers = Litter::of(folder).map_err(Error::io("read", folder))?.leftovers;
        for leftover in leftovers.iter().filter(|leftover| leftover.may_be_of_record()) {
            disk::remove(&folder.join(&leftover.name))?;
        }
        disk::remove(&disk::draft_of(&path))?;
        disk::replace(&lock, None)?;
        drop(lock);
        let _ = fs::remove_dir(folder);
        disk::prompt_rescan(&self.tasks);
        Ok(())
    }
}

impl Store {
    fn lock(&self, path: &Path) -> Result<Lock, Error> {
        Lock::take(path, self.patience.unwrap_or(PATIENCE))
    }

    /// A task's record, once any write of it has ended. It leaves the store as it was, a dead writer's lock too.
    fn fresh(&self, task: &str) -> Result<Option<Record>, Error> {
        let path = self.record_path(task)?;
        let deadline = Instant::now() + self.patience.unwrap_or(PATIENCE);
        loop {
            let state = lock::wait_out(&path, deadline)?;
            if let Some(record) = own_file(&path, task)? {
                return Ok(Some(record));
            } else if !exists(folder_of(&path))? {
                return Ok(None);
            } else if state == lock::State::Free {
                // A write may have begun since, and be between its renames.
                let _lock = self.lock(&path)?;
                return latest(&path, task);
            }
            // A dead writer's lock that is still there afterwards has kept others out as well as ours would.
            let record = latest(&path, task)?;
            if lock::state(&lock::path_of(&path)) == lock::State::Stale {
                return Ok(record);
            }
        }
    }

    fn write_child(&self, delegation: &Delegation, workspace: Option<&str>) -> Result<(), Error> {
        let path = self.record_path(&delegation.child)?;
        let folder = folder_of(&path);
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        disk::sync_folder_of(folder)?;
        let lock = self.lock(&path)?;
        let text = match any_version(&path, &delegation.child)? {
            None => newborn(delegation, workspace),
            // A host may make its child, paused, before it hands off.
            Some(record) if is_newborn(&record.item, &delegation.parent) => record.text,
            Some(_) => return Err(Error::TaskExists { task: delegation.child.to_string() }),
        };
        disk::replace(&lock, Some(text.as_bytes()))
    }
}

fn folder_of(record: &Path) -> &Path {
    record.parent().expect("a record is in its task's folder")
}

fn exists(folder: &Path) -> Result<bool, Error> {
    folder.try_exists().map_err(Error::io("read", folder))
}

fn own_file(path: &Path, task: &str) -> Result<Option<Record>, Error> {
    let Some(bytes) = disk::read(path)? else { return Ok(None) };
    let text = json::decode(&bytes).into_owned();
    Ok(Some(Record { item: Item::parse_in(task, &text).map_err(Error::malformed(path))?, text }))
}

/// While nobody can write: the task's file, or else what it was when a writer died between its renames.
///
/// No other leftover is evidence. The extension throws a new file away, and a lone backup is a deleted task's.
fn latest(path: &Path, task: &str) -> Result<Option<Record>, Error> {
    own_or_copy(path, task, |standing| standing == Standing::Displaced)
}

/// Whatever shows that the id is taken.
fn any_version(path: &Path, task: &str) -> Result<Option<Record>, Error> {
    own_or_copy(path, task, |_| true)
}

fn own_or_copy(path: &Path, task: &str, counts: fn(Standing) -> bool) -> Result<Option<Record>, Error> {
    if let Some(record) = own_file(path, task)? {
        return Ok(Some(record));
    }
    let folder = folder_of(path);
    let litter = Litter::of(folder).map_err(Error::io("read", folder))?;
    let copy = leftovers::best_copy(folder, task, &litter.leftovers).filter(|copy| counts(copy.standing));
    Ok(copy.map(|copy| Record { item: copy.item, text: copy.text }))
}

/// The parent's record, provided that it says what the handoff was prepared on.
fn as_expected(delegation: &Delegation, path: &Path, record: Option<Record>) -> Result<Record, Error> {
    let record = record.filter(|record| evidence(&record.item) == delegation.before);
    let record = record.ok_or_else(|| Error::Changed { path: path.to_owned() })?;
    match action_of(delegation) {
        Some(action) if record.item.action_id() != Some(&action) => {
            Err(Error::NotPending { task: delegation.parent.to_string() })
        }
        _ => Ok(record),
    }
}

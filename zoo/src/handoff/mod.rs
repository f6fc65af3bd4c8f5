//! Implements [`HostStore`] for a store, so that a handoff can read and write its records under the extension's locks.

mod prompt;
mod records;

use std::path::Path;

use batonlog::{Delegation, HostStore, Observed, TaskId, TaskRecord};

pub(crate) use self::records::evidence;
use self::records::{action_of, delegated, is_unused_child, new_child_record, with_context};
use crate::task_file::{self, TaskFile, any_version, has_folder, latest};
use crate::{Error, Store, disk};

/// Only each task's own file counts, as in today's Zoo Code. `_index.json` is neither read nor written.
///
/// A delegation carries out the parent's `pendingAction`, if that is to make a subtask. If the delegation's `data` has
/// an `actionId`, the action must have that id.
///
/// `read` waits up to 34 s while another window holds the record's lock, so that a dead writer's lock
/// expires. A lock held for longer, or a damaged file, is unreadable. `write_delegation` fails if the
/// parent's record has changed since it was read, or if the id is another task's. `discard_child` removes
/// only the record of a child that has spent nothing, and that its parent does not list.
///
/// Do not hand off over a store that Roo Code is using, since its index would overwrite the record.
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
        match self.read_fresh(task) {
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
        let workspace = as_expected(delegation, &path, self.read_fresh(parent)?)?.item.workspace;
        if delegation.before.children.iter().any(|earlier| earlier == child.as_str()) {
            return Err(Error::TaskExists { task: child.to_string() });
        }
        // The child comes first, since start-up releases the parent of a child that seems missing.
        self.write_child(delegation, workspace.as_deref())?;

        let lock = self.lock(&path)?;
        let record = as_expected(delegation, &path, latest(&path, parent)?)?;
        let text = delegated(&record, delegation).map_err(Error::malformed(&path))?;
        lock.replace(Some(text.as_bytes()))?;
        drop(lock);
        disk::trigger_rescan(&self.tasks);
        Ok(())
    }

    /// Removes the child's record, and its folder if that is then empty. A conversation in it is kept.
    fn discard_child(&self, parent: &TaskId, child: &TaskId) -> Result<(), Error> {
        let Ok(path) = self.record_path(child) else { return Ok(()) };
        let is_known = |parent: TaskFile| parent.item.children.iter().any(|known| known == child.as_str());
        if !has_folder(&path)? || self.read_fresh(parent)?.is_some_and(is_known) {
            return Ok(());
        }
        let lock = self.lock(&path)?;
        // The write may have failed because the id belongs to another task, whose record must not be removed.
        if any_version(&path, child)?.is_some_and(|record| !is_unused_child(&record.item, parent)) {
            return Ok(());
        }
        task_file::remove(lock)?;
        disk::trigger_rescan(&self.tasks);
        Ok(())
    }
}

impl Store {
    fn write_child(&self, delegation: &Delegation, workspace: Option<&str>) -> Result<(), Error> {
        let path = self.record_path(&delegation.child)?;
        let lock = self.lock_new(&path)?;
        let text = match any_version(&path, &delegation.child)? {
            None => new_child_record(delegation, workspace),
            // A host may make its child, paused, before it hands off.
            Some(record) if is_unused_child(&record.item, &delegation.parent) => {
                with_context(&record.text, &delegation.context).map_err(Error::malformed(&path))?
            }
            Some(_) => return Err(Error::TaskExists { task: delegation.child.to_string() }),
        };
        lock.replace(Some(text.as_bytes()))
    }
}

/// Returns the parent's record, or fails if the record has changed since the handoff was prepared.
fn as_expected(delegation: &Delegation, path: &Path, record: Option<TaskFile>) -> Result<TaskFile, Error> {
    let record = record.filter(|record| evidence(&record.item) == delegation.before);
    let record = record.ok_or_else(|| Error::Changed { path: path.to_owned() })?;
    match action_of(delegation) {
        Some(action) if record.item.action_id() != Some(&action) => {
            Err(Error::NotPending { task: delegation.parent.to_string() })
        }
        _ => Ok(record),
    }
}

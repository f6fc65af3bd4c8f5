//! The store as a recovery reads it: without waiting for any record's lock.

use batonlog::{Delegation, HostStore, Observed, TaskId, TaskRecord};

use crate::handoff::evidence;
use crate::task_file::latest;
use crate::{Error, Store};

/// A window that dies in a handoff may leave its lock behind for 31 s, and no other task should wait for that. A
/// record is replaced by a rename, so it is whole whoever holds its lock, and the ledger knows whether the handoff's
/// own write can still land.
pub(super) struct Unwaiting<'a>(pub &'a Store);

impl HostStore for Unwaiting<'_> {
    type Error = Error;

    fn read(&self, task: &TaskId) -> Observed<TaskRecord> {
        match self.0.record_path(task).and_then(|path| latest(&path, task)) {
            Ok(Some(record)) => Observed::Record(evidence(&record.item)),
            _ => HostStore::read(self.0, task),
        }
    }

    fn write_delegation(&self, delegation: &Delegation) -> Result<(), Error> {
        self.0.write_delegation(delegation)
    }

    fn discard_child(&self, parent: &TaskId, child: &TaskId) -> Result<(), Error> {
        self.0.discard_child(parent, child)
    }
}

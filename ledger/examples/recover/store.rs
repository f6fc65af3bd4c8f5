//! The host's own store: a JSON file for each task, overwritten in place, as agent hosts keep them.

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use batonlog::{Delegation, HostStore, Observed, TaskId, TaskRecord};

pub struct JsonStore(pub PathBuf);

impl JsonStore {
    pub fn path(&self, task: &str) -> PathBuf {
        self.0.join(format!("{task}.json"))
    }

    /// Replaces a record whole or not at all.
    pub fn save(&self, task: &str, record: &TaskRecord) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
        draft.write_all(&serde_json::to_vec_pretty(record)?)?;
        draft.as_file().sync_data()?;
        Ok(draft.persist(self.path(task)).map(drop)?)
    }
}

// The ledger needs only these three methods of a host's store.
impl HostStore for JsonStore {
    type Error = io::Error;

    fn read(&self, task: &TaskId) -> Observed<TaskRecord> {
        match std::fs::read(self.path(task)) {
            Ok(json) => serde_json::from_slice(&json).map_or(Observed::Unreadable, Observed::Record),
            Err(error) if error.kind() == ErrorKind::NotFound => Observed::Missing,
            Err(_) => Observed::Unreadable,
        }
    }

    fn write_delegation(&self, Delegation { parent, child, before, .. }: &Delegation) -> io::Result<()> {
        let mut record = TaskRecord::with_status("active");
        record.parent = Some(parent.to_string());
        self.save(child, &record)?;

        // The parent's record goes last, since it is the one that says that the delegation happened.
        let mut record = before.clone();
        record.status = Some("delegated".into());
        record.awaiting = Some(child.to_string());
        record.children.push(child.to_string());
        self.save(parent, &record)
    }

    fn discard_child(&self, _parent: &TaskId, child: &TaskId) -> io::Result<()> {
        match std::fs::remove_file(self.path(child)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

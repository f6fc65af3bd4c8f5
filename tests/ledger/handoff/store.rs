//! A host's store that fails, and lets a test act, wherever it is told to.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use batonlog::{Delegation, HostStore, Observed, TaskId, TaskRecord};

pub type Records = BTreeMap<TaskId, TaskRecord>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Write {
    #[default]
    Lands,
    LandsAndFails,
    /// The child's record is written, and the parent's is not.
    Fails,
}

/// Called with the name of each step. Giving false fails that step.
type Hook = Box<dyn Fn(&'static str) -> bool + Send + Sync>;

#[derive(Default)]
pub struct TestStore {
    pub records: Arc<Mutex<Records>>,
    write: Mutex<Write>,
    hook: Option<Hook>,
}

impl TestStore {
    pub fn with(tasks: &[&str]) -> Self {
        Self::over(tasks.iter().map(|task| ((*task).into(), TaskRecord::with_status("active"))).collect())
    }

    pub fn over(records: Records) -> Self {
        Self { records: Arc::new(Mutex::new(records)), ..Self::default() }
    }

    /// A store that shares this store's records, and calls `hook` at each step.
    pub fn hooked(&self, write: Write, hook: impl Fn(&'static str) -> bool + Send + Sync + 'static) -> Self {
        Self { records: self.records.clone(), write: Mutex::new(write), hook: Some(Box::new(hook)) }
    }

    pub fn set_write(&self, write: Write) {
        *self.write.lock().unwrap() = write;
    }

    pub fn record(&self, task: &str) -> Option<TaskRecord> {
        self.records.lock().unwrap().get(task).cloned()
    }

    fn step(&self, name: &'static str) -> Result<(), String> {
        if self.hook.as_ref().is_none_or(|hook| hook(name)) {
            Ok(())
        } else {
            Err(format!("`{name}` failed"))
        }
    }
}

impl HostStore for TestStore {
    type Error = String;

    fn read(&self, task: &TaskId) -> Observed<TaskRecord> {
        self.step("read")
            .map_or(Observed::Unreadable, |()| self.record(task).map_or(Observed::Missing, Observed::Record))
    }

    fn write_delegation(&self, Delegation { parent, child, before, .. }: &Delegation) -> Result<(), String> {
        let write = *self.write.lock().unwrap();
        self.step("write the child")?;
        let mut record = TaskRecord::with_status("active");
        record.parent = Some(parent.to_string());
        self.records.lock().unwrap().insert(child.clone(), record);

        self.step("write the parent")?;
        if write != Write::Fails {
            let mut record = before.clone();
            (record.status, record.awaiting) = (Some("delegated".into()), Some(child.to_string()));
            record.children.push(child.to_string());
            self.records.lock().unwrap().insert(parent.clone(), record);
        }
        self.step("report")?;
        if write == Write::Lands { Ok(()) } else { Err("EIO".into()) }
    }

    fn discard_child(&self, _parent: &TaskId, child: &TaskId) -> Result<(), String> {
        self.step("discard")?;
        self.records.lock().unwrap().remove(child);
        self.step("report the discard")
    }
}

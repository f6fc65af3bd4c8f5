//! A log that lasts as long as its hosts, for their own tests.

use batonlog_core::{Head, HostId, Position, TaskId};
use batonlog_projections::State;

use super::{Fault, Page, Store};
use crate::Result;
use crate::record::Record;

#[derive(Default)]
pub(crate) struct MemoryStore(Vec<Record>);

impl MemoryStore {
    fn after(&self, position: Position) -> &[Record] {
        self.0.get(position as usize..).unwrap_or_default()
    }
}

impl Store for MemoryStore {
    fn load(&mut self, _thorough: bool) -> Result<(State, Head)> {
        Ok(Default::default())
    }

    fn news(&mut self, head: Head) -> Result<Vec<Record>, Fault> {
        Ok(self.after(head.position).to_vec())
    }

    /// A host in this process can only leave.
    fn dead(&mut self, _hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>> {
        Ok(Vec::new())
    }

    fn append(&mut self, records: Vec<Record>) -> Result<(), Fault> {
        self.0.extend(records);
        Ok(())
    }

    fn read(&mut self, after: Position, _task: Option<&TaskId>) -> Result<Page, Fault> {
        Ok(Page::of(after, self.after(after)))
    }
}

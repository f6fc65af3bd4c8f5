//! A log that lasts as long as its hosts, for their own tests.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use batonlog_core::{Digest, Head, HostId, Position};

use super::store::{Fault, Store};
use crate::Result;
use crate::log::record::Record;
use crate::log::{Files, Log, StoredFile, Stretch};
use crate::threads::lock;

#[derive(Clone, Default)]
pub(crate) struct MemoryStore(pub Arc<MemoryLog>);

#[derive(Default)]
pub(crate) struct MemoryLog {
    records: Mutex<Vec<Record>>,
    checkpoints: Mutex<BTreeMap<String, Arc<[u8]>>>,
}

impl Store for MemoryStore {
    fn open(&mut self, _thorough: bool) -> Result<Arc<dyn Log>> {
        Ok(self.0.clone())
    }

    fn news(&mut self, _head: Head) -> Result<Vec<Record>, Fault> {
        Ok(Vec::new())
    }

    fn dead(&mut self, hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>> {
        self.0.dead(hosts.collect())
    }

    fn append(&mut self, records: Vec<Record>) -> Result<(), Fault> {
        lock(&self.0.records).extend(records);
        Ok(())
    }
}

impl Log for MemoryLog {
    fn read(&self, after: Position, bytes: usize) -> Result<Stretch> {
        let records = lock(&self.records);
        let Some((before, rest)) = records.split_at_checked(after as usize) else {
            return Ok(Stretch::default());
        };
        Ok(Stretch::of(
            Some(before.last().map_or(Digest::default(), |record| record.head().hash)),
            rest,
            bytes,
        ))
    }

    /// A host in this process can only leave.
    fn dead(&self, _hosts: Vec<HostId>) -> Result<Vec<HostId>> {
        Ok(Vec::new())
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }
}

impl Files for MemoryLog {
    fn names(&self) -> Result<Vec<String>> {
        Ok(lock(&self.checkpoints).keys().cloned().collect())
    }

    fn open(&self, name: &str) -> Result<Box<dyn StoredFile>> {
        Ok(Box::new(lock(&self.checkpoints).get(name).cloned().unwrap_or_default()))
    }

    fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        lock(&self.checkpoints).insert(name.into(), bytes.into());
        Ok(())
    }

    fn remove(&self, name: &str) -> Result<()> {
        lock(&self.checkpoints).remove(name);
        Ok(())
    }
}

impl StoredFile for Arc<[u8]> {
    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let within = |offset: u64| self.len().min(offset as usize);
        Ok(self[within(range.start)..within(range.end)].to_vec())
    }
}

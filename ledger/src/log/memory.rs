//! A log that lasts as long as its hosts, for their own tests.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use batonlog_core::{Head, HostId, Position};

use super::store::Store;
use crate::Result;
use crate::error::Fault;
use crate::log::record::{Feed, Record};
use crate::log::{CheckpointStore, Chunk, Log, Purge, Rewrite, StoredFile};
use crate::threads::lock;

/// Holds the current log. A trim puts a new log in its place, and readers keep the old one.
#[derive(Clone, Default)]
pub(crate) struct MemoryStore(Arc<Mutex<Arc<MemoryLog>>>);

#[derive(Default)]
pub(crate) struct MemoryLog {
    records: Mutex<Vec<Record>>,
    checkpoints: Mutex<BTreeMap<String, Arc<[u8]>>>,
}

impl MemoryStore {
    pub fn log(&self) -> Arc<MemoryLog> {
        lock(&self.0).clone()
    }
}

impl Store for MemoryStore {
    fn open(&mut self, _thorough: bool) -> Result<Arc<dyn Log>> {
        Ok(self.log())
    }

    fn new_commits(&mut self, _head: Head) -> Result<Vec<Record>, Fault> {
        Ok(Vec::new())
    }

    fn dead_hosts(&mut self, hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>> {
        self.log().dead(hosts.collect())
    }

    fn append(&mut self, records: Vec<Record>) -> Result<(), Fault> {
        lock(&self.log().records).extend(records);
        Ok(())
    }

    fn rewrite(&mut self) -> Result<Box<dyn Rewrite>, Fault> {
        let checkpoints = Mutex::new(lock(&self.log().checkpoints).clone());
        let draft = Arc::new(MemoryLog { records: Mutex::default(), checkpoints });
        Ok(Box::new(MemoryRewrite { store: self.clone(), draft }))
    }
}

struct MemoryRewrite {
    store: MemoryStore,
    draft: Arc<MemoryLog>,
}

impl MemoryRewrite {
    fn catch_up(&self) {
        let (log, mut draft) = (self.store.log(), lock(&self.draft.records));
        let (records, last) = (lock(&log.records), draft.last().map_or(0, Record::position));
        let rest = records[records.partition_point(|record| record.position() <= last)..].to_vec();
        drop(records);
        draft.extend(rest);
    }
}

impl Rewrite for MemoryRewrite {
    fn purge(&mut self, purge: &Purge) -> Result<()> {
        let log = self.store.log();
        let mut records = lock(&log.records);
        for position in &purge.among {
            if let Ok(at) = records.binary_search_by_key(position, Record::position) {
                records[at].erase_if(&purge.erasures);
            }
        }
        Ok(())
    }

    fn trim(&mut self, _base: Head, remnants: Feed<'_>) -> Result<Arc<dyn Log>> {
        remnants(&mut |record| {
            lock(&self.draft.records).push(record);
            Ok(())
        })?;
        self.catch_up();
        Ok(self.draft.clone())
    }

    fn finish(&mut self, last: &Record) -> Result<(), Fault> {
        self.catch_up();
        lock(&self.draft.records).push(last.clone());
        *lock(&self.store.0) = self.draft.clone();
        Ok(())
    }
}

impl Log for MemoryLog {
    fn read(&self, after: Position, bytes: usize) -> Result<Chunk> {
        let records = lock(&self.records);
        let (before, rest) = records.split_at(records.partition_point(|record| record.position() <= after));
        let previous_hash =
            Some(before.last().map_or(Head::default(), Record::head)).filter(|head| head.position == after);
        Ok(Chunk::of(previous_hash.map(|head| head.hash), rest, bytes))
    }

    /// A host in this process can only leave.
    fn dead(&self, _hosts: Vec<HostId>) -> Result<Vec<HostId>> {
        Ok(Vec::new())
    }

    fn files(&self) -> Option<&dyn CheckpointStore> {
        Some(self)
    }
}

impl CheckpointStore for MemoryLog {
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

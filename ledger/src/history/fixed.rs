//! A log as it was at one moment, whatever is committed or trimmed afterwards.

use std::sync::Arc;

use batonlog_core::{Head, HostId, Position, Time};

use crate::Result;
use crate::log::{CheckpointStore, Chunk, Log};

pub(super) struct FixedLog {
    /// A pinned log. It is never read past `end`, where a folder would move on to the journal that a trim has made.
    pub log: Arc<dyn Log>,
    pub end: Head,
    pub now: Time,
    pub dead: Vec<HostId>,
}

impl Log for FixedLog {
    fn read(&self, after: Position, bytes: usize) -> Result<Chunk> {
        if after >= self.end.position {
            return Ok(Chunk::of((after == self.end.position).then_some(self.end.hash), [], 0));
        }
        let mut chunk = self.log.read(after, bytes)?;
        chunk.records.retain(|record| record.position() <= self.end.position);
        Ok(chunk)
    }

    fn now(&self) -> Result<Time> {
        Ok(self.now)
    }

    fn dead(&self, mut hosts: Vec<HostId>) -> Result<Vec<HostId>> {
        hosts.retain(|host| self.dead.contains(host));
        Ok(hosts)
    }

    fn files(&self) -> Option<&dyn CheckpointStore> {
        self.log.files()
    }
}

//! A folder as a reader sees it. Only the journal and the checkpoints are read, since opening sled writes to it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use batonlog_core::{HostId, Position};

use super::checkpoints::CheckpointFolder;
use super::journal::JournalLog;
use super::layout::Layout;
use super::liveness::LivenessProbe;
use super::second_copy;
use crate::Result;
use crate::log::{Audit, CheckpointStore, Chunk, Log, SecondCopy};
use crate::threads::lock;

pub(crate) struct FolderLog {
    layout: Layout,
    journal: Mutex<Arc<JournalLog>>,
    checkpoints: CheckpointFolder,
    /// Whether the log ends with the journal that is open, even if a keeper puts another in its place.
    is_pinned: AtomicBool,
}

fn open_journal(layout: &Layout) -> Result<Arc<JournalLog>> {
    let known = layout.read_stamp().0.map(|stamp| stamp.head).unwrap_or_default();
    JournalLog::open(&layout.journal(), known).map(Arc::new)
}

impl FolderLog {
    pub fn open(layout: &Layout) -> Result<Self> {
        let checkpoints = CheckpointFolder { path: layout.checkpoints(), writer: None };
        let journal = Mutex::new(open_journal(layout)?);
        Ok(Self { layout: layout.clone(), journal, checkpoints, is_pinned: AtomicBool::new(false) })
    }
}

impl Log for FolderLog {
    fn read(&self, after: Position, bytes: usize) -> Result<Chunk> {
        let mut journal = lock(&self.journal).clone();
        let (mut chunk, mut synced) = journal.read(after, bytes)?;
        if chunk.records.is_empty() && !self.is_pinned.load(Ordering::Relaxed) && journal.is_replaced() {
            journal = open_journal(&self.layout)?;
            *lock(&self.journal) = journal.clone();
            (chunk, synced) = journal.read(after, bytes)?;
        }
        if !synced {
            journal.sync();
        }
        Ok(chunk)
    }

    fn dead(&self, hosts: Vec<HostId>) -> Result<Vec<HostId>> {
        LivenessProbe::new(self.layout.clone(), None).dead(&mut hosts.into_iter())
    }

    fn files(&self) -> Option<&dyn CheckpointStore> {
        Some(&self.checkpoints)
    }

    fn pin_snapshot(&self) -> Result<()> {
        self.is_pinned.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn audit(&self) -> Result<Box<dyn Audit>, SecondCopy> {
        second_copy::audit(&self.layout)
    }
}

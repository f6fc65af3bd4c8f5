//! The log as a keeper reads it: the newest records from memory, the rest from sled, and the journal in between.
//!
//! The journal also stands in while sled is being opened or rebuilt, so no command ever waits for sled.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};

use batonlog_core::{Head, Position};

use super::chunks::Chunks;
use crate::Result;
use crate::log::folder::checkpoints::CheckpointFolder;
use crate::log::folder::journal::JournalLog;
use crate::log::record::Record;
use crate::log::{CheckpointStore, Chunk, Log};
use crate::threads::lock;

const TAIL_BYTES_MAX: usize = 2 << 20;

pub(crate) struct Copies {
    journal: JournalLog,
    checkpoints: CheckpointFolder,
    tail: Mutex<Tail>,
    /// sled while it is open, and the last position that it has.
    sled: RwLock<Option<(Chunks, Position)>>,
    sled_failed: AtomicBool,
}

struct Tail {
    before: Head,
    records: VecDeque<Record>,
    bytes: usize,
}

impl Copies {
    /// For a journal that ends at `head`.
    pub(in crate::log::folder) fn new(
        journal: JournalLog,
        checkpoints: CheckpointFolder,
        head: Head,
    ) -> Self {
        let tail = Mutex::new(Tail { before: head, records: VecDeque::new(), bytes: 0 });
        Self { journal, checkpoints, tail, sled: RwLock::default(), sled_failed: AtomicBool::new(false) }
    }

    /// Takes the records that the journal has just made durable.
    pub fn extend(&self, records: impl IntoIterator<Item = Record>) {
        let Tail { before, records: tail, bytes } = &mut *lock(&self.tail);
        tail.extend(records.into_iter().inspect(|record| *bytes += record.bytes().len()));
        while *bytes > TAIL_BYTES_MAX
            && let Some(oldest) = tail.pop_front()
        {
            (*before, *bytes) = (oldest.head(), *bytes - oldest.bytes().len());
        }
    }

    /// Reads from this sled from now on, or from none.
    pub(super) fn set_sled(&self, sled: Option<(Chunks, Position)>) {
        let former = std::mem::replace(&mut *self.sled.write().unwrap_or_else(PoisonError::into_inner), sled);
        self.sled_failed.store(false, Ordering::Relaxed);
        // Closing it takes time, and no reader waits for that.
        drop(former);
    }

    pub(super) fn set_filed(&self, position: Position) {
        let mut sled = self.sled.write().unwrap_or_else(PoisonError::into_inner);
        sled.iter_mut().for_each(|(_, filed)| *filed = position);
    }

    pub(super) fn with_sled<T>(&self, work: impl FnOnce(&Chunks, Position) -> T) -> Option<T> {
        let sled = self.sled.read().unwrap_or_else(PoisonError::into_inner);
        sled.as_ref().map(|(chunks, filed)| work(chunks, *filed))
    }

    /// Whether a read has found sled damaged.
    pub fn sled_failed(&self) -> bool {
        self.sled_failed.load(Ordering::Relaxed)
    }

    /// Reads the journal itself.
    pub(super) fn read_journal(&self, after: Position, bytes: usize) -> Result<Chunk> {
        tracing::debug!(journal = %self.journal.path().display(), after, "reading the journal");
        Ok(self.journal.read(after, bytes)?.0)
    }
}

impl Log for Copies {
    fn read(&self, after: Position, bytes: usize) -> Result<Chunk> {
        let tail = lock(&self.tail);
        if let Some(at) = after.checked_sub(tail.before.position).map(|at| at as usize) {
            let previous_hash =
                at.checked_sub(1).map_or(Some(tail.before), |at| tail.records.get(at).map(Record::head));
            let records = tail.records.range(at.min(tail.records.len())..);
            return Ok(Chunk {
                is_own: true,
                ..Chunk::of(previous_hash.map(|head| head.hash), records, bytes)
            });
        }
        let last = tail.before.position + tail.records.len() as u64;
        drop(tail);

        let from_sled = self.with_sled(|chunks, filed| {
            (after < filed && !self.sled_failed()).then(|| chunks.read(after, bytes))
        });
        match from_sled.flatten() {
            Some(Ok(stretch)) => return Ok(stretch),
            Some(Err(error)) => {
                tracing::warn!(%error, "reading the journal until sled is rebuilt");
                self.sled_failed.store(true, Ordering::Relaxed);
            }
            None => {}
        }
        let mut stretch = self.read_journal(after, bytes)?;
        // A frame after that may be on its way to the disk.
        stretch.records.retain(|record| record.position() <= last);
        Ok(stretch)
    }

    fn files(&self) -> Option<&dyn CheckpointStore> {
        Some(&self.checkpoints)
    }
}

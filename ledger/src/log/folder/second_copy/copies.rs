//! The log as a keeper reads it: the newest records from memory, the rest from the second copy, and the journal in between.
//!
//! The journal also stands in while the second copy is being opened or rebuilt, so no command ever waits for sled.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};

use batonlog_core::{Head, Position};

use super::files::CopyFiles;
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
    /// The second copy while it is open, and the last position that it has.
    second: RwLock<Option<(CopyFiles, Position)>>,
    second_failed: AtomicBool,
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
        Self { journal, checkpoints, tail, second: RwLock::default(), second_failed: AtomicBool::new(false) }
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

    /// Drops the texts of these commits, which are in order, from memory.
    pub fn erase(&self, positions: &[Position]) {
        let Tail { before, records, bytes } = &mut *lock(&self.tail);
        for at in positions.iter().filter_map(|position| position.checked_sub(before.position + 1)) {
            let Some(record) = records.get_mut(at as usize) else { return };
            let whole = std::mem::replace(record, record.without_texts());
            *bytes = *bytes + record.bytes().len() - whole.bytes().len();
        }
    }

    pub fn journal(&self) -> &JournalLog {
        &self.journal
    }

    /// Reads from this second copy from now on, or from none.
    pub(super) fn set_second(&self, second: Option<(CopyFiles, Position)>) {
        let former =
            std::mem::replace(&mut *self.second.write().unwrap_or_else(PoisonError::into_inner), second);
        self.second_failed.store(false, Ordering::Relaxed);
        // Closing it takes time, and no reader waits for that.
        drop(former);
    }

    pub(super) fn set_filed(&self, position: Position) {
        let mut second = self.second.write().unwrap_or_else(PoisonError::into_inner);
        second.iter_mut().for_each(|(_, filed)| *filed = position);
    }

    pub(super) fn with_second<T>(&self, work: impl FnOnce(&CopyFiles) -> T) -> Option<T> {
        let second = self.second.read().unwrap_or_else(PoisonError::into_inner);
        second.as_ref().map(|(copy, _)| work(copy))
    }

    /// Whether a read has found the second copy damaged.
    pub fn second_has_failed(&self) -> bool {
        self.second_failed.load(Ordering::Relaxed)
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

        let second = self.second.read().unwrap_or_else(PoisonError::into_inner);
        let usable = second.as_ref().filter(|(_, filed)| after < *filed && !self.second_has_failed());
        let from_second = usable.map(|(copy, _)| copy.read(after, bytes));
        drop(second);
        match from_second {
            Some(Ok(chunk)) => return Ok(chunk),
            Some(Err(error)) => {
                tracing::warn!(%error, "reading the journal until the second copy is rebuilt");
                self.second_failed.store(true, Ordering::Relaxed);
            }
            None => {}
        }
        let mut chunk = self.read_journal(after, bytes)?;
        // A frame after that may be on its way to the disk.
        chunk.records.retain(|record| record.position() <= last);
        Ok(chunk)
    }

    fn files(&self) -> Option<&dyn CheckpointStore> {
        Some(&self.checkpoints)
    }
}

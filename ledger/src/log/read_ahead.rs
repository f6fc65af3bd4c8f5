//! Reads records and checks their chain. A long pass does so on a thread of its own, while the caller folds them.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use batonlog_core::Head;

use super::traits::{Log, missing_commit};
use crate::Result;
use crate::log::record::Record;
use crate::threads;

const BATCH_BYTES: usize = 256 << 10;

pub(super) struct ReadAhead {
    log: Arc<dyn Log>,
    /// The end of `batch`.
    head: Head,
    batch: RecordBatch,
    /// How many batches have been read since the end of the log was last reached.
    batches: usize,
    /// Batches from the reading thread. That thread stops at the end of the log, so a later call reads afresh.
    thread: Option<Receiver<RecordBatch>>,
}

#[derive(Default)]
struct RecordBatch {
    records: std::vec::IntoIter<Record>,
    /// Set if the end of the log, or an error, came after these records.
    stop: Option<Result<()>>,
    progress: (u64, u64),
}

impl ReadAhead {
    pub fn new(log: Arc<dyn Log>, after: Head) -> Self {
        Self { log, head: after, batch: RecordBatch::default(), batches: 0, thread: None }
    }

    /// The next record, checked against the hash chain. After `None`, a later call may find new records.
    pub fn next(&mut self) -> Result<Option<Record>> {
        loop {
            if let Some(record) = self.batch.records.next() {
                return Ok(Some(record));
            }
            if let Some(stop) = self.batch.stop.take() {
                (self.batches, self.thread) = (0, None);
                return stop.map(|()| None);
            }
            let ahead = self.thread.as_ref().and_then(|batches| batches.recv().ok());
            self.batch = ahead.unwrap_or_else(|| RecordBatch::read(&*self.log, self.head));
            self.head = self.batch.end(self.head);
            self.batches += 1;
            if self.batches == 2 && self.batch.stop.is_none() {
                self.thread = self.spawn();
            }
        }
    }

    pub fn progress(&self) -> (u64, u64) {
        self.batch.progress
    }

    fn spawn(&self) -> Option<Receiver<RecordBatch>> {
        let ((sender, batches), log, mut head) = (sync_channel(1), self.log.clone(), self.head);
        let read = move || {
            loop {
                let batch = RecordBatch::read(&*log, head);
                let stopped = batch.stop.is_some();
                head = batch.end(head);
                if sender.send(batch).is_err() || stopped {
                    return;
                }
            }
        };
        threads::spawn("reader", read).ok().map(|_| batches)
    }
}

impl RecordBatch {
    fn read(log: &dyn Log, mut head: Head) -> Self {
        let stopped = |error| Self { stop: Some(Err(error)), ..Self::default() };
        let mut chunk = match log.read(head.position, BATCH_BYTES) {
            Ok(chunk) if chunk.follows(head) => chunk,
            Ok(_) => return stopped(missing_commit(head.position.max(1))),
            Err(error) => return stopped(error),
        };
        let mut stop = chunk.records.is_empty().then_some(Ok(()));
        let broken = chunk.records.iter().filter(|_| !chunk.is_own).position(|record| {
            stop = record.follows(std::mem::replace(&mut head, record.head())).err().map(Err);
            stop.is_some()
        });
        chunk.records.truncate(broken.unwrap_or(usize::MAX));
        Self { records: chunk.records.into_iter(), stop, progress: chunk.progress }
    }

    fn end(&self, start: Head) -> Head {
        self.records.as_slice().last().map_or(start, Record::head)
    }
}

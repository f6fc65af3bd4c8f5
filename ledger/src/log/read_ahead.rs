//! Reads records and checks their chain. A long pass does so on a thread of its own, while the caller folds them.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use batonlog_core::Head;

use super::traits::{Log, missing_commit};
use crate::Result;
use crate::log::record::Record;

const BATCH_BYTES: usize = 256 << 10;

pub(super) struct ReadAhead {
    log: Arc<dyn Log>,
    /// The end of `batch`.
    head: Head,
    batch: Batch,
    /// How many have been read since the end was last met.
    batches: usize,
    /// It stops at the end of the log, so that each look for more is a fresh one.
    thread: Option<Receiver<Batch>>,
}

#[derive(Default)]
struct Batch {
    records: std::vec::IntoIter<Record>,
    /// What came after them, if it was the end or an error.
    stop: Option<Result<()>>,
    progress: (u64, u64),
}

impl ReadAhead {
    pub fn new(log: Arc<dyn Log>, after: Head) -> Self {
        Self { log, head: after, batch: Batch::default(), batches: 0, thread: None }
    }

    /// The next link of the chain. At the end it may be asked again.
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
            self.batch = ahead.unwrap_or_else(|| Batch::read(&*self.log, self.head));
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

    fn spawn(&self) -> Option<Receiver<Batch>> {
        let ((sender, batches), log, mut head) = (sync_channel(1), self.log.clone(), self.head);
        let read = move || {
            loop {
                let batch = Batch::read(&*log, head);
                let stopped = batch.stop.is_some();
                head = batch.end(head);
                if sender.send(batch).is_err() || stopped {
                    return;
                }
            }
        };
        std::thread::Builder::new().name("batonlog-reader".into()).spawn(read).ok().map(|_| batches)
    }
}

impl Batch {
    fn read(log: &dyn Log, mut head: Head) -> Self {
        let stopped = |error| Self { stop: Some(Err(error)), ..Self::default() };
        let mut stretch = match log.read(head.position, BATCH_BYTES) {
            Ok(stretch) if stretch.follows(head) => stretch,
            Ok(_) => return stopped(missing_commit(head.position.max(1))),
            Err(error) => return stopped(error),
        };
        let mut stop = stretch.records.is_empty().then_some(Ok(()));
        let broken = stretch.records.iter().filter(|_| !stretch.is_own).position(|record| {
            stop = record.follows(std::mem::replace(&mut head, record.head())).err().map(Err);
            stop.is_some()
        });
        stretch.records.truncate(broken.unwrap_or(usize::MAX));
        Self { records: stretch.records.into_iter(), stop, progress: stretch.progress }
    }

    fn end(&self, start: Head) -> Head {
        self.records.as_slice().last().map_or(start, Record::head)
    }
}

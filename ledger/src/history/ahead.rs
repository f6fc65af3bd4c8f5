//! Reads records and checks their chain on a thread of its own, while the caller decodes and folds them.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use batonlog_core::Head;

use super::Records;
use crate::record::Record;
use crate::{Error, Result};

const BATCH_BYTES: usize = 128 << 10;

pub(super) struct Ahead {
    batches: Receiver<Batch>,
    /// At the end of the log the thread waits for this, so that each look for more is a fresh one.
    look_again: SyncSender<()>,
    batch: Batch,
    at_the_end: bool,
}

#[derive(Default)]
struct Batch {
    records: std::vec::IntoIter<Record>,
    /// What came after them, if it was the end or an error.
    stop: Option<Result<()>>,
    progress: (u64, u64),
}

impl Ahead {
    pub fn start(mut source: Box<dyn Records>) -> Result<Self> {
        let ((sender, batches), (look_again, asked)) = (sync_channel(1), sync_channel(1));
        let read = move || {
            let mut head = Head::default();
            loop {
                let batch = Batch::read(&mut *source, &mut head);
                let stopped = batch.stop.is_some();
                if sender.send(batch).is_err() || (stopped && asked.recv().is_err()) {
                    return;
                }
            }
        };
        std::thread::Builder::new().name("batonlog-reader".into()).spawn(read).map_err(lost)?;
        Ok(Self { batches, look_again, batch: Batch::default(), at_the_end: false })
    }

    /// The next link of the chain. At the end it may be asked again.
    pub fn next(&mut self) -> Result<Option<Record>> {
        loop {
            if let Some(record) = self.batch.records.next() {
                return Ok(Some(record));
            }
            if let Some(stop) = self.batch.stop.take() {
                self.at_the_end = true;
                return stop.map(|()| None);
            }
            if std::mem::take(&mut self.at_the_end) {
                self.look_again.send(()).map_err(lost)?;
            }
            self.batch = self.batches.recv().map_err(lost)?;
        }
    }

    pub fn progress(&self) -> (u64, u64) {
        self.batch.progress
    }
}

impl Batch {
    fn read(source: &mut dyn Records, head: &mut Head) -> Self {
        let (mut records, mut bytes, mut stop) = (Vec::new(), 0, None);
        while bytes < BATCH_BYTES && stop.is_none() {
            match source
                .next(*head)
                .and_then(|next| next.map(|record| record.follows(*head).map(|()| record)).transpose())
            {
                Ok(Some(record)) => {
                    (*head, bytes) = (record.head(), bytes + record.bytes().len());
                    records.push(record);
                }
                end => stop = Some(end.map(drop)),
            }
        }
        Self { records: records.into_iter(), stop, progress: source.progress() }
    }
}

fn lost(cause: impl std::fmt::Display) -> Error {
    Error::Storage(format!("the thread that reads the log has failed: {cause}"))
}

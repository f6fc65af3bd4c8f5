//! A folder as a source. Only the journal is read, since opening sled writes to it.

use std::fs::File;

use batonlog_core::{Head, HostId};

use super::{History, Records, SecondCopy, Source};
use crate::folder::journal::{Mark, Reader};
use crate::folder::layout::Layout;
use crate::folder::liveness::Probes;
use crate::folder::stamp::Stamp;
use crate::record::Record;
use crate::{Error, Result};

struct JournalRecords {
    reader: Reader,
    /// What the stamp promised before the reading began.
    known: Head,
    ready: std::vec::IntoIter<Record>,
    /// The frame after those, read ahead: it shows that they were synced.
    ahead: Option<Result<Vec<Record>>>,
    file: Option<File>,
}

impl Source for Layout {
    fn records(&self) -> Result<Box<dyn Records>> {
        let known = Stamp::read(self).map(|stamp| stamp.head).unwrap_or_default();
        let (reader, file) =
            (Reader::open(&self.journal(), Mark::default())?, File::open(self.journal()).ok());
        Ok(Box::new(JournalRecords { reader, known, ready: Vec::new().into_iter(), ahead: None, file }))
    }

    fn dead(&self, hosts: Vec<HostId>) -> Result<Vec<HostId>> {
        Probes::new(self.clone(), None).dead(&mut hosts.into_iter())
    }

    fn audit(&self, history: &History) -> SecondCopy {
        super::verify::audit_sled(self, history)
    }
}

impl Records for JournalRecords {
    fn next(&mut self, head: Head) -> Result<Option<Record>> {
        if self.ready.len() == 0 {
            let Some(frame) = self.ahead.take().or_else(|| self.reader.next().transpose()).transpose()?
            else {
                let too_soon = || Err(Error::damaged(head.position + 1, "the journal ends too soon"));
                return if head.position < self.known.position { too_soon() } else { Ok(None) };
            };
            (self.ready, self.ahead) = (frame.into_iter(), self.reader.next().transpose());
            if self.ahead.is_none() && !self.reader.sealed {
                // The keeper's own sync may be under way. A read-only disk may refuse this, and needs none.
                let _ = self.file.as_ref().map(File::sync_data);
            }
        }
        match self.ready.next() {
            Some(record) if record.position() == self.known.position && record.head() != self.known => {
                Err(Error::damaged(
                    self.known.position,
                    "the journal has another commit here than the folder had",
                ))
            }
            record => Ok(record),
        }
    }

    fn progress(&self) -> (u64, u64) {
        self.reader.extent()
    }
}

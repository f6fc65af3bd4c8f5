//! Writes a whole journal beside the old one, if any, and puts it in its place in one step.

use std::io;
use std::path::PathBuf;

use batonlog_core::Position;

use super::format;
use crate::log::folder::disk::{Disk, DiskFile};
use crate::log::folder::layout::Layout;
use crate::log::record::Record;
use crate::{Error, FORMAT, Result};

const FRAME_BYTES: usize = 64 << 10;

pub(crate) struct FreshJournal<'a> {
    layout: &'a Layout,
    disk: &'a dyn Disk,
    path: PathBuf,
    file: Box<dyn DiskFile>,
    offset: u64,
    next: Position,
    waiting: Vec<Record>,
    waiting_bytes: usize,
}

impl<'a> FreshJournal<'a> {
    pub fn begin(layout: &'a Layout, disk: &'a dyn Disk) -> Result<Self> {
        let path = layout.fresh_journal();
        let file = disk.open(&path, true).map_err(Error::io("write to", &path))?;
        let mut fresh =
            Self { layout, disk, path, file, offset: 0, next: 1, waiting: Vec::new(), waiting_bytes: 0 };
        fresh.write(&format::header(FORMAT)).map_err(Error::io("write to", &fresh.path))?;
        Ok(fresh)
    }

    pub fn push(&mut self, record: Record) -> Result<()> {
        if self.waiting_bytes >= FRAME_BYTES {
            self.frame().map_err(Error::io("write to", &self.path))?;
        }
        self.waiting_bytes += record.bytes().len();
        self.waiting.push(record);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.finish_if(|| Ok(()))
    }

    /// The same, unless a last check fails, once all that is left is the switch.
    pub fn finish_if(mut self, check: impl FnOnce() -> Result<()>) -> Result<()> {
        self.complete().map_err(Error::io("write to", &self.path))?;
        check()?;
        let switched = self.disk.rename(&self.path, &self.layout.journal());
        switched
            .and_then(|()| self.disk.sync_folder(self.layout.folder()))
            .map_err(Error::io("write to", &self.path))
    }

    fn complete(&mut self) -> io::Result<()> {
        if !self.waiting.is_empty() {
            self.frame()?;
        }
        // The seal, and the zeros that show that nothing was cut.
        self.frame()?;
        self.write(&[0; 4096])?;
        self.file.sync()?;
        // A ledger in a new folder is lost unless each name on the way to it is durable. A folder that we
        // cannot read, or that cannot be synced at all, is not one in which a name was just made.
        for ancestor in self.layout.folder().ancestors().skip(1) {
            use io::ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, Unsupported};
            self.disk.sync_folder(ancestor).or_else(|error| match error.kind() {
                PermissionDenied | InvalidInput | ReadOnlyFilesystem | Unsupported => Ok(()),
                _ => Err(error),
            })?;
        }
        Ok(())
    }

    fn frame(&mut self) -> io::Result<()> {
        self.write(&format::frame(self.offset, self.next, &self.waiting)?)?;
        self.next += self.waiting.drain(..).len() as u64;
        self.waiting_bytes = 0;
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_at(self.offset, bytes)?;
        self.offset += bytes.len() as u64;
        Ok(())
    }
}

impl Drop for FreshJournal<'_> {
    fn drop(&mut self) {
        // Only an unfinished one is still there.
        let _ = std::fs::remove_file(&self.path);
    }
}

//! Writes a whole journal beside the old one, if any, and puts it in its place in one step.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use batonlog_core::Position;

use super::format;
use crate::log::folder::disk::{Disk, DiskFile};
use crate::log::folder::layout::Layout;
use crate::log::record::Record;
use crate::{Error, FORMAT, Result};

const FRAME_BYTES: usize = 64 << 10;
/// A sync with much to write would hold up the other files' syncs.
const SYNC_BYTES: u64 = 2 << 20;

pub(crate) struct FreshJournal {
    layout: Layout,
    disk: Arc<dyn Disk>,
    path: PathBuf,
    file: Box<dyn DiskFile>,
    offset: u64,
    synced: u64,
    next: Position,
    waiting: Vec<Record>,
    waiting_bytes: usize,
}

impl FreshJournal {
    pub fn begin(layout: &Layout, disk: &Arc<dyn Disk>) -> Result<Self> {
        Self::at(layout.fresh_journal(), layout, disk)
    }

    pub fn at(path: PathBuf, layout: &Layout, disk: &Arc<dyn Disk>) -> Result<Self> {
        let file = disk.open(&path, true).map_err(Error::io("write to", &path))?;
        let (layout, disk) = (layout.clone(), disk.clone());
        let mut fresh = Self {
            layout,
            disk,
            path,
            file,
            offset: 0,
            synced: 0,
            next: 1,
            waiting: Vec::new(),
            waiting_bytes: 0,
        };
        fresh.write(&format::header(FORMAT)).map_err(Error::io("write to", &fresh.path))?;
        Ok(fresh)
    }

    pub fn push(&mut self, record: Record) -> Result<()> {
        if self.waiting_bytes >= FRAME_BYTES {
            self.frame().map_err(Error::io("write to", &self.path))?;
        }
        if self.offset >= self.synced + SYNC_BYTES {
            self.sync()?;
        }
        if self.waiting.is_empty() {
            self.next = record.position();
        }
        self.waiting_bytes += record.bytes().len();
        self.waiting.push(record);
        Ok(())
    }

    /// Makes the records so far a durable journal. More may be pushed afterwards.
    pub fn sync(&mut self) -> Result<()> {
        self.end_with(0).map_err(Error::io("write to", &self.path))
    }

    /// Like [`sync`](Self::sync), and adds the empty frame that marks a clean close.
    pub fn seal(&mut self) -> Result<()> {
        self.end_with(1).map_err(Error::io("write to", &self.path))
    }

    /// Replaces the folder's journal with this one, which must be sealed.
    pub fn switch(&mut self) -> Result<()> {
        self.disk.rename(&self.path, &self.layout.journal()).map_err(Error::io("write to", &self.path))?;
        self.disk.sync_folder(self.layout.folder()).map_err(Error::io("write to", &self.path))
    }

    /// Seals the journal and puts it in place.
    pub fn finish(self) -> Result<()> {
        self.finish_if(|| Ok(()))
    }

    /// Like [`finish`](Self::finish), but runs `check` just before the switch, and gives up if that fails.
    pub fn finish_if(mut self, check: impl FnOnce() -> Result<()>) -> Result<()> {
        self.seal()?;
        self.sync_ancestors().map_err(Error::io("write to", &self.path))?;
        check()?;
        self.switch()
    }

    fn end_with(&mut self, seals: usize) -> io::Result<()> {
        for _ in 0..usize::from(!self.waiting.is_empty()) + seals {
            self.frame()?;
        }
        // The trailing zeros show that the file was not truncated.
        self.file.write_at(self.offset, &[0; 4096])?;
        self.synced = self.offset;
        self.file.sync()
    }

    /// A ledger in a new folder is lost unless each name on the way to it is durable.
    fn sync_ancestors(&self) -> io::Result<()> {
        use io::ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, Unsupported};
        // A folder that we cannot read, or that cannot be synced at all, is not one in which a name was just made.
        self.layout.folder().ancestors().skip(1).try_for_each(|ancestor| {
            self.disk.sync_folder(ancestor).or_else(|error| match error.kind() {
                PermissionDenied | InvalidInput | ReadOnlyFilesystem | Unsupported => Ok(()),
                _ => Err(error),
            })
        })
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

impl Drop for FreshJournal {
    fn drop(&mut self) {
        // The draft is still at this path only if it was never switched in.
        let _ = std::fs::remove_file(&self.path);
    }
}

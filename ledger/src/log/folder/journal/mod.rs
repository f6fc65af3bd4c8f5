//! The write-ahead journal. A commit is durable once the journal is synced, since sled's flush promises nothing.
//!
//! The file grows by synced zeros, since a sync that changes its length is slower. Only one sync is in flight at a
//! time, and a clean close adds a seal (an empty frame). So bad bytes with a frame or a seal after them are damage, and
//! not a torn write.

pub(crate) mod format;
pub(crate) mod frames;
mod fresh;
mod guard;
mod log;
mod pick;
mod reader;
mod search;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex};

pub(crate) use self::fresh::FreshJournal;
pub(crate) use self::guard::FolderGuard;
pub(crate) use self::log::JournalLog;
pub(crate) use self::reader::{Bookmark, Reader, open_file, read_format};
pub(crate) use self::search::FrameIndex;
use super::disk::{Disk, DiskFile};
use super::layout::Layout;
use crate::log::Fault;
use crate::log::record::Record;
use crate::threads::lock;
use crate::{Error, Result};

/// The file grows by its own size, within these bounds: a sync that changes the length costs half as much again.
const GROWTH_BYTES: Range<u64> = 64 << 10..1 << 20;

/// The journal, open for writing.
pub(crate) struct Journal {
    layout: Layout,
    file: JournalFile,
    guard: Arc<FolderGuard>,
    mark: Bookmark,
    /// Where the next frame goes. `None` until the end of the file is known to be clean and durable.
    end: Option<WritePoint>,
}

/// The journal's file until it is closed. Commits and a purge take turns at it, each from its first write to its sync,
/// since a system may report a failed sync to only one of the writers whose bytes it has dropped.
#[derive(Clone)]
pub(crate) struct JournalFile(Arc<Mutex<Option<Box<dyn DiskFile>>>>);

impl JournalFile {
    /// Erases the texts in these ranges.
    pub fn zero(&self, guard: &FolderGuard, texts: &[Range<u64>]) -> Result<()> {
        let mut file = lock(&self.0);
        guard.check()?;
        let zeroed =
            file.as_mut().ok_or_else(closed).and_then(|file| super::zeroing::zero(&mut **file, texts));
        zeroed.map_err(|error| Error::Storage(format!("cannot write to the journal: {error}")))
    }
}

#[derive(Clone, Copy)]
struct WritePoint {
    offset: u64,
    allocated: u64,
    sealed: bool,
}

impl Journal {
    /// Opens a journal that has been read up to `mark`.
    pub fn open(layout: &Layout, disk: &dyn Disk, guard: Arc<FolderGuard>, mark: Bookmark) -> Result<Self> {
        let path = layout.journal();
        let file = disk.open(&path, false).map_err(Error::io("write to", &path))?;
        // Whoever made the journal may have died before its name was durable.
        disk.sync_folder(layout.folder()).map_err(Error::io("sync", layout.folder()))?;
        Ok(Self {
            layout: layout.clone(),
            file: JournalFile(Arc::new(Mutex::new(Some(file)))),
            guard,
            mark,
            end: None,
        })
    }

    pub fn mark(&self) -> Bookmark {
        self.mark
    }

    pub fn file(&self) -> JournalFile {
        self.file.clone()
    }

    pub fn guard(&self) -> &Arc<FolderGuard> {
        &self.guard
    }

    /// Fails, now and from then on, if anything else has replaced or changed the journal's file.
    pub fn check(&self) -> Result<()> {
        self.guard.check_with_end(self.end.map(|end| end.offset))
    }

    /// After opening or a failed write, makes the end of the file durable as it reads now. Returns any new commits
    /// there.
    pub fn make_tail_durable(&mut self) -> Result<Vec<Record>> {
        let mut new_commits = Vec::new();
        if self.end.is_some() {
            return Ok(new_commits);
        }
        let path = self.layout.journal();
        let mut reader = Reader::after(open_file(&path)?.0, &path, self.mark)?;
        while let Some(records) = reader.next()? {
            new_commits.extend(records);
        }
        let (offset, allocated) = reader.extent();
        self.resync_last_frame(reader.mark.frame..offset, reader.tear)
            .map_err(Error::io("write to", &path))?;
        self.guard.saw_frame_at(reader.mark.frame);
        (self.mark, self.end) = (reader.mark, Some(WritePoint { offset, allocated, sealed: reader.sealed }));
        Ok(new_commits)
    }

    /// A page that reads back may never have reached the disk, so the last frame is written again.
    fn resync_last_frame(&mut self, last: Range<u64>, tear: Option<Range<u64>>) -> io::Result<()> {
        // The lock comes before the read, or a text that was zeroed meanwhile would be written back.
        let mut file = lock(&self.file.0);
        let mut bytes = read(&self.layout, &last)?;
        if let Some(tear) = tear {
            keep_tear(&self.layout, &tear)?;
            bytes.resize((tear.end - last.start) as usize, 0);
        }
        let file = file.as_mut().ok_or_else(closed)?;
        file.write_at(last.start, &bytes)?;
        file.sync()
    }

    /// Writes the records as one frame, and syncs it.
    pub fn append(&mut self, records: &[Record]) -> Result<(), Fault> {
        let Self { layout, file, guard, mark, .. } = self;
        let failed = |error: io::Error| Error::io("write to", &layout.journal())(error);
        let mut file = lock(&file.0);
        let file = file.as_mut().ok_or_else(|| failed(closed()))?;
        let mut end =
            self.end.ok_or_else(|| failed(io::Error::other("an earlier write is still in doubt")))?;
        let frame = format::frame(end.offset, mark.head.position + 1, records).map_err(failed)?;
        let past = end.offset + frame.len() as u64;
        if past >= end.allocated {
            // A full disk shows here, before there is anything to be in doubt about.
            let allocated = (past + past.clamp(GROWTH_BYTES.start, GROWTH_BYTES.end)).next_multiple_of(4096);
            let zeros = (allocated - end.allocated) as usize;
            file.write_zeros(end.allocated, zeros).and_then(|()| file.sync()).map_err(failed)?;
            end.allocated = allocated;
        }
        self.end = None;
        let written = file.write_at(end.offset, &frame).and_then(|()| file.sync());
        written.map_err(|error| Fault::InDoubt(format!("cannot write to the journal: {error}")))?;
        guard.saw_frame(end.offset, &frame);
        if let Some(last) = records.last() {
            *mark = Bookmark { head: last.head(), frame: end.offset };
        }
        self.end = Some(WritePoint { offset: past, allocated: end.allocated, sealed: records.is_empty() });
        Ok(())
    }

    /// Puts an empty frame after the last, so that damage to that one cannot pass for a tear.
    ///
    /// Also closes the file, since until then Windows may change its time, which the stamp is about to record.
    pub fn seal(&mut self) -> Result<(), Fault> {
        let sealed = if self.end.is_some_and(|end| end.sealed) { Ok(()) } else { self.append(&[]) };
        *lock(&self.file.0) = None;
        sealed
    }
}

fn closed() -> io::Error {
    io::Error::other("the journal is closed")
}

fn read(layout: &Layout, bytes: &Range<u64>) -> io::Result<Vec<u8>> {
    let (mut file, mut buffer) = (File::open(layout.journal())?, vec![0; (bytes.end - bytes.start) as usize]);
    file.seek(SeekFrom::Start(bytes.start))?;
    file.read_exact(&mut buffer).map(|()| buffer)
}

/// Copies a torn frame to `aside/`, before it is dropped.
pub(super) fn keep_tear(layout: &Layout, tear: &Range<u64>) -> io::Result<()> {
    tracing::warn!(offset = tear.start, "dropping a torn frame, which was never acknowledged");
    let aside = layout.aside("tear")?;
    // On a full disk each attempt would leave an empty file.
    fs::write(&aside, read(layout, tear)?).inspect_err(|_| drop(fs::remove_file(&aside)))
}

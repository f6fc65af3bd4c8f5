//! The write-ahead journal. Its sync is the commit point, because sled's flush is not durable.
//!
//! The file grows by synced zeros, since a sync that changes its length is slower. One sync is in flight at a
//! time and a clean close adds a seal, so bad bytes with a frame or a seal after them are damage, and not a
//! tear.

pub(crate) mod format;
pub(crate) mod frames;
mod fresh;
mod log;
mod reader;
mod search;
mod witness;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::fresh::FreshJournal;
pub(crate) use self::log::JournalLog;
pub(crate) use self::reader::{Mark, Reader, open_file, read_format};
pub(crate) use self::search::Landmarks;
pub(crate) use self::witness::Witness;
use super::disk::{Disk, DiskFile};
use super::layout::Layout;
use crate::log::Fault;
use crate::log::record::Record;
use crate::{Error, Result};

/// The file grows by its own size, within these bounds: a sync that changes the length costs half as much again.
const GROWTH_BYTES: Range<u64> = 64 << 10..1 << 20;

/// The journal, open for writing.
pub(crate) struct Journal {
    layout: Layout,
    /// None once it is closed.
    file: Option<Box<dyn DiskFile>>,
    witness: Arc<Witness>,
    mark: Mark,
    /// None until the end of the file is known to be clean and durable.
    end: Option<End>,
}

#[derive(Clone, Copy)]
struct End {
    offset: u64,
    allocated: u64,
    sealed: bool,
}

impl Journal {
    /// Opens a journal that has been read up to `mark`.
    pub fn open(layout: &Layout, disk: &dyn Disk, witness: Arc<Witness>, mark: Mark) -> Result<Self> {
        let path = layout.journal();
        let file = disk.open(&path, false).map_err(Error::io("write to", &path))?;
        // Whoever made the journal may have died before its name was durable.
        disk.sync_folder(layout.folder()).map_err(Error::io("sync", layout.folder()))?;
        Ok(Self { layout: layout.clone(), file: Some(file), witness, mark, end: None })
    }

    pub fn mark(&self) -> Mark {
        self.mark
    }

    pub fn witness(&self) -> &Arc<Witness> {
        &self.witness
    }

    /// Fails for good once the folder's journal is not the file that this left, as it left it.
    pub fn check(&self) -> Result<()> {
        self.witness.check_with_end(self.end.map(|end| end.offset))
    }

    /// After opening or a failure, makes the end of the file durable as it reads now. Gives any new commits.
    pub fn settle(&mut self) -> Result<Vec<Record>> {
        let mut news = Vec::new();
        if self.end.is_some() {
            return Ok(news);
        }
        let path = self.layout.journal();
        let mut reader = Reader::after(open_file(&path)?.0, &path, self.mark)?;
        while let Some(records) = reader.next()? {
            news.extend(records);
        }
        let (offset, allocated) = reader.extent();
        self.rewrite(reader.mark.frame..offset, reader.tear).map_err(Error::io("write to", &path))?;
        self.witness.saw_frame_at(reader.mark.frame);
        (self.mark, self.end) = (reader.mark, Some(End { offset, allocated, sealed: reader.sealed }));
        Ok(news)
    }

    /// A page that reads back may never have reached the disk, so the last frame is written again.
    fn rewrite(&mut self, last: Range<u64>, tear: Option<Range<u64>>) -> io::Result<()> {
        let mut bytes = read(&self.layout, &last)?;
        if let Some(tear) = tear {
            keep_tear(&self.layout, &tear)?;
            bytes.resize((tear.end - last.start) as usize, 0);
        }
        let file = self.file.as_mut().ok_or_else(closed)?;
        file.write_at(last.start, &bytes)?;
        file.sync()
    }

    /// Writes the records as one frame, and syncs it.
    pub fn append(&mut self, records: &[Record]) -> Result<(), Fault> {
        let Self { layout, file, witness, mark, .. } = self;
        let failed = |error: io::Error| Error::io("write to", &layout.journal())(error);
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
        witness.saw_frame(end.offset, &frame);
        if let Some(last) = records.last() {
            *mark = Mark { head: last.head(), frame: end.offset };
        }
        self.end = Some(End { offset: past, allocated: end.allocated, sealed: records.is_empty() });
        Ok(())
    }

    /// Puts an empty frame after the last, so that damage to that one cannot pass for a tear.
    ///
    /// It closes the file too, since until then Windows may change its time, which the stamp is about to note.
    pub fn seal(&mut self) -> Result<(), Fault> {
        let sealed = if self.end.is_some_and(|end| end.sealed) { Ok(()) } else { self.append(&[]) };
        self.file = None;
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

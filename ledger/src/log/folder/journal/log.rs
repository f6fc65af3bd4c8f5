//! Reads the journal from any position, for many threads at once.

use std::collections::VecDeque;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use batonlog_core::{Digest, Head, Position};
use same_file::Handle;

use super::frames::NextFrame;
use super::pick::{BLOCK_BYTES, pick};
use super::reader::{Reader, open_file};
use super::search::FrameIndex;
use crate::log::Chunk;
use crate::log::folder::shared_file::SharedFile;
use crate::log::record::Record;
use crate::threads::lock;
use crate::{Error, Result};

/// How many readers may go through the journal in order at once, without a search for each read.
const STOPS_KEPT: usize = 4;

/// An open journal. Reads go on working even if the file is replaced.
pub(crate) struct JournalLog {
    path: PathBuf,
    file: Handle,
    /// A commit that the stamp promised before the file was opened.
    known: Head,
    /// Where the last reads ended, and the offset of the next frame there.
    stops: Mutex<VecDeque<(Head, u64)>>,
    frame_index: FrameIndex,
}

impl JournalLog {
    pub fn open(path: &Path, known: Head) -> Result<Self> {
        let file = Handle::from_file(open_file(path)?.0).map_err(Error::io("read", path))?;
        Ok(Self {
            path: path.into(),
            file,
            known,
            stops: Mutex::default(),
            frame_index: FrameIndex::default(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// As [`Log::read`](crate::log::Log::read). Also returns whether the records are known to be synced.
    pub fn read(&self, after: Position, bytes: usize) -> Result<(Chunk, bool)> {
        let mut file = SharedFile::at(self.file.as_file(), 0);
        if bytes < BLOCK_BYTES && after < self.known.position {
            let (frame, _) =
                self.frame_index.locate(&mut file, after).map_err(Error::io("read", &self.path))?;
            if let Some(chunk) = pick(self.file.as_file(), frame, after..=self.known.position - 1, bytes) {
                return Ok((chunk, true));
            }
        }
        let stop = lock(&self.stops).iter().copied().find(|(head, _)| head.position == after);
        let mut reader = match stop {
            Some((head, offset)) => Reader::at(file, &self.path, offset, head)?,
            None => Reader::before(file, &self.path, after, &self.frame_index)?,
        };
        let previous_hash = stop.map(|(head, _)| head.hash).or((after == 0).then(Digest::default));
        let (mut chunk, mut taken, mut stop) = (Chunk { previous_hash, ..Chunk::default() }, 0, None);
        while chunk.records.is_empty() || taken < bytes {
            let records = match self.next(&mut reader) {
                Ok(Some(records)) => records,
                Err(error) if chunk.records.is_empty() => return Err(error),
                Ok(None) | Err(_) => break,
            };
            for record in records {
                if record.position() == after {
                    chunk.previous_hash = Some(record.head().hash);
                } else if record.position() > after {
                    taken += record.bytes().len();
                    chunk.records.push(record);
                }
            }
            stop = Some((reader.mark.head, reader.extent().0));
        }
        let mut stops = lock(&self.stops);
        stops.extend(stop);
        let stale = stops.len().saturating_sub(STOPS_KEPT);
        stops.drain(..stale);
        chunk.progress = reader.extent();
        // The keeper begins a frame only once all before it are synced.
        let synced = chunk.records.is_empty() || reader.sealed || reader.frames.is_begun().unwrap_or(false);
        Ok((chunk, synced))
    }

    /// The records of the frame that has a commit, each with where its texts lie.
    pub fn frame_with(&self, position: Position) -> Result<Vec<(Record, Range<u64>)>> {
        let file = SharedFile::at(self.file.as_file(), 0);
        let mut frames = Reader::before(file, &self.path, position, &self.frame_index)?.frames;
        while let NextFrame::Frame(frame) = frames.next().map_err(Error::io("read", &self.path))? {
            if frame.records.last().is_some_and(|last| last.position() >= position) {
                return Ok(frame.with_texts());
            }
        }
        Err(Error::damaged(position, "a frame of the journal is damaged"))
    }

    fn next(&self, reader: &mut Reader<SharedFile<'_>>) -> Result<Option<Vec<Record>>> {
        let (next, known) = (reader.mark.head.position + 1, self.known);
        let differs = |record: &Record| record.position() == known.position && record.head() != known;
        match reader.next()? {
            None if next <= known.position => Err(Error::damaged(next, "the journal ends too soon")),
            Some(records) if records.iter().any(differs) => {
                Err(Error::damaged(known.position, "the journal has another commit here than the folder had"))
            }
            records => Ok(records),
        }
    }

    /// Syncs the file, since the keeper's own sync may still be under way. A read-only disk may refuse, and needs no
    /// sync.
    pub fn sync(&self) {
        let _ = match cfg!(windows) {
            // On Windows, only a handle that may write can sync.
            true => File::options().write(true).open(&self.path).and_then(|file| file.sync_data()),
            false => self.file.as_file().sync_data(),
        };
    }

    /// Whether a keeper has put another file in its place, as when it mends or upgrades the journal.
    pub fn is_replaced(&self) -> bool {
        Handle::from_path(&self.path).is_ok_and(|named| named != self.file)
    }
}

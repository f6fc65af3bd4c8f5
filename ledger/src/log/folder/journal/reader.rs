//! Reads the journal as one unbroken run of positions, without taking a lock or writing anything.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};

use batonlog_core::{Head, Position};

use super::format::{self, HEADER_BYTES};
use super::frames::{Frames, NextFrame};
use super::search::FrameIndex;
use crate::log::record::{Record, check_format};
use crate::{Error, Result};

/// A place in the journal to go on from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bookmark {
    pub head: Head,
    /// The offset of the frame that ends with that commit.
    pub frame: u64,
}

impl Default for Bookmark {
    fn default() -> Self {
        Self { head: Head::default(), frame: HEADER_BYTES as u64 }
    }
}

/// Reads frames in order. The caller checks the hash chain, as it decodes each record.
pub(crate) struct Reader<R> {
    path: PathBuf,
    pub frames: Frames<R>,
    pub mark: Bookmark,
    /// Whether the last frame read was a seal.
    pub sealed: bool,
    /// The torn bytes at the end of the journal, once the end is reached.
    pub tear: Option<Range<u64>>,
}

/// Opens the journal to read it, and gives its format.
pub(crate) fn open_file(path: &Path) -> Result<(File, u32)> {
    let mut file = match crate::log::folder::in_use::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(Error::damaged(1, "the journal is missing"));
        }
        file => file.map_err(Error::io("read", path))?,
    };
    read_format(&mut file, path).map(|format| (file, format))
}

pub(crate) fn read_format(file: &mut impl Read, path: &Path) -> Result<u32> {
    let format = format::read_header(file).map_err(Error::io("read", path))?;
    let format = format.ok_or_else(|| Error::damaged(1, "the journal's header is damaged"))?;
    check_format(format, &path.display()).map(|()| format)
}

impl<R: Read + Seek> Reader<R> {
    /// Starts at a frame's offset, where the commit after `head` is expected.
    pub fn at(file: R, path: &Path, offset: u64, head: Head) -> Result<Self> {
        let frames = Frames::new(file, offset).map_err(Error::io("read", path))?;
        Ok(Self {
            path: path.into(),
            frames,
            mark: Bookmark { head, frame: offset },
            sealed: false,
            tear: None,
        })
    }

    /// Starts before the frame that has this position, or before the last frame if none has. The hash there is unknown.
    pub fn before(mut file: R, path: &Path, position: Position, frame_index: &FrameIndex) -> Result<Self> {
        let (offset, first) = frame_index.locate(&mut file, position).map_err(Error::io("read", path))?;
        Self::at(file, path, offset, Head { position: first.saturating_sub(1), ..Head::default() })
    }

    /// Checks that the journal has the commit that `after` names, and starts just past it.
    pub fn after(file: R, path: &Path, after: Bookmark) -> Result<Self> {
        let mut reader = Self::at(file, path, after.frame, after.head)?;
        if after.head.position == 0 {
            return Ok(reader);
        }
        match reader.frames.next().map_err(Error::io("read", path))? {
            NextFrame::Frame(frame) if frame.records.last().map(Record::head) == Some(after.head) => {
                Ok(reader)
            }
            _ => Err(Error::damaged(after.head.position, "the journal no longer has this commit")),
        }
    }

    /// The records of the next frame that has any. After `None`, a later call may find new frames.
    pub fn next(&mut self) -> Result<Option<Vec<Record>>> {
        loop {
            let next = self.mark.head.position.saturating_add(1);
            self.tear = None;
            let frame = match self.frames.next().map_err(Error::io("read", &self.path))? {
                // A trimmed journal begins at any position, and the chain tells whether that is its start.
                NextFrame::Frame(frame) if frame.first == next || frame.offset == HEADER_BYTES as u64 => {
                    frame
                }
                NextFrame::Frame(_) | NextFrame::Gap(_) => {
                    return Err(Error::damaged(next, "a frame of the journal is damaged"));
                }
                NextFrame::Cut => return Err(Error::damaged(next, "the journal has been cut short")),
                NextFrame::End => return Ok(None),
                NextFrame::Tear(bytes) => {
                    self.tear = Some(bytes);
                    return Ok(None);
                }
            };
            self.sealed = frame.records.is_empty();
            if let Some(last) = frame.records.last() {
                self.mark = Bookmark { head: last.head(), frame: frame.offset };
                return Ok(Some(frame.records));
            }
        }
    }

    /// The offset after the last frame read, and the file's length.
    pub fn extent(&self) -> (u64, u64) {
        (self.frames.offset(), self.frames.length)
    }
}

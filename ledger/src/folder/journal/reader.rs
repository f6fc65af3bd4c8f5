//! Reads the journal as one unbroken run of positions. It takes no lock and writes nothing.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};

use batonlog_core::Head;
use serde::{Deserialize, Serialize};

use super::format::{self, HEADER_BYTES};
use super::frames::{Found, Frames};
use crate::record::Record;
use crate::{Error, Result};

/// A place in the journal to go on from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub head: Head,
    /// The offset of the frame that ends with that commit.
    pub frame: u64,
}

impl Default for Mark {
    fn default() -> Self {
        Self { head: Head::default(), frame: HEADER_BYTES as u64 }
    }
}

/// Its callers check the hash chain, as they decode each record.
pub(crate) struct Reader<R = File> {
    path: PathBuf,
    frames: Frames<R>,
    pub mark: Mark,
    /// Whether the last frame read was a seal.
    pub sealed: bool,
    /// The torn bytes at the end, once it is reached.
    pub tear: Option<Range<u64>>,
}

impl Reader {
    pub fn open(path: &Path, after: Mark) -> Result<Self> {
        match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(Error::damaged(1, "the journal is missing"))
            }
            file => Self::over(file.map_err(Error::io("read", path))?, path, after),
        }
    }
}

impl<R: Read + Seek> Reader<R> {
    /// Checks that the journal has the commit that `after` names, and stands just past it.
    pub fn over(mut file: R, path: &Path, after: Mark) -> Result<Self> {
        let version = format::read_header(&mut file).map_err(Error::io("read", path))?;
        let version = version.ok_or_else(|| Error::damaged(1, "the journal's header is damaged"))?;
        format::check_version(version, &path.display())?;
        let mut frames = Frames::new(file, after.frame).map_err(Error::io("read", path))?;
        if after.head.position > 0 {
            match frames.next().map_err(Error::io("read", path))? {
                Found::Frame(frame) if frame.records.last().map(Record::head) == Some(after.head) => {}
                _ => {
                    return Err(Error::damaged(after.head.position, "the journal no longer has this commit"));
                }
            }
        }
        Ok(Self { path: path.into(), frames, mark: after, sealed: false, tear: None })
    }

    /// The commits of the next frame that has any. At the end it may be asked again later.
    pub fn next(&mut self) -> Result<Option<Vec<Record>>> {
        loop {
            let next = self.mark.head.position.saturating_add(1);
            self.tear = None;
            let frame = match self.frames.next().map_err(Error::io("read", &self.path))? {
                Found::Frame(frame) if frame.first == next => frame,
                Found::Frame(_) | Found::Gap(_) => {
                    return Err(Error::damaged(next, "a frame of the journal is damaged"));
                }
                Found::Cut => return Err(Error::damaged(next, "the journal has been cut short")),
                Found::End => return Ok(None),
                Found::Tear(bytes) => {
                    self.tear = Some(bytes);
                    return Ok(None);
                }
            };
            self.sealed = frame.records.is_empty();
            if let Some(last) = frame.records.last() {
                self.mark = Mark { head: last.head(), frame: frame.offset };
                return Ok(Some(frame.records));
            }
        }
    }

    /// The offset after the last frame read, and the file's length.
    pub fn extent(&self) -> (u64, u64) {
        (self.frames.offset(), self.frames.length())
    }
}

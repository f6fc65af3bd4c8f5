//! Reads sled's copy of the log without touching it. Opening sled writes, so this opens a copy of the copy.

use std::collections::VecDeque;
use std::fs;
use std::sync::Arc;

use batonlog_core::{Lookup, Position, Unavailable};
use tempfile::TempDir;

use super::Shelves;
use crate::folder::layout::Layout;
use crate::folder::stamp::files_under;
use crate::record::Record;

pub(crate) struct Spare {
    pub shelves: Arc<Shelves>,
    chunk: VecDeque<Record>,
    _folder: TempDir,
}

impl Spare {
    pub fn open(layout: &Layout) -> Lookup<Self> {
        Self::over(Self::copy(layout)?)
    }

    pub fn copy(layout: &Layout) -> Lookup<TempDir> {
        let (original, mut private) = (layout.sled(), tempfile::Builder::new());
        #[cfg(unix)]
        private.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let mut copy = || {
            let folder = private.prefix("batonlog-").tempdir()?;
            for file in files_under(&original)? {
                let target = folder.path().join(file.strip_prefix(&original).map_err(std::io::Error::other)?);
                target.parent().map_or(Ok(()), fs::create_dir_all)?;
                // Not `fs::copy`, which would keep a read-only mode.
                std::io::copy(&mut fs::File::open(&file)?, &mut fs::File::create(target)?)?;
            }
            std::io::Result::Ok(folder)
        };
        copy().map_err(|error| Unavailable(format!("cannot copy sled to read it: {error}")))
    }

    pub fn over(folder: TempDir) -> Lookup<Self> {
        Ok(Self { shelves: Arc::new(Shelves::open(folder.path())?), chunk: VecDeque::new(), _folder: folder })
    }

    /// The record at a position. Reading them in order is fastest.
    pub fn record(&mut self, position: Position) -> Lookup<Record> {
        if self.chunk.front().is_none_or(|record| record.position() != position) {
            self.chunk = self.shelves.chunk(position)?.into();
        }
        self.chunk.pop_front().ok_or_else(|| Unavailable(format!("sled lacks commit {position}")))
    }
}

//! Reads sled's copy of the log without touching it. Opening sled writes, so this opens a copy of the copy.

use std::collections::VecDeque;
use std::path::Path;
use std::{fs, io};

use batonlog_core::{Lookup, Position, Unavailable};
use tempfile::TempDir;

use super::chunks::Chunks;
use crate::log::folder::in_use::{IN_USE_WAIT, is_locked, retry_while_in_use};
use crate::log::folder::layout::Layout;
use crate::log::folder::stamp::{FileState, Sled, files_under, fingerprint};
use crate::log::record::Record;
use crate::log::{Audit, SecondCopy};

pub(crate) struct OfflineCopy {
    chunks: Chunks,
    ready: VecDeque<Record>,
    _folder: TempDir,
}

impl OfflineCopy {
    pub fn open(sled: &Path) -> Lookup<Self> {
        // sled's threads may still have its lock.
        Self::over(retry_while_in_use(IN_USE_WAIT, || Self::copy(sled)).map_err(uncopied)?)
    }

    fn copy(sled: &Path) -> io::Result<TempDir> {
        let mut private = tempfile::Builder::new();
        #[cfg(unix)]
        private.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = private.prefix("batonlog-").tempdir()?;
        for file in files_under(sled)? {
            let target = folder.path().join(file.strip_prefix(sled).map_err(io::Error::other)?);
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            // Not `fs::copy`, which would keep a read-only mode.
            io::copy(&mut fs::File::open(&file)?, &mut fs::File::create(target)?)?;
        }
        Ok(folder)
    }

    fn over(folder: TempDir) -> Lookup<Self> {
        Ok(Self { chunks: Chunks::open(folder.path())?, ready: VecDeque::new(), _folder: folder })
    }

    /// The record at a position, or for 1 the first that it has. Reading them in order is fastest.
    pub fn record(&mut self, position: Position) -> Lookup<Record> {
        if self.ready.front().is_none_or(|record| record.position() != position) {
            self.ready = self.chunks.read(position - 1, 0)?.records.into();
        }
        self.ready.pop_front().ok_or_else(|| Unavailable(format!("sled lacks commit {position}")))
    }
}

fn uncopied(error: io::Error) -> Unavailable {
    Unavailable(match is_locked(&error) {
        true => "a host has it open".into(),
        false => format!("cannot copy sled to read it: {error}"),
    })
}

struct SledAudit {
    copy: OfflineCopy,
    last: Position,
    next: Position,
    flaw: Option<String>,
}

/// Begins to compare sled, as it is now, with the journal.
pub(crate) fn audit(layout: &Layout) -> Result<Box<dyn Audit>, SecondCopy> {
    let look = || {
        let (stamp, sled) = layout.read_stamp();
        (stamp.map(|stamp| (stamp.sled, stamp.head)), fingerprint(&sled, FileState::Closed).ok(), sled)
    };
    let before = look();
    if !before.2.exists() {
        return Err(match before.0 {
            Some((Sled::Closed { .. }, _)) => SecondCopy::Damaged("sled is missing".into()),
            Some(_) => SecondCopy::Unchecked("sled is not there, and the next host builds it".into()),
            None => SecondCopy::Absent,
        });
    }
    let copied = OfflineCopy::copy(&before.2);
    let filed = match &before.0 {
        Some((Sled::Writing { .. }, _)) => {
            return Err(SecondCopy::Unchecked("a host is writing to it, or died doing so".into()));
        }
        _ if before != look() => return Err(SecondCopy::Unchecked("a host is writing to it".into())),
        Some((Sled::Closed { .. }, head)) => head.position,
        _ => 0,
    };
    let copy = OfflineCopy::over(copied.map_err(|error| SecondCopy::Unchecked(uncopied(error).0))?);
    let opened = copy.and_then(|copy| Ok((copy.chunks.head()?.position, copy)));
    match opened.map_err(|error| SecondCopy::Damaged(error.0))? {
        (last, _) if last < filed => {
            Err(SecondCopy::Damaged(format!("sled ends at commit {last}, and had {filed}")))
        }
        (last, copy) => Ok(Box::new(SledAudit { copy, last, next: 1, flaw: None })),
    }
}

fn differ_at(position: Position) -> String {
    format!("sled and the journal differ at commit {position}")
}

impl Audit for SledAudit {
    fn compare(&mut self, record: &Record) {
        if self.flaw.is_none() && record.position() <= self.last {
            self.flaw = match self.copy.record(std::mem::replace(&mut self.next, record.position() + 1)) {
                Ok(copied) => (copied != *record).then(|| differ_at(record.position())),
                Err(error) => Some(error.0),
            };
        }
    }

    fn finish(self: Box<Self>, last: Position) -> SecondCopy {
        match self.flaw.or((last < self.last).then(|| differ_at(last + 1))) {
            Some(flaw) => SecondCopy::Damaged(flaw),
            // The commits that sled lacks have only one copy, so a flipped bit there would lose them.
            None if self.last < last => SecondCopy::Unchecked(format!(
                "sled ends at commit {}, and the next host fills it in",
                self.last
            )),
            None => SecondCopy::Sound,
        }
    }
}

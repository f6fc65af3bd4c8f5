//! Reads the second copy without touching it. Opening sled writes, so sled's files are copied to a temporary folder first.

use std::collections::VecDeque;
use std::path::Path;
use std::{fs, io};

use batonlog_core::{Lookup, Position, Unavailable};
use tempfile::TempDir;

use super::files::{CopyFiles, TEXTS};
use crate::log::folder::in_use::{IN_USE_WAIT, is_locked, retry_while_in_use};
use crate::log::folder::layout::Layout;
use crate::log::folder::stamp::{FileState, Sled, files_under, fingerprint};
use crate::log::record::Record;
use crate::log::{Audit, SecondCopy};

const READ_BYTES: usize = 16 << 10;

pub(crate) struct OfflineCopy {
    files: CopyFiles,
    ready: VecDeque<Record>,
    _folder: TempDir,
}

impl OfflineCopy {
    pub fn open(sled: &Path) -> Lookup<Self> {
        // sled's threads may still have its lock.
        Self::over(retry_while_in_use(IN_USE_WAIT, || Self::copy(sled)).map_err(uncopied)?, sled)
    }

    fn copy(sled: &Path) -> io::Result<TempDir> {
        let mut private = tempfile::Builder::new();
        #[cfg(unix)]
        private.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = private.prefix("batonlog-").tempdir()?;
        for file in files_under(sled)?.into_iter().filter(|file| !file.ends_with(TEXTS)) {
            let target = folder.path().join(file.strip_prefix(sled).map_err(io::Error::other)?);
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            // Not `fs::copy`, which would keep a read-only mode.
            io::copy(&mut fs::File::open(&file)?, &mut fs::File::create(target)?)?;
        }
        Ok(folder)
    }

    fn over(folder: TempDir, original: &Path) -> Lookup<Self> {
        let files = CopyFiles::over(folder.path(), fs::File::open(original.join(TEXTS)).ok())?;
        // sled keeps its main file open, so a process that is killed from here on leaves next to nothing behind.
        let _ = fs::remove_file(folder.path().join("db"));
        Ok(Self { files, ready: VecDeque::new(), _folder: folder })
    }

    /// The record at a position, or for 1 the first that it has. Reading them in order is fastest.
    pub fn record(&mut self, position: Position) -> Lookup<Record> {
        if self.ready.front().is_none_or(|record| record.position() != position) {
            self.ready = self
                .files
                .read(position - 1, READ_BYTES)
                .or_else(|_| self.files.read(position - 1, 0))?
                .records
                .into();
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

struct CopyAudit {
    copy: OfflineCopy,
    last: Position,
    next: Position,
    flaw: Option<String>,
    /// The first commit whose texts are erased in only one of the two copies.
    half_erased: Option<Position>,
    /// Whether a keeper has written to the second copy since the audit began.
    was_written: Box<dyn Fn() -> bool>,
}

/// Begins to compare the second copy, as it is now, with the journal.
pub(crate) fn audit(layout: &Layout) -> Result<Box<dyn Audit>, SecondCopy> {
    let (own, layout) = (layout.second_copy(), layout.clone());
    let look = move || {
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
    if before.2 != own {
        // Its texts are inside sled, and must not be copied to where no erasure reaches.
        return Err(SecondCopy::Unchecked(
            "it has an earlier format, and the next host builds it anew".into(),
        ));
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
    let copy = OfflineCopy::over(copied.map_err(|error| SecondCopy::Unchecked(uncopied(error).0))?, &own);
    let opened = copy.and_then(|copy| Ok((copy.files.head()?.position, copy)));
    match opened.map_err(|error| SecondCopy::Damaged(error.0))? {
        (last, _) if last < filed => {
            Err(SecondCopy::Damaged(format!("sled ends at commit {last}, and had {filed}")))
        }
        (last, copy) => {
            let was_written = Box::new(move || before != look());
            Ok(Box::new(CopyAudit { copy, last, next: 1, flaw: None, half_erased: None, was_written }))
        }
    }
}

fn differ_at(position: Position) -> String {
    format!("sled and the journal differ at commit {position}")
}

impl Audit for CopyAudit {
    fn compare(&mut self, record: &Record) {
        if self.flaw.is_none() && record.position() <= self.last {
            self.flaw = match self.copy.record(std::mem::replace(&mut self.next, record.position() + 1)) {
                Ok(copied) if copied == *record => None,
                Ok(copied) if copied.without_texts() == record.without_texts() => {
                    self.half_erased.get_or_insert(record.position());
                    None
                }
                Ok(_) => Some(differ_at(record.position())),
                Err(error) => Some(error.0),
            };
        }
    }

    fn finish(self: Box<Self>, last: Position, is_purging: bool) -> SecondCopy {
        let half_erased = self.half_erased.filter(|_| !is_purging);
        let half_erased = half_erased.map(|at| format!("only one copy has the texts of commit {at}"));
        match self.flaw.or((last < self.last).then(|| differ_at(last + 1))).or(half_erased) {
            // The texts are read in place, so a keeper can change them under the audit.
            Some(_) if (self.was_written)() => SecondCopy::Unchecked("a host is writing to it".into()),
            Some(flaw) => SecondCopy::Damaged(flaw),
            None if self.half_erased.is_some() => SecondCopy::Unchecked("a purge is unfinished".into()),
            // The commits that sled lacks have only one copy, so a flipped bit there would lose them.
            None if self.last < last => SecondCopy::Unchecked(format!(
                "sled ends at commit {}, and the next host fills it in",
                self.last
            )),
            None => SecondCopy::Sound,
        }
    }
}

//! Brings the second copy up to the journal, builds it anew when it cannot be trusted, and keeps the stamp true to it.

use std::fs;
use std::sync::Arc;

use batonlog_core::{Head, Lookup, Position};

use super::copies::Copies;
use super::files::{CopyFiles, TEXTS};
use crate::log::folder::disk::{Disk, OsDisk};
use crate::log::folder::in_use::remove_all;
use crate::log::folder::journal::FolderGuard;
use crate::log::folder::layout::Layout;
use crate::log::folder::stamp::{FileState, Sled, Stamp, backdate_and_fingerprint};
use crate::log::folder::zeroing::zero;
use crate::log::record::Record;
use crate::log::{Chunk, Log};
use crate::{Error, Result};

/// About how much is filed at a time.
pub(super) const FILING_BYTES: usize = 1 << 20;

/// What a keeper knows of the second copy.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trust {
    /// The copy is sound, and ends at this commit if that is known.
    Sound(Option<Head>),
    /// The copy must be built anew. It is kept until the journal has been checked, which it has up to this commit.
    None { checked: Head },
}

pub(crate) struct CopyWriter {
    pub layout: Layout,
    pub disk: Arc<dyn Disk>,
    pub copies: Arc<Copies>,
    pub guard: Arc<FolderGuard>,
    pub trust: Trust,
    /// What the stamp has promised, which a rebuilding must not take back.
    pub known: Head,
    /// Where the journal ended when this writer began, or began again. Filing up to there may be left unfinished.
    pub backlog_end: Position,
    pub boot: Option<String>,
}

impl CopyWriter {
    /// Syncs the stamp, or after a power cut the last keeper's would say that no commit came after its close.
    ///
    /// A copy that mending has just made needless goes at once, so that `verify` does not find it damaged again.
    pub fn begin(mut self, is_mended: bool) -> Self {
        let begun = match self.trust {
            Trust::Sound(_) => self.stamp_durably(self.known, self.idle()),
            Trust::None { checked } if is_mended => self.discard_if_sound(checked, self.known),
            Trust::None { .. } => self.stamp_durably(self.known, Sled::Unused),
        };
        if let Err(error) = begun {
            tracing::warn!(%error, "the stamp is out of date");
        }
        self
    }

    pub(super) fn has_all(&self, head: Head) -> bool {
        self.trust == Trust::Sound(Some(head)) && !self.copies.second_has_failed()
    }

    /// Files the commits up to `head`. A rebuilding asks `is_out_of_time` whether to go on.
    pub(super) fn catch_up(&mut self, head: Head, is_out_of_time: &dyn Fn() -> bool) -> Result<()> {
        // A trusted copy that fails as it is opened or written gets its rebuilding at once, but only once.
        let was_trusted = matches!(self.trust, Trust::Sound(_));
        match self.file(head, is_out_of_time).map_err(|error| self.distrust(error, head)) {
            Err(Error::Storage(_)) if was_trusted => self.catch_up(head, is_out_of_time),
            filed => filed,
        }
    }

    fn file(&mut self, head: Head, is_out_of_time: &dyn Fn() -> bool) -> Result<()> {
        if self.has_all(head) && self.copies.with_second(|_| ()).is_some() {
            return Ok(());
        }
        let mut filed = self.open(head)?;
        while filed.position < head.position && (filed.position >= self.backlog_end || !is_out_of_time()) {
            let records = checked(self.copies.read(filed.position, FILING_BYTES)?, filed, head)?;
            self.guard.check()?;
            self.copies.with_second(|copy| copy.file(&records)).transpose()?;
            filed = records.last().map_or(head, Record::head);
            self.trust = Trust::Sound(Some(filed));
            self.copies.set_filed(filed.position);
        }
        self.copies.with_second(CopyFiles::flush).transpose()?;
        self.stamp(head, self.idle())?;
        tracing::debug!(folder = %self.layout.folder().display(), through = filed.position, "filed");
        Ok(())
    }

    /// Zeroes the texts of these commits. A copy in which that fails is deleted, so a full disk does not stand in the way.
    pub(super) fn erase(&mut self, positions: &[Position], head: Head) -> Result<()> {
        match self.zero(positions, head).map_err(|error| self.distrust(error, head)) {
            Err(Error::Storage(_)) => self.discard_if_untrusted(head),
            zeroed => zeroed,
        }
    }

    fn zero(&mut self, positions: &[Position], head: Head) -> Result<()> {
        let filed = self.open(head)?.position;
        let filed = positions.iter().filter(|position| **position <= filed);
        let texts =
            self.copies.with_second(|copy| filed.map(|at| copy.texts_of(*at)).collect::<Lookup<Vec<_>>>());
        let mut texts = texts.transpose()?.unwrap_or_default();
        texts.retain(|texts| !texts.is_empty());
        let path = self.layout.second_copy().join(TEXTS);
        self.disk
            .open(&path, false)
            .and_then(|mut file| zero(&mut *file, &texts))
            .map_err(Error::io("write to", &path))?;
        self.stamp(head, self.idle()).map(drop)
    }

    /// Makes the copy ready to be written, and returns its last commit.
    fn open(&mut self, head: Head) -> Result<Head> {
        if self.copies.second_has_failed() {
            return Err(Error::Storage("the second copy could not be read".into()));
        }
        self.discard_if_untrusted(head)?;
        self.stamp(head, Sled::Writing { boot: self.boot.clone() })?;
        if let (Trust::Sound(Some(filed)), Some(())) = (self.trust, self.copies.with_second(|_| ())) {
            return Ok(filed);
        }
        let copy = CopyFiles::open(&self.layout.second_copy())?;
        let filed = copy.head()?;
        if !self.copies.read(filed.position, 0)?.follows(filed) {
            return Err(Error::Storage("sled ends at a commit that the journal does not have".into()));
        }
        self.trust = Trust::Sound(Some(filed));
        self.copies.set_second(Some((copy, filed.position)));
        Ok(filed)
    }

    /// Goes on without the copy. After damage to the journal it is left as it is, since it may have what was lost.
    fn distrust(&mut self, error: Error, head: Head) -> Error {
        if !matches!(error, Error::Damaged { .. }) {
            tracing::warn!(%error, "going on without the second copy");
            self.copies.set_second(None);
            // The start of a new copy is worth less than its room.
            if matches!(self.trust, Trust::Sound(Some(filed)) if filed.position < self.backlog_end) {
                let _ = self.discard_if_sound(Head::default(), head);
            }
            self.trust = Trust::None { checked: Head::default() };
            let _ = self.stamp(head, Sled::Unused);
        }
        error
    }

    fn discard_if_untrusted(&mut self, head: Head) -> Result<()> {
        if let Trust::None { checked } = self.trust { self.discard_if_sound(checked, head) } else { Ok(()) }
    }

    /// Deletes the copy, once the journal is known to have no need of it.
    fn discard_if_sound(&mut self, mut sound: Head, head: Head) -> Result<()> {
        while sound.position < head.position {
            self.guard.check()?;
            let records = checked(self.copies.read_journal(sound.position, FILING_BYTES)?, sound, head)?;
            sound = records.last().map_or(head, Record::head);
        }
        self.discard(head)?;
        tracing::info!(folder = %self.layout.folder().display(), "building sled anew");
        Ok(())
    }

    /// Deletes the copy for good. The stamp is synced, since the commit that an older one names may be about to be trimmed.
    pub(super) fn discard(&mut self, head: Head) -> Result<()> {
        self.copies.set_second(None);
        self.stamp_durably(head, Sled::Unused)?;
        let (copies, folder) = (self.layout.second_copies(), self.layout.folder());
        if copies.iter().any(|copy| copy.exists()) {
            copies.iter().try_for_each(|copy| remove_all(copy).map_err(Error::io("remove", copy)))?;
            OsDisk.sync_folder(folder).map_err(Error::io("sync", folder))?;
        }
        // Or format 1's release, should the journal be lost, would take the folder for empty and begin another.
        let _ = fs::write(self.layout.format_1_stamp(), "This ledger is of a later format than 1.\n");
        (self.trust, self.backlog_end) = (Trust::Sound(None), self.backlog_end.max(head.position));
        Ok(())
    }

    /// Closes the copy. `is_final` says that the journal is sealed, and that the copy has all of it.
    pub(super) fn close(mut self, is_final: bool) {
        self.copies.set_second(None);
        let (Trust::Sound(filed), Ok(())) = (self.trust, self.guard.check()) else { return };
        let fingerprint = |path: &std::path::Path| backdate_and_fingerprint(path, FileState::Closed).ok();
        let closed = || {
            Some(Sled::Closed {
                files: fingerprint(&self.layout.second_copy())?,
                journal: fingerprint(&self.layout.journal())?,
            })
        };
        let sled = is_final.then(closed).flatten().unwrap_or_else(|| self.idle());
        let _ = self.stamp(filed.unwrap_or_default(), sled);
    }

    fn idle(&self) -> Sled {
        // If this fails, `Writing` is safe too.
        let boot = self.boot.clone();
        backdate_and_fingerprint(&self.layout.second_copy(), FileState::Open)
            .map_or(Sled::Writing { boot: boot.clone() }, |files| Sled::Idle { boot, files })
    }

    fn stamp_durably(&mut self, head: Head, sled: Sled) -> Result<()> {
        self.stamp(head, sled)?.sync_data().map_err(Error::io("sync", &self.layout.stamp()))
    }

    fn stamp(&mut self, head: Head, sled: Sled) -> Result<fs::File> {
        self.guard.check()?;
        self.known = std::cmp::max_by_key(self.known, head, |head| head.position);
        Stamp { head: self.known, sled }
            .write(&self.layout.stamp())
            .map_err(Error::io("write to", &self.layout.stamp()))
    }
}

/// The records of a chunk up to `through`, once they are known to follow `after`.
fn checked(chunk: Chunk, after: Head, through: Head) -> Result<Vec<Record>> {
    let is_own = chunk.is_own && chunk.follows(after);
    let mut records = chunk.records;
    records.retain(|record| record.position() <= through.position);
    let follow =
        |head, record: &Record| if is_own { Ok(()) } else { record.follows(head) }.map(|()| record.head());
    match records.iter().try_fold(after, follow)? {
        head if head == after => Err(Error::damaged(after.position + 1, "the journal ends too soon")),
        _ => Ok(records),
    }
}

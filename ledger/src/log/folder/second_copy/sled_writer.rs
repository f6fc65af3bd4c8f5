//! Brings sled up to the journal, builds it anew when it cannot be trusted, and keeps the stamp true to it.

use std::fs;
use std::sync::Arc;
use std::time::Instant;

use batonlog_core::Head;

use super::chunks::Chunks;
use super::copies::Copies;
use super::signals::{Ending, FILING_BYTES, Signals, SledWriterControl};
use crate::log::folder::in_use::{IN_USE_WAIT, retry_while_in_use};
use crate::log::folder::journal::FolderGuard;
use crate::log::folder::layout::Layout;
use crate::log::folder::stamp::{FileState, Sled, Stamp, backdate_and_fingerprint};
use crate::log::record::Record;
use crate::log::{Chunk, Log};
use crate::threads::lock;
use crate::{Error, Result};

/// What a keeper knows of sled as it opens the folder.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trust {
    /// It is sound, and has every commit.
    Whole,
    /// It is sound as far as it goes.
    Sound,
    /// It must be built anew, but is kept until the journal is known to have no need of it.
    None,
    /// It must be built anew, and the journal has just been checked.
    Replaced,
}

pub(super) struct SledWriter {
    pub layout: Layout,
    pub copies: Arc<Copies>,
    pub guard: Arc<FolderGuard>,
    pub shared: Arc<SledWriterControl>,
    pub boot: Option<String>,
    pub trust: Trust,
    /// What the stamp has promised, which a rebuilding must not take back.
    pub known: Head,
    pub opened_at: Head,
    pub filed: Head,
}

impl SledWriter {
    pub fn run(mut self) {
        let mut failures = 0;
        let sealed = loop {
            let Signals { durable, ending, .. } = self.shared.await_work(failures);
            if ending == Some(Ending::Discard) {
                let discarded = self.discard_for_good(durable.unwrap_or(self.known));
                return drop(self.shared.discarded.set(discarded));
            }
            let has_it_all =
                self.trust == Trust::Whole && Some(self.filed) == durable && !self.copies.sled_failed();
            if let Some(head) =
                durable.filter(|_| ending != Some(Ending::Abandon) && !(ending.is_some() && has_it_all))
            {
                // A sled that fails as it is opened or written gets its rebuilding at once, but only once.
                let trusted = matches!(self.trust, Trust::Whole | Trust::Sound);
                let filed = self.attempt(head) || (trusted && self.attempt(head));
                failures = if filed { 0 } else { failures + 1 };
            }
            match ending {
                Some(Ending::Close { sealed, .. }) => {
                    break sealed && self.trust == Trust::Whole && Some(self.filed) == durable;
                }
                Some(Ending::Abandon | Ending::Discard) => break false,
                None => {}
            }
        };
        self.copies.set_sled(None);
        let outlines = || {
            Some((
                backdate_and_fingerprint(&self.layout.sled(), FileState::Closed).ok()?,
                backdate_and_fingerprint(&self.layout.journal(), FileState::Closed).ok()?,
            ))
        };
        match self.trust {
            _ if self.guard.check().is_err() => {}
            Trust::Whole | Trust::Sound => {
                let closed =
                    sealed.then(outlines).flatten().map(|(files, journal)| Sled::Closed { files, journal });
                let _ = self.stamp(self.filed, closed.unwrap_or_else(|| self.idle()));
            }
            Trust::None | Trust::Replaced => {}
        }
    }

    /// Says whether it went well.
    fn attempt(&mut self, head: Head) -> bool {
        let rebuilding = matches!(self.trust, Trust::None | Trust::Replaced);
        let Err(error) = self.catch_up(head) else { return true };
        if let Error::Damaged { .. } = error {
            // sled is left as it is, since it may have what the journal has lost.
            let _ = self.shared.damage.set(error);
            return false;
        }
        tracing::warn!(%error, "going on without sled");
        self.copies.set_sled(None);
        if rebuilding && self.trust == Trust::Sound && self.guard.check().is_ok() {
            // It is only the start of a copy, and the room may be needed.
            let _ = fs::remove_dir_all(self.layout.sled());
        }
        self.trust = Trust::None;
        let _ = self.stamp(head, Sled::Unused);
        false
    }

    fn catch_up(&mut self, head: Head) -> Result<()> {
        if self.copies.sled_failed() {
            return Err(Error::Storage("sled could not be read".into()));
        }
        let is_open = self.copies.with_sled(|_, _| ()).is_some();
        if is_open && self.filed == head {
            return Ok(());
        }
        if self.trust == Trust::None && !self.journal_is_sound(head)? {
            return Ok(());
        }
        if matches!(self.trust, Trust::None | Trust::Replaced) {
            self.discard(head)?;
        }
        self.trust = Trust::Sound;
        self.stamp(head, Sled::Writing { boot: self.boot.clone() })?;
        if !is_open {
            self.open()?;
        }
        while self.filed.position < head.position {
            let records = checked(self.copies.read(self.filed.position, FILING_BYTES)?, self.filed, head)?;
            self.guard.check()?;
            self.copies.with_sled(|chunks, _| chunks.file(&records)).transpose()?;
            self.filed = records.last().map_or(head, Record::head);
            self.copies.set_filed(self.filed.position);
            if self.filed.position < self.opened_at.position && self.is_out_of_time() {
                break;
            }
        }
        self.copies.with_sled(|chunks, _| chunks.flush()).transpose()?;
        if self.filed == head {
            self.trust = Trust::Whole;
        }
        self.stamp(head, self.idle())?;
        tracing::debug!(folder = %self.layout.folder().display(), through = self.filed.position, "filed");
        Ok(())
    }

    fn is_out_of_time(&self) -> bool {
        match lock(&self.shared.signals).ending {
            Some(Ending::Close { deadline, .. }) => {
                deadline.is_some_and(|deadline| Instant::now() > deadline)
            }
            ending => ending.is_some(),
        }
    }

    /// Checks all of the journal. False if it was abandoned first.
    fn journal_is_sound(&self, head: Head) -> Result<bool> {
        let mut checked_to = Head::default();
        while checked_to.position < head.position {
            if matches!(lock(&self.shared.signals).ending, Some(Ending::Abandon | Ending::Discard)) {
                return Ok(false);
            }
            let records =
                checked(self.copies.read_journal(checked_to.position, FILING_BYTES)?, checked_to, head)?;
            checked_to = records.last().map_or(head, Record::head);
        }
        Ok(true)
    }

    /// Deletes the copies that the journal has been found to replace.
    fn discard(&mut self, head: Head) -> Result<()> {
        self.stamp(head, Sled::Unused)?;
        for sled in [self.layout.sled(), self.layout.format_1_sled()].iter().filter(|sled| sled.exists()) {
            retry_while_in_use(IN_USE_WAIT, || fs::remove_dir_all(sled))
                .map_err(Error::io("remove", sled))?;
        }
        // Or format 1's release, should the journal be lost, would take the folder for empty and begin another.
        let _ = fs::write(self.layout.format_1_stamp(), "This ledger is of a later format than 1.\n");
        self.opened_at = head;
        tracing::info!(folder = %self.layout.folder().display(), "building sled anew");
        Ok(())
    }

    /// The stamp is synced, since the commit that an older one names may be about to be trimmed.
    fn discard_for_good(&mut self, head: Head) -> Result<()> {
        self.copies.set_sled(None);
        self.stamp(head, Sled::Unused)?.sync_data().map_err(Error::io("sync", &self.layout.stamp()))?;
        self.discard(head)
    }

    fn open(&mut self) -> Result<()> {
        let chunks = Chunks::open(&self.layout.sled())?;
        let filed = chunks.head()?;
        if !self.copies.read(filed.position, 0)?.follows(filed) {
            return Err(Error::Storage("sled ends at a commit that the journal does not have".into()));
        }
        self.filed = filed;
        self.copies.set_sled(Some((chunks, filed.position)));
        Ok(())
    }

    pub fn idle(&self) -> Sled {
        // If this fails, `Writing` is safe too.
        let boot = self.boot.clone();
        backdate_and_fingerprint(&self.layout.sled(), FileState::Open)
            .map_or(Sled::Writing { boot: boot.clone() }, |files| Sled::Idle { boot, files })
    }

    pub fn stamp(&mut self, head: Head, sled: Sled) -> Result<fs::File> {
        self.guard.check()?;
        self.known = std::cmp::max_by_key(self.known, head, |head| head.position);
        Stamp { head: self.known, sled }
            .write(&self.layout.stamp())
            .map_err(Error::io("write to", &self.layout.stamp()))
    }
}

/// The records of a stretch up to `through`, once they are known to follow `after`.
fn checked(stretch: Chunk, after: Head, through: Head) -> Result<Vec<Record>> {
    let is_own = stretch.is_own && stretch.follows(after);
    let mut records = stretch.records;
    records.retain(|record| record.position() <= through.position);
    let follow =
        |head, record: &Record| if is_own { Ok(()) } else { record.follows(head) }.map(|()| record.head());
    match records.iter().try_fold(after, follow)? {
        head if head == after => Err(Error::damaged(after.position + 1, "the journal ends too soon")),
        _ => Ok(records),
    }
}

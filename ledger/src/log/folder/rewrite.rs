//! Changes what a folder already holds. A purge zeroes texts in both copies, and a trim writes a new journal beside the old.

use std::ops::Range;
use std::sync::Arc;

use batonlog_core::{Head, Position};

use super::checkpoints::CheckpointFolder;
use super::disk::Disk;
use super::in_use::remove_all;
use super::journal::{FolderGuard, FreshJournal, JournalFile, JournalLog};
use super::layout::Layout;
use super::open::OpenFolder;
use super::second_copy::{Copies, Follower};
use crate::log::record::{Feed, Record};
use crate::log::{CheckpointStore, Chunk, Entries, Fault, Log, Purge, Rewrite};
use crate::{Error, Result};

/// The most texts, and about the most bytes, that are zeroed in the journal while commits wait.
const ZEROING_MAX: (usize, u64) = (64, 1 << 20);

pub(super) struct FolderRewrite {
    layout: Layout,
    disk: Arc<dyn Disk>,
    /// Holds the old journal open, so that the switch does not wait for the system to free its blocks.
    copies: Arc<Copies>,
    follower: Arc<Follower>,
    file: JournalFile,
    guard: Arc<FolderGuard>,
    /// The new journal, and the commits that it still lacks.
    draft: Option<(FreshJournal, Entries)>,
}

impl FolderRewrite {
    pub fn new(layout: Layout, disk: Arc<dyn Disk>, opened: &OpenFolder) -> Self {
        Self {
            layout,
            disk,
            copies: opened.copies.clone(),
            follower: opened.follower.clone(),
            file: opened.journal.file(),
            guard: opened.journal.guard().clone(),
            draft: None,
        }
    }

    fn catch_up(&mut self) -> Result<&mut FreshJournal> {
        let (journal, rest) =
            self.draft.as_mut().ok_or_else(|| Error::Storage("no journal was begun".into()))?;
        rest.each_record(|record| journal.push(record)).map(|()| journal)
    }

    /// Zeroes the covered texts in the journal, and returns the positions of their commits.
    fn zero_journal(&self, purge: &Purge) -> Result<Vec<Position>> {
        let (mut covered, mut texts, mut next) = (Vec::new(), Vec::new(), 0);
        while let Some(position) = purge.among.range(next..).next() {
            for (record, its_texts) in self.copies.journal().frame_with(*position)? {
                next = record.position() + 1;
                if purge.covers(&record) {
                    covered.push(record.position());
                    texts.extend((!its_texts.is_empty()).then_some(its_texts));
                }
            }
        }
        let mut rest = &texts[..];
        while !rest.is_empty() {
            let mut bytes = 0;
            let fits = |texts: &&Range<u64>| {
                bytes += texts.end - texts.start;
                bytes <= ZEROING_MAX.1
            };
            let count = rest.iter().take(ZEROING_MAX.0).take_while(fits).count().max(1);
            self.file.zero(&self.guard, rest.split_off(..count).unwrap_or_default())?;
        }
        Ok(covered)
    }

    /// Deletes the files that mending has set aside or left unfinished, in which any text may be.
    fn clear_leftovers(&self) -> Result<()> {
        let (leftovers, folder) =
            ([self.layout.all_aside(), self.layout.fresh_journal()], self.layout.folder());
        self.guard.check()?;
        let cleared = leftovers.iter().try_for_each(|leftover| remove_all(leftover));
        cleared.and_then(|()| self.disk.sync_folder(folder)).map_err(Error::io("clear", folder))
    }
}

impl Rewrite for FolderRewrite {
    fn purge(&mut self, purge: &Purge) -> Result<()> {
        let covered = self.zero_journal(purge)?;
        // The second copy is filed from memory and from the journal, so it comes last.
        self.copies.erase(&covered);
        self.follower.erase(&covered)?;
        self.clear_leftovers()
    }

    fn trim(&mut self, base: Head, remnants: Feed<'_>) -> Result<Arc<dyn Log>> {
        self.guard.check()?;
        let mut journal = FreshJournal::at(self.layout.rewritten_journal(), &self.layout, &self.disk)?;
        remnants(&mut |record| journal.push(record))?;
        self.draft = Some((journal, Entries::new(Ok(self.copies.clone()), base, None)));
        // Until the next opening has built the second copy again, the two journals are the two copies.
        self.catch_up()?.sync()?;
        self.follower.discard()?;
        self.clear_leftovers()?;
        self.catch_up()?.sync()?;
        let writer = Some((self.disk.clone(), self.guard.clone()));
        let checkpoints = CheckpointFolder { path: self.layout.checkpoints(), writer };
        Ok(Arc::new(Draft(JournalLog::open(&self.layout.rewritten_journal(), Head::default())?, checkpoints)))
    }

    fn finish(&mut self, last: &Record) -> Result<(), Fault> {
        let guard = self.guard.clone();
        let journal = self.catch_up()?;
        journal.push(last.clone())?;
        journal.seal()?;
        guard.check()?;
        guard.retire();
        journal.switch().map_err(|error| Fault::InDoubt(error.to_string()))
    }
}

impl Drop for FolderRewrite {
    fn drop(&mut self) {
        if self.follower.is_stopped() {
            self.guard.retire();
        }
    }
}

struct Draft(JournalLog, CheckpointFolder);

impl Log for Draft {
    fn read(&self, after: Position, bytes: usize) -> Result<Chunk> {
        Ok(self.0.read(after, bytes)?.0)
    }

    fn files(&self) -> Option<&dyn CheckpointStore> {
        Some(&self.1)
    }
}

//! Rewrites a folder: a new journal beside the old one, and no other copy of what it leaves out.

use std::fs;
use std::io::ErrorKind;
use std::sync::Arc;

use batonlog_core::{Head, Position};

use super::checkpoints::CheckpointFolder;
use super::disk::Disk;
use super::in_use::{IN_USE_WAIT, retry_while_in_use};
use super::journal::{FolderGuard, FreshJournal, JournalLog};
use super::layout::Layout;
use super::open::OpenFolder;
use super::second_copy::{Copies, Follower};
use crate::log::record::{Feed, Record};
use crate::log::{CheckpointStore, Chunk, Entries, Fault, Log, Purge, Rewrite};
use crate::{Error, Result};

pub(super) struct FolderRewrite {
    layout: Layout,
    disk: Arc<dyn Disk>,
    /// Holds the old journal open, so that the switch does not wait for the system to free its blocks.
    copies: Arc<Copies>,
    follower: Arc<Follower>,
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
            guard: opened.journal.guard().clone(),
            draft: None,
        }
    }

    /// Starts the new journal, for the commits after this one.
    fn start(&mut self, after: Head) -> Result<&mut (FreshJournal, Entries)> {
        self.guard.check()?;
        let journal = FreshJournal::at(self.layout.rewritten_journal(), &self.layout, &self.disk)?;
        Ok(self.draft.insert((journal, Entries::new(Ok(self.copies.clone()), after, None))))
    }

    fn catch_up(&mut self) -> Result<&mut FreshJournal> {
        let (journal, rest) =
            self.draft.as_mut().ok_or_else(|| Error::Storage("no journal was begun".into()))?;
        rest.each_record(|record| journal.push(record)).map(|()| journal)
    }

    /// Deletes sled and the files set aside. sled keeps the bytes that it has freed, so all of it must go. The next
    /// opening builds it from the new journal.
    fn discard_other_copies(&mut self) -> Result<()> {
        // Until sled is back, the two journals are the two copies.
        self.catch_up()?.sync()?;
        self.follower.discard()?;
        self.guard.check()?;
        let removed = [
            retry_while_in_use(IN_USE_WAIT, || fs::remove_dir_all(self.layout.all_aside())),
            retry_while_in_use(IN_USE_WAIT, || fs::remove_file(self.layout.fresh_journal())),
        ];
        let failure =
            removed.into_iter().filter_map(Result::err).find(|error| error.kind() != ErrorKind::NotFound);
        let folder = self.layout.folder();
        failure.map_or_else(|| self.disk.sync_folder(folder), Err).map_err(Error::io("clear", folder))?;
        self.catch_up()?.sync()
    }
}

impl Rewrite for FolderRewrite {
    fn purge(&mut self, purge: &Purge) -> Result<()> {
        let (journal, rest) = self.start(Head::default())?;
        rest.each_record(|record| journal.push(purge.apply(record)))?;
        self.discard_other_copies()
    }

    fn trim(&mut self, base: Head, remnants: Feed<'_>) -> Result<Arc<dyn Log>> {
        let (journal, _) = self.start(base)?;
        remnants(&mut |record| journal.push(record))?;
        self.discard_other_copies()?;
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
        if self.follower.has_ended() {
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

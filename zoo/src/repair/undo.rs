//! Undoes repairs from their backups, newest first. An undo that dies at any point can be run again.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::backup::{BackupEntry, Backups, digest};
use crate::{Error, Store, disk};

/// What [`Store::undo`] did. Paths are relative to `tasks/`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// The files that are again as they were before any repair.
    pub restored: Vec<String>,
    /// The files that something else has changed since their repair.
    pub left: Vec<Left>,
}

/// A file that was not put back, because that would lose a later change.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Left {
    /// The file.
    pub file: String,
    /// Where the file's bytes from before the repair are kept, if the file existed then.
    pub backup: Option<String>,
}

enum UndoOutcome {
    PutBack,
    /// The repair died before making this change, or an earlier undo died after reverting it.
    AlreadyBack,
    ChangedSince,
}

impl Store {
    /// Puts back, byte for byte, each file that a repair changed and that nothing has changed since.
    pub fn undo(&self) -> Result<Undone, Error> {
        let backups = Backups::open(self)?;
        let (mut undone, mut restored) = (Undone::default(), HashSet::new());
        for &number in backups.numbers.iter().rev() {
            if let Some(entry) = backups.entry(number)? {
                let path = backups.path(&entry.target)?;
                let file = self.relative(&path);
                match take_back(&backups, number, &entry, &path)? {
                    UndoOutcome::PutBack => undone.restored.extend(restored.insert(path).then_some(file)),
                    UndoOutcome::AlreadyBack => {}
                    UndoOutcome::ChangedSince => {
                        let kept = entry.before.map(|_| keep(&backups, number)).transpose()?;
                        undone.left.push(Left { file, backup: kept.map(|kept| self.relative(&kept)) });
                    }
                }
            }
            backups.forget(number)?;
        }
        backups.close();
        if !undone.restored.is_empty() {
            disk::trigger_rescan(&self.tasks);
        }
        Ok(undone)
    }

    fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.tasks).unwrap_or(path).display().to_string()
    }
}

fn take_back(backups: &Backups, number: u64, entry: &BackupEntry, path: &Path) -> Result<UndoOutcome, Error> {
    if !path.parent().is_some_and(Path::is_dir) {
        return Ok(UndoOutcome::ChangedSince);
    }
    let lock = backups.lock(path)?;
    disk::remove(&disk::draft_of(path))?;
    let now = disk::read(path)?.as_deref().map(digest);
    if now == entry.before {
        return Ok(UndoOutcome::AlreadyBack);
    }
    if now.as_ref() != Some(&entry.after) {
        return Ok(UndoOutcome::ChangedSince);
    }
    let backup = backups.file(number, "before");
    let before = disk::read(&backup)?.filter(|_| entry.before.is_some());
    if before.as_deref().map(digest) != entry.before {
        return Err(Error::malformed(&backup)("it is not the backup that the repair made".into()));
    }
    lock.replace(before.as_deref())?;
    Ok(UndoOutcome::PutBack)
}

/// Renames an entry's old bytes to `N.kept`, so that the user has them and no later undo removes them.
fn keep(backups: &Backups, number: u64) -> Result<PathBuf, Error> {
    let (before, kept) = (backups.file(number, "before"), backups.file(number, "kept"));
    disk::unless_absent(batonlog::retry_while_in_use(crate::disk::IN_USE_WAIT, || {
        fs::rename(&before, &kept)
    }))
    .map_err(Error::io("rename", &before))?;
    Ok(kept)
}

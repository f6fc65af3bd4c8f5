//! Takes repairs back, newest step first. It can die anywhere and be run again.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::backup::{Backups, Step, digest};
use crate::{Error, Store, disk};

/// What [`Store::undo`] did. Files are named from `tasks/`.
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
    /// Where its bytes from before the repair are kept, if it existed then.
    pub backup: Option<String>,
}

enum Outcome {
    PutBack,
    /// The repair died before this change, or an undo after taking it back.
    AlreadyBack,
    ChangedSince,
}

impl Store {
    /// Puts back, byte for byte, each file that a repair changed and that nothing has changed since.
    pub fn undo(&self) -> Result<Undone, Error> {
        let backups = Backups::open(self)?;
        let (mut undone, mut restored) = (Undone::default(), HashSet::new());
        for &number in backups.numbers.iter().rev() {
            if let Some(step) = backups.step(number)? {
                let path = backups.path(&step.target)?;
                let file = self.relative(&path);
                match take_back(&backups, number, &step, &path)? {
                    Outcome::PutBack => undone.restored.extend(restored.insert(path).then_some(file)),
                    Outcome::AlreadyBack => {}
                    Outcome::ChangedSince => {
                        let kept = step.before.map(|_| keep(&backups, number)).transpose()?;
                        undone.left.push(Left { file, backup: kept.map(|kept| self.relative(&kept)) });
                    }
                }
            }
            backups.forget(number)?;
        }
        backups.close();
        if !undone.restored.is_empty() {
            disk::prompt_rescan(&self.tasks);
        }
        Ok(undone)
    }

    fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.tasks).unwrap_or(path).display().to_string()
    }
}

fn take_back(backups: &Backups, number: u64, step: &Step, path: &Path) -> Result<Outcome, Error> {
    if !path.parent().is_some_and(Path::is_dir) {
        return Ok(Outcome::ChangedSince);
    }
    let lock = backups.lock(path)?;
    disk::remove(&disk::draft_of(path))?;
    let now = disk::read(path)?.as_deref().map(digest);
    if now == step.before {
        return Ok(Outcome::AlreadyBack);
    }
    if now.as_ref() != Some(&step.after) {
        return Ok(Outcome::ChangedSince);
    }
    let backup = backups.file(number, "before");
    let before = disk::read(&backup)?.filter(|_| step.before.is_some());
    if before.as_deref().map(digest) != step.before {
        return Err(Error::malformed(&backup)("it is not the backup that the repair made".into()));
    }
    disk::replace(&lock, before.as_deref())?;
    Ok(Outcome::PutBack)
}

/// Sets a step's old bytes aside for the user, where no later undo removes them.
fn keep(backups: &Backups, number: u64) -> Result<PathBuf, Error> {
    let (before, kept) = (backups.file(number, "before"), backups.file(number, "kept"));
    disk::unless_absent(disk::patiently(|| fs::rename(&before, &kept)))
        .map_err(Error::io("rename", &before))?;
    Ok(kept)
}

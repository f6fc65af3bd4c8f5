//! Makes a repair's edits, one locked file at a time.
//!
//! The order lets the process die anywhere. Lost records come first, since the extension releases the parent
//! of a child that seems missing. The index comes before the files, because the next plan is made from the
//! files. A chain is edited from the bottom, so what remains is always a shorter dead chain.

use std::collections::HashMap;
use std::path::Path;

use super::backup::{Backups, Target};
use super::patch::{Patch, Precondition, aligned};
use super::{Edit, Repair};
use crate::history::index_entries;
use crate::item::Item;
use crate::{Error, disk, json, lock};

impl Repair {
    /// Makes the edits, each under the extension's lock and after a backup for [`Store::undo`](crate::Store::undo).
    /// Calls `done` after each.
    ///
    /// The repair stops at the first record that has changed since it was planned. The edits made until then are valid
    /// and can be undone, and a new plan does the rest.
    pub fn apply(&self, mut done: impl FnMut(&Edit)) -> Result<(), Error> {
        if self.edits.is_empty() {
            return Ok(());
        }
        if let Some(task) = self.store.under_repair().iter().find(|task| self.concerned.contains(task)) {
            return Err(Error::Changed { path: self.store.record_path(task)? });
        }
        let mut backups = Backups::open(&self.store)?;
        let outcome = self.apply_all(&mut backups, &mut done);
        backups.close();
        disk::trigger_rescan(&self.store.tasks);
        outcome
    }

    fn apply_all(&self, backups: &mut Backups, done: &mut impl FnMut(&Edit)) -> Result<(), Error> {
        let (restorations, others) = self.edits.split_at(self.edits.len() - self.patches.len());
        self.refill_index(backups)?;
        for edit in restorations {
            match edit {
                Edit::Restore { task, text, .. } => restore(backups, task, text)?,
                Edit::Refill { task, in_file: true, .. } => {
                    backups.change(Target::Record(task.clone()), |path, text| {
                        text.and_then(|text| self.refills[task].applied_to(text)).ok_or_else(|| changed(path))
                    })?;
                }
                _ => {}
            }
            done(edit);
        }
        self.patch_index(backups)?;
        for (edit, patch) in others.iter().zip(&self.patches) {
            if patch.in_file {
                self.patch_file(backups, patch)?;
            }
            done(edit);
        }
        Ok(())
    }

    fn refill_index(&self, backups: &mut Backups) -> Result<(), Error> {
        let in_index = self.refills.iter().filter(|(_, refill)| refill.in_index);
        let refills: HashMap<_, _> = in_index.map(|(task, refill)| (task.as_str(), refill)).collect();
        edit_index(backups, refills, |entry, refill| refill.applied_to(entry))
    }

    fn patch_file(&self, backups: &mut Backups, patch: &Patch) -> Result<(), Error> {
        backups.change(Target::Record(patch.task.clone()), |path, text| {
            // Read the related tasks without their locks, since holding a second lock could deadlock with the
            // extension.
            patch.preconditions.iter().try_for_each(|precondition| self.check(precondition, &patch.task))?;
            text.and_then(|text| patch.applied_to(text)).ok_or_else(|| changed(path))
        })
    }

    fn check(&self, precondition: &Precondition, patched: &str) -> Result<(), Error> {
        let (Precondition::AwaitedBy(task) | Precondition::HasStatus(task, _)) = precondition;
        // An id that cannot name a folder had no record when the plan was made, and still has none.
        let Ok(path) = self.store.record_path(task) else { return Ok(()) };
        let item = disk::read(&path)?.and_then(|bytes| Item::parse_in(task, &json::decode(&bytes)).ok());
        let holds = match (precondition, item) {
            (Precondition::AwaitedBy(_), parent) => {
                parent.is_some_and(|parent| parent.awaited() == Some(patched))
            }
            (Precondition::HasStatus(_, status), Some(item)) => status.as_ref() == Some(item.status()),
            (Precondition::HasStatus(_, status), None) => {
                status.is_none() && lock::state(&lock::path_of(&path)) != lock::LockState::Held
            }
        };
        if holds { Ok(()) } else { Err(changed(&path)) }
    }

    /// Edits every entry in one write, so that the work does not grow with patches times entries.
    fn patch_index(&self, backups: &mut Backups) -> Result<(), Error> {
        let mut patches = HashMap::new();
        for patch in self.patches.iter().filter(|patch| patch.in_index) {
            let record = self.has_files.then(|| self.patched_record(patch)).transpose()?;
            patches.insert(patch.task.as_str(), (patch, record));
        }
        // If a task has its own file, its entry is made to match that file.
        edit_index(backups, patches, |entry, (patch, record)| {
            record.map_or_else(|| patch.applied_to(entry), |record| aligned(entry, &record))
        })
    }

    /// The text that the task's file will have once the patch is applied.
    fn patched_record(&self, patch: &Patch) -> Result<String, Error> {
        let path = self.store.record_path(&patch.task)?;
        disk::read(&path)?
            .and_then(|bytes| patch.applied_to(&json::decode(&bytes)))
            .ok_or_else(|| changed(&path))
    }
}

fn changed(path: &Path) -> Error {
    Error::Changed { path: path.to_owned() }
}

fn restore(backups: &mut Backups, task: &str, copy: &str) -> Result<(), Error> {
    backups.change(Target::Record(task.to_owned()), |path, text| match text {
        Some(text) if Item::parse_in(task, text).is_ok() => Err(changed(path)),
        _ => Ok(copy.to_owned()),
    })
}

/// Replaces the entry of each task in `patches` with what `edit` makes of the entry and the patch.
fn edit_index<T>(
    backups: &mut Backups,
    patches: HashMap<&str, T>,
    edit: impl Fn(&str, T) -> Option<String>,
) -> Result<(), Error> {
    if patches.is_empty() {
        return Ok(());
    }
    backups.change(Target::Index, |path, text| {
        text.and_then(|text| patched_index(text, patches, edit)).ok_or_else(|| changed(path))
    })
}

fn patched_index<T>(
    index: &str,
    mut patches: HashMap<&str, T>,
    edit: impl Fn(&str, T) -> Option<String>,
) -> Option<String> {
    let mut parts = Vec::new();
    let mut end = index.len();
    // Go backwards, because of two entries with the same id the extension uses the later.
    for entry in index_entries(index).ok()?.into_iter().rev() {
        let Some(patch) = Item::parse(entry).ok().and_then(|item| patches.remove(item.id.as_str())) else {
            continue;
        };
        let patched = edit(entry, patch)?;
        let start = json::offset(index, entry);
        parts.extend([index[start + entry.len()..end].to_owned(), patched]);
        end = start;
    }
    parts.push(index[..end].to_owned());
    patches.is_empty().then(|| parts.into_iter().rev().collect())
}

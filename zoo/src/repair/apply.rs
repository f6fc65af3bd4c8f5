//! Makes a repair's edits, one locked file at a time.
//!
//! The order lets the process die anywhere. Lost records come first, since the extension releases the parent
//! of a child that seems missing. The index comes before the files, because the next plan is made from the
//! files. A chain is edited from the bottom, so what remains is always a shorter dead chain.

use std::collections::HashMap;
use std::path::Path;

use super::backup::{Backups, Target};
use super::{Edit, Repair};
use crate::history::index_entries;
use crate::item::{Item, Status};
use crate::json::{self, Object};
use crate::{Error, disk};

impl Repair {
    /// Makes the edits, each under the extension's lock and after a backup for [`Store::undo`](crate::Store::undo).
    /// Calls `done` after each.
    ///
    /// It stops at the first record that no longer says what the plan relied on. What was done until then is
    /// valid and can be undone, and a new plan does the rest.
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
        disk::prompt_rescan(&self.store.tasks);
        outcome
    }

    fn apply_all(&self, backups: &mut Backups, done: &mut impl FnMut(&Edit)) -> Result<(), Error> {
        let mut index_done = false;
        for edit in &self.edits {
            match edit {
                Edit::Restore { task, text, .. } => restore(backups, task, text)?,
                Edit::Interrupt { task, parent, awaiting, in_file, .. } => {
                    if !std::mem::replace(&mut index_done, true) {
                        self.interrupt_in_index(backups)?;
                    }
                    if *in_file {
                        self.interrupt_in_file(backups, parent, task, awaiting)?;
                    }
                }
            }
            done(edit);
        }
        Ok(())
    }

    fn interrupt_in_file(
        &self,
        backups: &mut Backups,
        parent: &str,
        task: &str,
        child: &str,
    ) -> Result<(), Error> {
        backups.change(Target::Record(task.to_owned()), |path, text| {
            // A plain read of the neighbours, since a second lock could deadlock with the extension.
            self.expect(parent, |parent| parent.awaited() == Some(task))?;
            self.expect(child, |child| *child.status() == Status::Interrupted)?;
            text.and_then(|text| interrupted(text, child)).ok_or_else(|| changed(path))
        })
    }

    fn expect(&self, task: &str, holds: impl FnOnce(&Item) -> bool) -> Result<(), Error> {
        let path = self.store.record_path(task)?;
        let item = disk::read(&path)?.and_then(|bytes| Item::parse_in(task, &json::decode(&bytes)).ok());
        if item.as_ref().is_some_and(holds) { Ok(()) } else { Err(changed(&path)) }
    }

    /// Edits every entry in one write, so that the work does not grow with chains times entries.
    fn interrupt_in_index(&self, backups: &mut Backups) -> Result<(), Error> {
        let mut awaited = HashMap::new();
        for edit in &self.edits {
            if let Edit::Interrupt { task, awaiting, in_file, in_index: true, .. } = edit {
                if *in_file {
                    self.expect(task, |item| item.awaited() == Some(awaiting))?;
                }
                awaited.insert(task.as_str(), awaiting.as_str());
            }
        }
        if awaited.is_empty() {
            return Ok(());
        }
        backups.change(Target::Index, |path, text| {
            text.and_then(|text| interrupted_entries(text, awaited)).ok_or_else(|| changed(path))
        })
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

/// The record marked interrupted, provided that it still waits on `child`.
fn interrupted(text: &str, child: &str) -> Option<String> {
    Item::parse(text).ok().filter(|item| item.awaited() == Some(child))?;
    let mut record = Object::parse(text).ok()?;
    record.set("status", json::quote(Status::Interrupted.name()));
    record.remove("awaitingChildId");
    record.remove("delegatedToId");
    Some(record.render())
}

/// The index with each task of `awaited` marked interrupted, provided that each still waits on its child.
fn interrupted_entries(index: &str, mut awaited: HashMap<&str, &str>) -> Option<String> {
    let mut parts = Vec::new();
    let mut end = index.len();
    // From the back, because the last entry of an id is the one that counts.
    for entry in index_entries(index).ok()?.into_iter().rev() {
        let Some(child) = Item::parse(entry).ok().and_then(|item| awaited.remove(item.id.as_str())) else {
            continue;
        };
        let start = json::offset(index, entry);
        parts.extend([index[start + entry.len()..end].to_owned(), interrupted(entry, child)?]);
        end = start;
    }
    parts.push(index[..end].to_owned());
    awaited.is_empty().then(|| parts.into_iter().rev().collect())
}

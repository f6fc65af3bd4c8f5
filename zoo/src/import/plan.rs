//! Turns a history into `import` commands, in an order that the ledger accepts.

use std::collections::HashMap;

use batonlog::command::Import;

use super::known::Known;
use super::notes::{ImportNote, Notes};
use super::translate;
use crate::chains::cycles;
use crate::extension::KILO_HAS_MOVED;
use crate::history::{FileStatus, Folder};
use crate::{Extension, History};

/// The commands that bring a ledger up to a store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImportPlan {
    /// The commands, which must be sent in this order.
    pub commands: Vec<Import>,
    /// The notes for the user, problems first.
    pub notes: Vec<ImportNote>,
}

impl History {
    /// Plans an import. `known` looks a task up in the destination ledger. [`History::import`] also sends the plan.
    ///
    /// Tasks that the ledger has come first, deepest first, so that a parent ends after its children. New
    /// tasks follow, parents first.
    pub fn plan_import<K: Into<Known>, E>(
        &self,
        mut known: impl FnMut(&str) -> Result<Option<K>, E>,
    ) -> Result<ImportPlan, E> {
        let mut notes = self.notes_on_store();
        let usable: Vec<bool> =
            self.records.iter().map(|record| translate::has_usable_id(record, &mut notes)).collect();
        let parents = self.parents(&usable, &mut notes);
        let (mut updates, mut new) = (Vec::new(), Vec::new());
        for at in self.parents_first(&parents).into_iter().filter(|&at| usable[at]) {
            let task = known(&self.item(at).id)?.map(Into::into);
            let command = translate::command(self, at, parents[at], task.as_ref(), &mut notes);
            if task.is_some() { updates.push(command) } else { new.push(command) }
        }
        notes.0.sort_by_key(|note| !note.problem);
        Ok(ImportPlan { commands: updates.into_iter().rev().chain(new).collect(), notes: notes.0 })
    }

    fn notes_on_store(&self) -> Notes {
        let mut notes = Notes::default();
        for folder in &self.folders {
            if self.index_of(&folder.id).is_none() {
                note_left_out(folder, &mut notes);
            }
            folder.conversation_flaws.iter().for_each(|flaw| notes.say(&folder.id, flaw.sentence()));
        }
        let general = |problem, message| ImportNote { task: None, problem, message };
        notes.0.extend(self.list_flaws.iter().map(|flaw| general(true, flaw.clone())));
        notes.0.extend(self.unlinked_delegations().map(|sentence| general(false, sentence)));
        if self.extension == Some(Extension::Kilo) {
            notes.0.insert(0, general(false, KILO_HAS_MOVED.into()));
        }
        for task in &self.deleted {
            notes.say(task, "Left out as deleted: an outdated list names it, but its folder is gone.");
        }
        notes
    }

    /// Chooses each record's parent in the ledger, which unlike the store allows no cycle and no absent parent.
    fn parents(&self, usable: &[bool], notes: &mut Notes) -> Vec<Option<usize>> {
        let mut parents = self.links(|item| item.parent.as_deref());
        for (record, parent) in self.records.iter().zip(&mut parents) {
            *parent = parent.filter(|&parent| usable[parent]);
            if let (Some(id), None) = (&record.item.parent, parent) {
                notes.say(&record.item.id, format!("Taken as a root, because its parent {id} is absent."));
            }
        }
        for cycle in cycles(&parents) {
            let ids: Vec<&str> = cycle.iter().map(|&at| self.item(at).id.as_str()).collect();
            let root =
                cycle.iter().copied().min_by_key(|&at| translate::created(self.item(at))).unwrap_or(cycle[0]);
            parents[root] = None;
            notes.problem(
                &self.item(root).id,
                format!("Taken as a root, to cut a cycle of parents: {}.", ids.join(", ")),
            );
        }
        parents
    }

    /// Every record after its parent, with siblings in the order that they were made.
    fn parents_first(&self, parents: &[Option<usize>]) -> Vec<usize> {
        let mut rank = HashMap::new();
        for (at, record) in self.records.iter().enumerate() {
            let children = record.item.children.iter().filter_map(|child| self.index_of(child));
            rank.extend(children.filter(|&child| parents[child] == Some(at)).zip(0_usize..));
        }
        let mut by_age: Vec<usize> = (0..parents.len()).collect();
        by_age.sort_by_cached_key(|&at| {
            (
                rank.get(&at).copied().unwrap_or(usize::MAX),
                translate::created(self.item(at)),
                &self.item(at).id,
            )
        });
        let (mut stack, mut children) = (Vec::new(), vec![Vec::new(); parents.len()]);
        for at in by_age.into_iter().rev() {
            parents[at].map_or(&mut stack, |parent| &mut children[parent]).push(at);
        }
        let mut order = Vec::with_capacity(parents.len());
        while let Some(at) = stack.pop() {
            order.push(at);
            stack.append(&mut children[at]);
        }
        order
    }
}

/// Adds a note on why no task is imported from a folder, unless the folder never held one.
fn note_left_out(folder: &Folder, notes: &mut Notes) {
    let reason = match &folder.file {
        FileStatus::Damaged(reason) | FileStatus::Inaccessible(reason) => {
            format!("its record cannot be read: {reason}")
        }
        _ if folder.stray_files.being_written => "it is being written".into(),
        _ if folder.lone_backup.is_some() => {
            return notes.say(&folder.id, "Left out as deleted: only a backup of its record is left.");
        }
        _ if folder.has_leftover_record() => "only damaged leftovers of its record remain".into(),
        _ if folder.has_damaged_conversation() => "it has no record, and its conversation is damaged".into(),
        _ => return,
    };
    notes.problem(&folder.id, format!("Left out, because {reason}."));
}

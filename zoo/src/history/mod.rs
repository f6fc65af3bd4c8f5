//! One reading of a whole store: the best version of each task's record, and where it came from.
//!
//! A task's own file wins, then what a crash left of it, then `_index.json`, then the editor's state, and last
//! what its conversation says.

mod conversations;
mod folder;
mod lists;
mod read;
mod record;
mod threads;

use std::collections::{BTreeSet, HashMap};

pub(crate) use folder::{FileStatus, Folder, StrayFiles};
pub(crate) use lists::index_entries;
pub(crate) use record::{Record, Source};

use crate::item::{Item, JsonString, Status};
use crate::{Extension, Store};

/// What a store held when it was read.
#[derive(Debug)]
pub struct History {
    pub(crate) store: Store,
    /// The store's own, or else what its records suggest.
    pub(crate) extension: Option<Extension>,
    pub(crate) records: Vec<Record>,
    indexes: HashMap<String, usize>,
    /// In order of id.
    pub(crate) folders: Vec<Folder>,
    /// Whether tasks have files of their own here. If none has, a list is the store and not a leftover.
    pub(crate) has_files: bool,
    /// What lies directly in `tasks/`.
    pub(crate) stray_files: StrayFiles,
    /// Tasks that only an outdated list still names.
    pub(crate) deleted: BTreeSet<String>,
    /// A sentence for each list, or entry of one, that could not be used.
    pub(crate) list_flaws: Vec<String>,
    /// The tasks of a repair that the extension began and will finish at its next start.
    pub(crate) under_repair: Vec<String>,
}

impl History {
    /// The id of every task that has a folder or a record, in no order. One may come twice.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let listed = self.records.iter().filter(|record| matches!(record.source, Source::List { .. }));
        self.folders.iter().map(|folder| &*folder.id).chain(listed.map(|record| &*record.item.id))
    }

    /// A task's prompt, from an older list or its conversation if its record has lost it.
    pub fn title(&self, id: &str) -> Option<String> {
        let title = match self.record(id) {
            Some(record) => record.lost_title.as_ref().map(|lost| &lost.value).or(record.item.title.as_ref()),
            None => self.folder(id)?.lone_backup.as_ref()?.item.title.as_ref(),
        };
        title.map(JsonString::get)
    }

    fn add(&mut self, record: Record) {
        self.indexes.insert(record.item.id.clone(), self.records.len());
        self.records.push(record);
    }

    /// The index of a task in `records`.
    pub(crate) fn index_of(&self, id: &str) -> Option<usize> {
        self.indexes.get(id).copied()
    }

    pub(crate) fn record(&self, id: &str) -> Option<&Record> {
        self.index_of(id).map(|at| &self.records[at])
    }

    pub(crate) fn item(&self, at: usize) -> &Item {
        &self.records[at].item
    }

    pub(crate) fn folder(&self, id: &str) -> Option<&Folder> {
        let at = self.folders.binary_search_by(|folder| folder.id.as_str().cmp(id)).ok()?;
        Some(&self.folders[at])
    }

    /// The record from which the folder's file can be written, if it has no sound one.
    pub(crate) fn replacement_for(&self, folder: &Folder) -> Option<&Record> {
        folder.is_lost().then(|| self.record(&folder.id))?
    }

    /// Whether the extension goes by an entry of the index that the task's own file has overtaken.
    pub(crate) fn index_is_stale(&self, record: &Record) -> bool {
        self.extension == Some(Extension::Roo) && record.index_agrees() == Some(false)
    }

    /// A completed task's result, if its record has it. The same field may hold that of its last child.
    pub(crate) fn own_result<'a>(&self, item: &'a Item) -> Option<&'a JsonString> {
        let summary = item.summary.as_ref().filter(|_| *item.status() == Status::Completed)?;
        let Some(child) = &item.completed_by else { return Some(summary) };
        // Only Zoo Code overwrites the child's, when the task reports to a parent. It also clears the pointer
        // that Roo Code leaves.
        let childs = self.record(child).and_then(|child| child.item.summary.as_ref());
        (item.parent.is_some() && item.delegated_to.is_none() && childs != Some(summary)).then_some(summary)
    }

    /// For each record, the record that `link` leads to.
    pub(crate) fn links(&self, link: impl Fn(&Item) -> Option<&str>) -> Vec<Option<usize>> {
        self.records.iter().map(|record| self.index_of(link(&record.item)?)).collect()
    }

    /// The record of the child that a task waits for. An active task is not held up by one that has finished.
    pub(crate) fn awaited_child(&self, item: &Item) -> Option<usize> {
        let child = self.index_of(item.awaited()?)?;
        (*item.status() == Status::Delegated || *self.item(child).status() != Status::Completed)
            .then_some(child)
    }
}

//! The contents of a whole store in memory: the best version of each task's record, and where that came from.
//!
//! A task's own file wins, then what a crash left of it, then `_index.json`, then the editor's state, and last
//! what its conversation says.

mod conversations;
mod endings;
mod folder;
mod lists;
mod read;
mod rebuilding;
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
    /// The store's extension if known, or else a guess from its records.
    pub(crate) extension: Option<Extension>,
    pub(crate) records: Vec<Record>,
    indexes: HashMap<String, usize>,
    /// The task folders, sorted by id.
    pub(crate) folders: Vec<Folder>,
    /// Whether any task has its own file. If none has, the store is in an older format and its list is not outdated.
    pub(crate) has_files: bool,
    /// The temporary files and locks directly in `tasks/`.
    pub(crate) stray_files: StrayFiles,
    /// Tasks that only an outdated list still names.
    pub(crate) deleted: BTreeSet<String>,
    /// A sentence for each list, or entry of one, that could not be used.
    pub(crate) list_flaws: Vec<String>,
    /// The tasks of a repair that the extension began and will finish at its next start.
    pub(crate) under_repair: Vec<String>,
    /// False for a store that was copied without its conversation files.
    pub(crate) has_conversations: bool,
    /// How many delegations in the conversations of rebuilt tasks could not be matched with a child.
    pub(crate) unlinked: usize,
}

impl History {
    /// The id of every task that has a folder or a record, in no order. An id may appear twice.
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

    /// A sentence on the delegations that could not be linked, if there are any.
    pub(crate) fn unlinked_delegations(&self) -> Option<String> {
        let count = self.unlinked;
        let subject = if count == 1 { "1 delegation".into() } else { format!("{count} delegations") };
        (count > 0).then(|| {
            format!(
                "{subject} of tasks that lost their records could not be linked to a child, because the quoted \
                 prompt is not unique or fits no such task."
            )
        })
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

    /// The copy from which the folder's record can be restored, if its own file is gone or damaged.
    pub(crate) fn replacement_for(&self, folder: &Folder) -> Option<&Record> {
        folder.is_lost().then(|| self.record(&folder.id))?
    }

    /// Whether the extension believes an entry in the index that is older than the task's own file.
    pub(crate) fn index_is_stale(&self, record: &Record) -> bool {
        self.extension == Some(Extension::Roo) && record.index_agrees() == Some(false)
    }

    /// A completed task's own result, if its record has it. The record's field may hold its last child's result
    /// instead.
    pub(crate) fn own_result<'a>(&self, item: &'a Item) -> Option<&'a JsonString> {
        let summary = item.summary.as_ref().filter(|_| *item.status() == Status::Completed)?;
        let Some(child) = &item.completed_by else { return Some(summary) };
        // Only Zoo Code overwrites the child's result, when the task reports to a parent. Zoo Code also clears
        // `delegatedToId`, which Roo Code leaves.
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

//! One reading of a whole store: the best version of each task's record, and where it came from.
//!
//! A task's own file wins, then what a crash left of it, then `_index.json`, then the editor's state.

mod folder;
mod lists;
mod outline;

use std::collections::{BTreeSet, HashMap};
use std::{fs, thread};

pub(crate) use folder::{File, Folder, Found, Litter};
pub(crate) use lists::index_entries;
pub use outline::Outline;

use crate::item::{Item, Text, Usage};
use crate::json::{self, Object};
use crate::store::{REPAIR_INTENT, is_task_name};
use crate::{Error, Store, disk};

/// Fewer folders than this are read sooner than a thread starts.
const FOLDERS_PER_THREAD_MIN: usize = 128;

/// Where a record was found. A copy keeps its text, from which the file can be restored.
#[derive(Debug)]
pub(crate) enum Source {
    File,
    Leftover { name: String, text: String },
    List { name: &'static str, text: String },
}

impl Source {
    /// The name and text of the copy, unless the record is the task's own file.
    pub(crate) fn copy(&self) -> Option<(&str, &str)> {
        match self {
            Self::File => None,
            Self::Leftover { name, text } => Some((name, text)),
            Self::List { name, text } => Some((name, text)),
        }
    }
}

/// Something that a record has lost and an older list still has.
#[derive(Debug)]
pub(crate) struct Salvage<T> {
    pub value: T,
    pub list: &'static str,
}

#[derive(Debug)]
pub(crate) struct Record {
    pub item: Item,
    pub source: Source,
    pub lost_usage: Option<Salvage<Usage>>,
    pub lost_title: Option<Salvage<Text>>,
    /// Whether the index, too, has this task waiting for the same child.
    pub listed_as_awaiting: bool,
}

impl Record {
    fn new(item: Item, source: Source) -> Self {
        Self { item, source, lost_usage: None, lost_title: None, listed_as_awaiting: false }
    }
}

/// What a store held when it was read.
#[derive(Debug)]
pub struct History {
    pub(crate) store: Store,
    pub(crate) records: Vec<Record>,
    places: HashMap<String, usize>,
    /// In order of id.
    pub(crate) folders: Vec<Folder>,
    /// Whether tasks have files of their own here. If none has, a list is the store and not a leftover.
    pub(crate) has_files: bool,
    /// What lies directly in `tasks/`.
    pub(crate) litter: Litter,
    /// Tasks that only an outdated list still names.
    pub(crate) deleted: BTreeSet<String>,
    /// A sentence for each list, or entry of one, that could not be used.
    pub(crate) list_flaws: Vec<String>,
    /// The tasks of a repair that the extension began and will finish at its next start.
    pub(crate) under_repair: Vec<String>,
}

impl Store {
    /// Reads every task. Takes no lock and writes nothing, so it is safe beside a running editor.
    ///
    /// A record that cannot be read does not fail this: [`History::diagnose`] names it.
    pub fn read(&self) -> Result<History, Error> {
        self.read_with(|_| {})
    }

    /// `trim` sees each task's own file as soon as it is parsed.
    fn read_with(&self, trim: fn(&mut Item)) -> Result<History, Error> {
        let (ids, litter) = self.list().map_err(Error::io("read", &self.tasks))?;
        let mut history = History {
            store: self.clone(),
            records: Vec::with_capacity(ids.len()),
            places: HashMap::with_capacity(ids.len()),
            folders: Vec::with_capacity(ids.len()),
            has_files: false,
            litter,
            deleted: BTreeSet::new(),
            list_flaws: Vec::new(),
            under_repair: self.under_repair(),
        };
        for (folder, found) in self.read_folders(&ids, trim).into_iter().flatten() {
            history.has_files |= folder.file != File::Absent || !matches!(found, Found::Nothing);
            history.folders.push(folder);
            match found {
                Found::File(item) => history.add(Record::new(item, Source::File)),
                Found::Leftover(copy) => {
                    history
                        .add(Record::new(copy.item, Source::Leftover { name: copy.name, text: copy.text }));
                }
                Found::Nothing => {}
            }
        }
        history.merge_index();
        history.merge_global_state();
        Ok(history)
    }

    fn list(&self) -> std::io::Result<(Vec<String>, Litter)> {
        let (mut ids, mut litter) = (Vec::new(), Litter::default());
        for entry in disk::unless_absent(fs::read_dir(&self.tasks))?.into_iter().flatten() {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !is_task_name(&name) {
                litter.notice(&self.tasks, &name);
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) || entry.path().is_dir() {
                ids.push(name);
            }
        }
        ids.sort_unstable();
        litter.stale_locks.sort();
        Ok((ids, litter))
    }

    /// Listing each folder for leftovers costs as much as reading its record, so the cores share the work.
    fn read_folders(&self, ids: &[String], trim: fn(&mut Item)) -> Vec<Vec<(Folder, Found)>> {
        let read =
            |ids: &[String]| ids.iter().map(|id| Folder::read(&self.tasks, id.clone(), trim)).collect();
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut shares = ids.chunks(ids.len().div_ceil(cores).max(FOLDERS_PER_THREAD_MIN));
        thread::scope(|scope| {
            let own = shares.next().unwrap_or_default();
            let others: Vec<_> = shares.map(|share| scope.spawn(move || read(share))).collect();
            let others = others
                .into_iter()
                .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            std::iter::once(read(own)).chain(others).collect()
        })
    }

    /// An intent that cannot be read is set aside by the extension, so it holds nothing.
    pub(crate) fn under_repair(&self) -> Vec<String> {
        let Ok(bytes) = fs::read(self.tasks.join(REPAIR_INTENT)) else { return Vec::new() };
        let text = json::decode(&bytes);
        let Ok(intent) = Object::parse(&text) else { return Vec::new() };
        ["parentTaskId", "childTaskId"].iter().filter_map(|key| intent.get(key)).collect()
    }
}

impl History {
    /// The id of every task that has a folder or a record, in no order. One may come twice.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let listed = self.records.iter().filter(|record| matches!(record.source, Source::List { .. }));
        self.folders.iter().map(|folder| &*folder.id).chain(listed.map(|record| &*record.item.id))
    }

    /// A task's prompt, from an older list if its record has lost it.
    pub fn title(&self, id: &str) -> Option<String> {
        let record = self.record(id)?;
        Some(record.lost_title.as_ref().map(|lost| &lost.value).or(record.item.title.as_ref())?.get())
    }

    fn add(&mut self, record: Record) {
        self.places.insert(record.item.id.clone(), self.records.len());
        self.records.push(record);
    }

    /// The index of a task in `records`.
    pub(crate) fn place(&self, id: &str) -> Option<usize> {
        self.places.get(id).copied()
    }

    pub(crate) fn record(&self, id: &str) -> Option<&Record> {
        self.place(id).map(|at| &self.records[at])
    }

    pub(crate) fn item(&self, at: usize) -> &Item {
        &self.records[at].item
    }

    pub(crate) fn folder(&self, id: &str) -> Option<&Folder> {
        let at = self.folders.binary_search_by(|folder| folder.id.as_str().cmp(id)).ok()?;
        Some(&self.folders[at])
    }

    /// The name and text of the copy from which the folder's file can be put back, if it needs that.
    pub(crate) fn restorable(&self, folder: &Folder) -> Option<(&str, &str)> {
        let lost = matches!(folder.file, File::Absent | File::Damaged(_)) && !folder.litter.being_written;
        if lost && self.has_files { self.record(&folder.id)?.source.copy() } else { None }
    }

    /// For each record, the record that `link` leads to.
    pub(crate) fn links(&self, link: impl Fn(&Item) -> Option<&str>) -> Vec<Option<usize>> {
        self.records.iter().map(|record| self.place(link(&record.item)?)).collect()
    }
}

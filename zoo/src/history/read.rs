//! Reads a store into a [`History`], source by source, and works out which extension wrote it.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use super::folder::{FileStatus, Folder, StrayFiles};
use super::record::Record;
use super::{History, threads};
use crate::extension::is_clines;
use crate::item::{Item, Status};
use crate::json::{self, Object};
use crate::store::{REPAIR_INTENT, is_task_name};
use crate::{Error, Extension, Store, disk};

pub(super) const FOLDERS_PER_THREAD_MIN: usize = 128;
/// Roo Code writes its index 2 s after a change. An index that is further behind than this is no longer maintained.
const INDEX_LAG_MS_MAX: u64 = 60_000;

impl Store {
    /// Reads every task. Takes no lock and writes nothing, so reading is safe beside a running editor.
    ///
    /// A record that cannot be read does not fail this: [`History::diagnose`] names it.
    pub fn read(&self) -> Result<History, Error> {
        self.read_with(|_| {})
    }

    /// Reads the store, and calls `trim` on each task's own file as soon as it is parsed, to save memory.
    pub(crate) fn read_with(&self, trim: fn(&mut Item)) -> Result<History, Error> {
        self.refuse_clines()?;
        let (ids, stray_files) = self.list().map_err(Error::io("read", &self.tasks))?;
        let mut history = History {
            store: self.clone(),
            extension: self.extension,
            records: Vec::with_capacity(ids.len()),
            indexes: HashMap::with_capacity(ids.len()),
            folders: Vec::with_capacity(ids.len()),
            has_files: false,
            stray_files,
            deleted: BTreeSet::new(),
            list_flaws: Vec::new(),
            under_repair: self.under_repair(),
            has_conversations: true,
            unlinked: 0,
        };
        for (folder, record) in threads::map(&ids, FOLDERS_PER_THREAD_MIN, |id| Folder::read(self, id, trim))
        {
            history.has_files |=
                folder.file != FileStatus::Absent || record.is_some() || folder.lone_backup.is_some();
            history.folders.push(folder);
            record.into_iter().for_each(|record| history.add(record));
        }
        let indexed_at = history.merge_index();
        history.merge_global_state();
        history.extension = self.extension.or_else(|| history.guess_extension(indexed_at));
        history.merge_conversations();
        history.read_endings();
        Ok(history)
    }

    /// Cline's task folders look like ours with their records lost, because it lists its tasks elsewhere.
    fn refuse_clines(&self) -> Result<(), Error> {
        let real = fs::canonicalize(&self.tasks).unwrap_or_else(|_| self.tasks.clone());
        match [&self.tasks, &real].into_iter().filter_map(|tasks| tasks.parent()).any(is_clines) {
            true => Err(Error::ClinesStore { path: self.tasks.clone() }),
            false => Ok(()),
        }
    }

    fn list(&self) -> std::io::Result<(Vec<String>, StrayFiles)> {
        let (mut ids, mut stray_files) = (Vec::new(), StrayFiles::default());
        for entry in disk::unless_absent(fs::read_dir(&self.tasks))?.into_iter().flatten() {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !is_task_name(&name) {
                stray_files.notice(&self.tasks, &name);
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) || entry.path().is_dir() {
                ids.push(name);
            }
        }
        ids.sort_unstable();
        stray_files.stale_locks.sort();
        Ok((ids, stray_files))
    }

    /// The tasks named in the extension's repair-intent file. An unreadable file names none, because the extension sets
    /// such a file aside.
    pub(crate) fn under_repair(&self) -> Vec<String> {
        let Ok(Some(bytes)) = disk::read_file(&self.tasks.join(REPAIR_INTENT)) else { return Vec::new() };
        let text = json::decode(&bytes);
        let Ok(intent) = Object::parse(&text) else { return Vec::new() };
        ["parentTaskId", "childTaskId"].iter().filter_map(|key| intent.get(key)).collect()
    }
}

impl History {
    /// Guesses the extension from the records, for a store whose folder's name does not tell. `indexed_at` is when the
    /// index was last written.
    fn guess_extension(&self, indexed_at: Option<u64>) -> Option<Extension> {
        if !self.under_repair.is_empty() || self.records.iter().any(is_written_by_zoo_code) {
            return Some(Extension::Zoo);
        }
        let latest = self.records.iter().filter_map(|record| record.item.ts).max()?;
        (latest.saturating_sub(indexed_at?) <= INDEX_LAG_MS_MAX).then_some(Extension::Roo)
    }
}

/// Whether the record has something that only Zoo Code is known to write.
fn is_written_by_zoo_code(Record { item, .. }: &Record) -> bool {
    item.action.is_some()
        || match item.status() {
            Status::Interrupted => true,
            Status::Active => item.awaiting.is_some(),
            Status::Completed => item.summary.is_some() && item.completed_by.is_none(),
            _ => false,
        }
}

//! Where a store's files are. [`Store::record_path`] is the only place where an id becomes a path.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Error;
use crate::extension::{Extension, IN_EDITORS};
use crate::global_state::{self, GlobalState};

pub(crate) const RECORD: &str = "history_item.json";
/// The file with the messages that the user saw.
pub(crate) const UI_MESSAGES: &str = "ui_messages.json";
/// The file with the messages that were sent to the model.
pub(crate) const API_MESSAGES: &str = "api_conversation_history.json";
pub(crate) const INDEX: &str = "_index.json";
pub(crate) const REPAIR_INTENT: &str = "_delegation_repair_intent.json";

/// An extension's `tasks/` folder, with the editor state that goes with it.
#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) tasks: PathBuf,
    pub(crate) global_state: Option<GlobalState>,
    pub(crate) extension: Option<Extension>,
    pub(crate) lock_timeout: Option<Duration>,
    /// The tasks whose lone backups count as their records.
    pub(crate) restoring: BTreeSet<String>,
}

impl Store {
    /// Finds the store at `path`: a `tasks/` folder or its index, the folder above it, or the `state.vscdb`
    /// or `global-state.json` that lists its tasks. Creates nothing.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref();
        let folder = match fs::metadata(given) {
            Ok(metadata) if metadata.is_dir() => given,
            Ok(_)
                if [INDEX, global_state::DATABASE, global_state::FILE].iter().any(|n| given.ends_with(n)) =>
            {
                given.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
            }
            Ok(_) => return Err(Error::NotAStore { path: given.to_owned() }),
            // An extension's folder may be gone while the editor's database still has its history.
            Err(cause) => {
                let store = Self::below(given);
                return if store.lists_tasks() { Ok(store) } else { Err(Error::io("read", given)(cause)) };
            }
        };
        let below = Self::below(folder);
        if below.tasks.is_dir() || below.lists_tasks() {
            Ok(below)
        } else if folder.join(global_state::DATABASE).is_file() {
            Self::only_one_in(folder)
        } else if holds_tasks(folder)? {
            // Windows cannot resolve a path on some drives.
            let real = fs::canonicalize(folder).or_else(|_| std::path::absolute(folder));
            let real = real.map_err(Error::io("read", folder))?;
            Ok(Self::new(folder.to_owned(), real.parent().unwrap_or(&real)))
        } else {
            Err(Error::NotAStore { path: given.to_owned() })
        }
    }

    /// The `tasks/` folder.
    pub fn path(&self) -> &Path {
        &self.tasks
    }

    /// Sets how long to wait for another writer's lock. By default a repair waits 6 s, and a handoff long
    /// enough for a dead writer's lock to expire.
    #[must_use]
    pub fn with_lock_timeout(self, lock_timeout: Duration) -> Self {
        Self { lock_timeout: Some(lock_timeout), ..self }
    }

    /// Sets the extension that uses the store. By default that is inferred from the folder's name or from the records.
    #[must_use]
    pub fn with_extension(self, extension: Extension) -> Self {
        Self { extension: Some(extension), ..self }
    }

    /// Treats `task`'s lone backup as its record, so that a repair restores it. By default a task of which only a
    /// backup is left counts as deleted.
    #[must_use]
    pub fn restoring(mut self, task: impl Into<String>) -> Self {
        self.restoring.insert(task.into());
        self
    }

    /// `storage` is the folder that the editor gave the extension, which `tasks` need not be in.
    fn new(tasks: PathBuf, storage: &Path) -> Self {
        let (global_state, extension) = (GlobalState::of(storage), Extension::of(storage));
        Self { tasks, global_state, extension, lock_timeout: None, restoring: BTreeSet::new() }
    }

    /// The store of the extension whose storage folder is `folder`.
    pub(crate) fn below(folder: &Path) -> Self {
        let real = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        let store = Self::new(folder.join("tasks"), &real);
        // The folder may be a symbolic link to a folder with any name, so try the link's own name first.
        Self { extension: Extension::of(folder).or(store.extension), ..store }
    }

    /// Whether the editor's state has a history, which needs no `tasks/` folder.
    pub(crate) fn lists_tasks(&self) -> bool {
        self.global_state.as_ref().is_some_and(GlobalState::has_history)
    }

    fn only_one_in(storage: &Path) -> Result<Self, Error> {
        let stores = IN_EDITORS.map(|(id, _)| (id.to_owned(), Self::below(&storage.join(id))));
        let (extensions, mut stores): (Vec<_>, Vec<_>) =
            stores.into_iter().filter(|(_, store)| store.tasks.is_dir() || store.lists_tasks()).unzip();
        match stores.pop() {
            Some(store) if stores.is_empty() => Ok(store),
            Some(_) => Err(Error::SeveralStores { path: storage.to_owned(), extensions }),
            None => Err(Error::NotAStore { path: storage.to_owned() }),
        }
    }

    pub(crate) fn record_path(&self, id: &str) -> Result<PathBuf, Error> {
        if is_task_name(id) {
            Ok(self.tasks.join(id).join(RECORD))
        } else {
            Err(Error::BadId { id: id.to_owned() })
        }
    }

    /// Whether the store has a folder for this task.
    pub fn has_folder(&self, id: &str) -> bool {
        self.record_path(id).is_ok_and(|record| record.parent().is_some_and(Path::exists))
    }

    pub(crate) fn index_path(&self) -> PathBuf {
        self.tasks.join(INDEX)
    }
}

/// Whether `id` names one entry directly inside `tasks/`, on every system, and one that can be a task.
pub(crate) fn is_task_name(id: &str) -> bool {
    !id.is_empty() && !id.starts_with(['_', '.']) && !id.contains(['/', '\\', ':', '\0'])
}

/// Tells a `tasks/` folder under any name from a folder that was named by mistake.
fn holds_tasks(folder: &Path) -> Result<bool, Error> {
    if fs::canonicalize(folder).is_ok_and(|real| real.ends_with("tasks")) || folder.join(INDEX).exists() {
        return Ok(true);
    }
    let entries = fs::read_dir(folder).map_err(Error::io("read", folder))?;
    let mut inner = entries.flatten().filter_map(|entry| fs::read_dir(entry.path()).ok()).flatten().flatten();
    let is_a_tasks = |name: &str| [RECORD, UI_MESSAGES, API_MESSAGES].iter().any(|file| name.contains(file));
    Ok(inner.any(|entry| is_a_tasks(&entry.file_name().to_string_lossy())))
}

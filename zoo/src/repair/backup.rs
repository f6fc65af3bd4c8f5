//! The backups that make a repair reversible, kept in a folder of the store that the extension ignores.
//!
//! Every change has a numbered backup entry. `N.before` holds the file's old bytes, and `N.json` says which file
//! changed and what it became. Both are durable before the file changes.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::lock::Lock;
use crate::{Error, Store, disk, json};

const FOLDER: &str = "_batonlog_backup";
/// How long a repair waits for a lock: about as long as the longest wait in the extension itself.
const LOCK_TIMEOUT: Duration = Duration::from_secs(6);

/// A file that a repair may change. A backup entry holds this and not a path, so it cannot point out of the store.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Target {
    Record(String),
    Index,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct BackupEntry {
    pub target: Target,
    /// The digest of the file before, if there was one.
    pub before: Option<String>,
    pub after: String,
}

pub(super) fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

pub(super) struct Backups<'a> {
    store: &'a Store,
    folder: PathBuf,
    /// The numbers of the entries that have any file, in order.
    pub numbers: Vec<u64>,
}

impl Store {
    /// The folder in which repairs keep what they replaced.
    pub fn backup_path(&self) -> PathBuf {
        self.tasks.join(FOLDER)
    }
}

impl<'a> Backups<'a> {
    pub(super) fn open(store: &'a Store) -> Result<Self, Error> {
        let folder = store.backup_path();
        let entries = disk::unless_absent(fs::read_dir(&folder)).map_err(Error::io("read", &folder))?;
        let number =
            |name: &str| name.trim_start_matches('.').split('.').next()?.parse::<u32>().ok().map(u64::from);
        let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut numbers: Vec<u64> = names.filter_map(|name| number(name.to_str()?)).collect();
        numbers.sort_unstable();
        numbers.dedup();
        Ok(Self { store, folder, numbers })
    }

    pub(super) fn file(&self, number: u64, extension: &str) -> PathBuf {
        self.folder.join(format!("{number:06}.{extension}"))
    }

    pub(super) fn path(&self, target: &Target) -> Result<PathBuf, Error> {
        match target {
            Target::Record(task) => self.store.record_path(task),
            Target::Index => Ok(self.store.index_path()),
        }
    }

    pub(super) fn lock(&self, path: &Path) -> Result<Lock, Error> {
        Lock::take(path, self.store.lock_timeout.unwrap_or(LOCK_TIMEOUT))
    }

    /// Locks `target`, backs it up, and replaces its text with what `edit` returns.
    pub(super) fn change(
        &mut self,
        target: Target,
        edit: impl FnOnce(&Path, Option<&str>) -> Result<String, Error>,
    ) -> Result<(), Error> {
        let path = self.path(&target)?;
        let lock = self.lock(&path)?;
        let before = disk::read(&path)?;
        let after = edit(&path, before.as_deref().map(json::decode).as_deref())?;

        let number = self.next_number()?;
        if let Some(before) = &before {
            disk::write(&self.file(number, "before"), before, &path)?;
        }
        let entry =
            BackupEntry { target, before: before.as_deref().map(digest), after: digest(after.as_bytes()) };
        disk::write(&self.file(number, "json"), serde_json::json!(entry).to_string().as_bytes(), &path)?;
        lock.replace(Some(after.as_bytes()))
    }

    /// Claims a number with an empty `N.before`, so that two repairs at once never share one.
    fn next_number(&mut self) -> Result<u64, Error> {
        if !self.folder.is_dir() {
            fs::create_dir_all(&self.folder).map_err(Error::io("create", &self.folder))?;
            disk::sync_folder_of(&self.folder)?;
        }
        loop {
            let number = self.numbers.last().map_or(1, |last| last + 1);
            self.numbers.push(number);
            let path = self.file(number, "before");
            match fs::File::create_new(&path) {
                Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => {}
                other => return other.map(|_| number).map_err(Error::io("create", &path)),
            }
        }
    }

    /// Reads the entry with this number. Returns `None` if the repair died before writing its `N.json`.
    pub(super) fn entry(&self, number: u64) -> Result<Option<BackupEntry>, Error> {
        let path = self.file(number, "json");
        let parse =
            |bytes: Vec<u8>| serde_json::from_slice(&bytes).map_err(|_| "it is no step of a repair".into());
        disk::read(&path)?.map(parse).transpose().map_err(Error::malformed(&path))
    }

    /// Removes an entry. `N.json` goes first, so that a crash never leaves an entry without its old bytes.
    pub(super) fn forget(&self, number: u64) -> Result<(), Error> {
        let files = ["json", "before"].map(|extension| self.file(number, extension));
        files
            .iter()
            .try_for_each(|file| disk::remove(file).and_then(|()| disk::remove(&disk::draft_of(file))))
    }

    /// Removes the folder if nothing is left in it.
    pub(super) fn close(self) {
        let _ = fs::remove_dir(&self.folder);
    }
}

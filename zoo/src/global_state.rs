//! Reads the oldest storage format: a `taskHistory` array in the editor's global state. batonlog never writes there.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags, OptionalExtension};

use crate::disk;
use crate::json::{self, Object};

pub(crate) const DATABASE: &str = "state.vscdb";
pub(crate) const FILE: &str = "global-state.json";
pub(crate) const HISTORY: &str = "taskHistory";

#[derive(Clone, Debug)]
pub(crate) enum GlobalState {
    /// An editor's SQLite database, which all its extensions share.
    Database { path: PathBuf, extension: String },
    /// The command-line client's JSON file.
    File(PathBuf),
}

impl GlobalState {
    /// The state of the extension whose storage folder is `folder`.
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        if folder.join(FILE).is_file() {
            return Some(Self::File(folder.join(FILE)));
        }
        let path = folder.parent()?.join(DATABASE);
        let extension = folder.file_name()?.to_str()?.to_owned();
        path.is_file().then_some(Self::Database { path, extension })
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Database { .. } => DATABASE,
            Self::File(_) => FILE,
        }
    }

    /// The extension's state as JSON, if it has any.
    pub(crate) fn read(&self) -> Result<Option<String>, String> {
        let bytes = match self {
            Self::Database { path, extension } => {
                select(path, extension).map_err(|error| error.to_string())?
            }
            Self::File(path) => disk::read_file(path).map_err(|error| error.to_string())?,
        };
        Ok(bytes.map(|bytes| json::decode(&bytes).into_owned()))
    }

    pub(crate) fn has_history(&self) -> bool {
        let Ok(Some(text)) = self.read() else { return false };
        Object::parse(&text).is_ok_and(|state| state.raw(HISTORY).is_some())
    }
}

/// Reads one extension's value without touching the database or its side files.
///
/// Even a read-only connection creates and writes `-shm` and `-wal`. An immutable one does not, but it ignores
/// a write-ahead log or a journal, so a database that has one is read from a private copy.
fn select(path: &Path, extension: &str) -> Result<Option<Vec<u8>>, Box<dyn std::error::Error>> {
    let side_files: Vec<String> = ["-wal", "-journal"]
        .map(|suffix| format!("{DATABASE}{suffix}"))
        .into_iter()
        .filter(|name| fs::metadata(path.with_file_name(name)).is_ok_and(|side| side.len() > 0))
        .collect();
    if side_files.is_empty() {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let bytes = path.as_os_str().as_encoded_bytes();
        let escaped: String = bytes.iter().map(|byte| format!("%{byte:02x}")).collect();
        return Ok(query(
            &Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags)?,
            extension,
        )?);
    }
    let scratch = private_folder()?;
    for name in side_files.iter().map(String::as_str).chain([DATABASE]) {
        let mut original = fs::File::open(path.with_file_name(name))?;
        std::io::copy(&mut original, &mut fs::File::create(scratch.path().join(name))?)?;
    }
    Ok(query(&Connection::open(scratch.path().join(DATABASE))?, extension)?)
}

fn query(database: &Connection, extension: &str) -> rusqlite::Result<Option<Vec<u8>>> {
    // The key keeps the publisher's capitals, and the folder's name does not.
    let sql = "SELECT CAST(value AS BLOB) FROM ItemTable WHERE key = ?1 COLLATE NOCASE \
               ORDER BY length(value) DESC";
    Ok(database.query_row(sql, [extension], |row| row.get(0)).optional()?.flatten())
}

/// Makes a temporary folder that only this user can read, because the database holds every extension's state.
fn private_folder() -> std::io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("batonlog-").tempdir()
}

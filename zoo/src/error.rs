//! The errors that stop a whole operation. A problem with one record is a finding or a note, never an error.

use std::io;
use std::path::{Path, PathBuf};

/// Why a store or a settings export could not be read or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what its fields are")]
pub enum Error {
    /// The path is neither a `tasks/` folder nor the folder above one.
    #[error("{} holds no task history", path.display())]
    NotAStore { path: PathBuf },
    /// The path is an editor's storage, in which more than one extension keeps a history.
    #[error("{} holds the histories of {}", path.display(), extensions.join(" and "))]
    SeveralStores { path: PathBuf, extensions: Vec<String> },
    /// The store is Cline's, which keeps its records in another way.
    #[error("{} belongs to Cline, not to Zoo Code, Roo Code or Kilo Code", path.display())]
    ClinesStore { path: PathBuf },
    /// A file operation failed.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    /// Another writer kept a file's lock for longer than we wait.
    #[error("another writer holds {}", path.display())]
    Locked { path: PathBuf },
    /// A file changed between being read and being written.
    #[error("{} changed after it was read", path.display())]
    Changed { path: PathBuf },
    /// A file cannot be parsed. The reason never quotes the file, which may hold secrets.
    #[error("cannot use {}: {reason}", path.display())]
    Malformed { path: PathBuf, reason: String },
    /// The file is not a settings export. The reason never quotes the file.
    #[error("{} is not a settings export: {reason}", path.display())]
    NotSettings { path: PathBuf, reason: String },
    /// The id would not name a task's folder directly inside the store.
    #[error("{id:?} cannot be the name of a task's folder")]
    BadId { id: String },
    /// The ledger has a task whose record is gone.
    #[error("the store has no record of {task}")]
    NoRecord { task: String },
    /// A handoff's child has the id of a task that the store already has.
    #[error("the store already has a task {task}")]
    TaskExists { task: String },
    /// A handoff carries out an action that its parent does not have pending.
    #[error("that action is not the one that {task} has pending")]
    NotPending { task: String },
    /// The extension has begun a repair of a handoff's parent, which a write now would spoil.
    #[error("the extension has begun a repair of {task}")]
    UnderRepair { task: String },
}

impl Error {
    /// What the user can do about the error.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::NotAStore { .. } => {
                "Name the `tasks` folder or the one above it. `batonlog zoo doctor` alone finds the usual ones."
            }
            Self::SeveralStores { .. } => "Name one extension's folder, which lies beside state.vscdb.",
            Self::ClinesStore { .. } => {
                "Cline's stores are neither read nor changed. `batonlog zoo doctor` alone finds those that can be."
            }
            Self::Io { .. } => "Check the path, its permissions and the free space, then try again.",
            Self::Locked { .. } => {
                "Close the windows that use this store and try again. A dead writer's lock expires after 31 s."
            }
            Self::Changed { .. } => "Something is using this store. Close its windows and try again.",
            Self::Malformed { .. } => "`batonlog zoo doctor STORE` lists what is wrong with the store.",
            Self::NotSettings { .. } => "Name the JSON file that Export writes in the extension's settings.",
            Self::BadId { .. } => {
                "An id has no slash, backslash or colon, and does not start with `_` or `.`."
            }
            Self::NoRecord { .. } => {
                "Put its folder back, or delete the task. If the folder is there, `batonlog zoo repair` may restore it."
            }
            Self::TaskExists { .. } => "Leave the child's id out, and it gets a new one.",
            Self::NotPending { .. } => "It may have been carried out already. Read the task's record again.",
            Self::UnderRepair { .. } => "Start the extension once, and it finishes that.",
        }
    }

    /// For `map_err`: names the action and the path that an I/O error lacks.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    /// For `map_err`: names the file that a parser's complaint is about.
    pub(crate) fn malformed(path: &Path) -> impl FnOnce(String) -> Self {
        move |reason| Self::Malformed { path: path.to_owned(), reason }
    }
}

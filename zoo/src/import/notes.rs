//! The notes that an import gives the user about records that it changed or skipped.

use serde::Serialize;

/// Something that an import took from elsewhere, changed or left out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ImportNote {
    /// The task that the note is about, if any.
    pub task: Option<String>,
    /// Whether a record was left out, or a cycle of parents was broken.
    pub problem: bool,
    /// What happened, for a person.
    pub message: String,
}

#[derive(Debug, Default)]
pub(super) struct Notes(pub Vec<ImportNote>);

impl Notes {
    pub(super) fn say(&mut self, task: &str, message: impl Into<String>) {
        self.0.push(ImportNote { task: Some(task.to_owned()), problem: false, message: message.into() });
    }

    pub(super) fn problem(&mut self, task: &str, message: impl Into<String>) {
        self.0.push(ImportNote { task: Some(task.to_owned()), problem: true, message: message.into() });
    }
}

//! Reads one folder of a store: a task's record, and the locks and leftovers around it.

use std::fs;
use std::io;
use std::path::Path;

use super::record::{Record, Source};
use crate::conversation::ConversationFlaw;
use crate::conversation::ending::FileState;
use crate::item::Item;
use crate::leftovers::{self, CopyKind, Leftover, RecordCopy};
use crate::store::RECORD;
use crate::{Store, disk, json, lock};

/// The temporary files and locks that writes have left in a folder.
#[derive(Debug, Default)]
pub(crate) struct StrayFiles {
    pub leftovers: Vec<Leftover>,
    pub stale_locks: Vec<String>,
    /// Whether a live writer holds the record's lock, so that a missing record may be about to appear.
    pub being_written: bool,
}

impl StrayFiles {
    pub(crate) fn of(folder: &Path) -> io::Result<Self> {
        let mut stray_files = Self::default();
        for entry in fs::read_dir(folder)? {
            stray_files.notice(folder, &entry?.file_name().to_string_lossy());
        }
        stray_files.stale_locks.sort();
        Ok(stray_files)
    }

    pub(crate) fn notice(&mut self, folder: &Path, name: &str) {
        if let Some(file) = name.strip_suffix(".json.lock") {
            match lock::state(&folder.join(name)) {
                lock::LockState::Stale => self.stale_locks.push(name.to_owned()),
                lock::LockState::Held => self.being_written |= RECORD.strip_suffix(".json") == Some(file),
                lock::LockState::Free => {}
            }
        } else {
            self.leftovers.extend(Leftover::from_name(name));
        }
    }
}

/// The state of a task's `history_item.json`.
#[derive(Debug, PartialEq)]
pub(crate) enum FileStatus {
    Sound,
    Absent,
    /// The file was read, but is not a valid record of this task.
    Damaged(String),
    /// The file could not be read, so its content may well be intact.
    Inaccessible(String),
}

/// A task's folder, as it was found.
#[derive(Debug)]
pub(crate) struct Folder {
    pub id: String,
    pub file: FileStatus,
    /// Whether a sound record begins with a byte order mark, which the extension cannot read.
    pub has_byte_order_mark: bool,
    pub stray_files: StrayFiles,
    /// A backup with no record and no new file beside it, which suggests that the task was deleted after a crash.
    pub lone_backup: Option<Box<RecordCopy>>,
    /// The conversation files that are missing, empty or damaged.
    pub conversation_flaws: Vec<ConversationFlaw>,
    /// Whether the conversation shows a request to the model. Filled in only if it had to be read.
    pub made_requests: bool,
    /// Whether the conversation shows a reply from the model. Filled in only if it had to be read.
    pub has_replies: bool,
    /// The state of the file with the messages that were sent to the model, from which the task is resumed.
    pub transcript: FileState,
}

impl Folder {
    /// Reads a task's folder, and also returns the best version of the task's record that the folder holds.
    pub(crate) fn read(store: &Store, id: &str, trim: fn(&mut Item)) -> (Self, Option<Record>) {
        let path = store.tasks.join(id);
        let mut record = read_record(&path, id);
        let stray_files = StrayFiles::of(&path).unwrap_or_default();
        if matches!(record, Err(FileStatus::Absent)) {
            // A write that was between its renames may have ended before the listing saw its lock.
            record = read_record(&path, id);
        }
        let mut folder = Self {
            id: id.to_owned(),
            file: FileStatus::Sound,
            has_byte_order_mark: false,
            stray_files,
            lone_backup: None,
            conversation_flaws: Vec::new(),
            made_requests: false,
            has_replies: false,
            transcript: FileState::default(),
        };
        match record {
            Ok((mut item, has_byte_order_mark)) => {
                trim(&mut item);
                return (Self { has_byte_order_mark, ..folder }, Some(Record::new(item, Source::File)));
            }
            Err(file) => folder.file = file,
        }
        let Some(copy) = leftovers::best_copy(&path, id, &folder.stray_files.leftovers) else {
            return (folder, None);
        };
        let deleted = copy.kind == CopyKind::Alone && folder.file == FileStatus::Absent && folder.is_lost();
        if deleted && !store.restoring.contains(id) {
            return (Self { lone_backup: Some(Box::new(copy)), ..folder }, None);
        }
        (folder, Some(Record::new(copy.item, Source::Leftover { name: copy.name, text: copy.text })))
    }

    /// Whether the task's record is certainly gone or damaged, rather than being written or inaccessible.
    pub(crate) fn is_lost(&self) -> bool {
        matches!(self.file, FileStatus::Absent | FileStatus::Damaged(_)) && !self.stray_files.being_written
    }

    pub(crate) fn has_leftover_record(&self) -> bool {
        self.stray_files.leftovers.iter().any(Leftover::is_of_record)
    }

    pub(crate) fn has_damaged_conversation(&self) -> bool {
        self.conversation_flaws.iter().any(|flaw| matches!(flaw.state, FileState::Damaged(_)))
    }

    pub(crate) fn has_flaw_in(&self, file: &str) -> bool {
        self.conversation_flaws.iter().any(|flaw| flaw.file == file)
    }
}

fn read_record(folder: &Path, id: &str) -> Result<(Item, bool), FileStatus> {
    match disk::read_file(&folder.join(RECORD)) {
        Ok(Some(bytes)) => {
            let item = Item::parse_in(id, &json::decode(&bytes)).map_err(FileStatus::Damaged)?;
            Ok((item, encoding_rs::Encoding::for_bom(&bytes).is_some()))
        }
        Ok(None) => Err(FileStatus::Absent),
        Err(error) => Err(FileStatus::Inaccessible(error.to_string())),
    }
}

//! Reads one folder of a store: a task's record, and the locks and leftovers around it.

use std::fs;
use std::io;
use std::path::Path;

use crate::item::Item;
use crate::leftovers::{self, Leftover, Survivor};
use crate::store::RECORD;
use crate::{disk, json, lock};

/// What writes have left in a folder.
#[derive(Debug, Default)]
pub(crate) struct Litter {
    pub leftovers: Vec<Leftover>,
    pub stale_locks: Vec<String>,
    /// Whether a live writer holds the record's lock, so that a missing record may be about to appear.
    pub being_written: bool,
}

impl Litter {
    pub(crate) fn of(folder: &Path) -> io::Result<Self> {
        let mut litter = Self::default();
        for entry in fs::read_dir(folder)? {
            litter.notice(folder, &entry?.file_name().to_string_lossy());
        }
        litter.stale_locks.sort();
        Ok(litter)
    }

    pub(crate) fn notice(&mut self, folder: &Path, name: &str) {
        if let Some(file) = name.strip_suffix(".json.lock") {
            match lock::state(&folder.join(name)) {
                lock::State::Stale => self.stale_locks.push(name.to_owned()),
                lock::State::Held => self.being_written |= RECORD.strip_suffix(".json") == Some(file),
                lock::State::Free => {}
            }
        } else {
            self.leftovers.extend(Leftover::from_name(name));
        }
    }
}

/// The state of a task's `history_item.json`.
#[derive(Debug, PartialEq)]
pub(crate) enum File {
    Sound,
    Absent,
    /// It was read, and is no record of this task.
    Damaged(String),
    /// It could not be read, so it may well be sound.
    Inaccessible(String),
}

/// A task's folder, as it was found.
#[derive(Debug)]
pub(crate) struct Folder {
    pub id: String,
    pub file: File,
    pub litter: Litter,
}

/// The best version of its record that a task's folder holds.
pub(crate) enum Found {
    File(Item),
    Leftover(Survivor),
    Nothing,
}

impl Folder {
    pub(crate) fn read(tasks: &Path, id: String, trim: fn(&mut Item)) -> (Self, Found) {
        let path = tasks.join(&id);
        let mut record = read_record(&path, &id);
        let litter = Litter::of(&path).unwrap_or_default();
        if matches!(record, Err(File::Absent)) {
            // A write that was between its renames may have ended before the listing saw its lock.
            record = read_record(&path, &id);
        }
        record.iter_mut().for_each(trim);
        let (file, found) = match record {
            Ok(item) => (File::Sound, Found::File(item)),
            Err(file) => (
                file,
                leftovers::best_copy(&path, &id, &litter.leftovers).map_or(Found::Nothing, Found::Leftover),
            ),
        };
        (Self { id, file, litter }, found)
    }
}

fn read_record(folder: &Path, id: &str) -> Result<Item, File> {
    match disk::unless_absent(fs::read(folder.join(RECORD))) {
        Ok(Some(bytes)) => Item::parse_in(id, &json::decode(&bytes)).map_err(File::Damaged),
        Ok(None) => Err(File::Absent),
        Err(error) => Err(File::Inaccessible(error.to_string())),
    }
}

//! The temporary files that the extension's writes leave behind when it dies, and which of them to trust.
//!
//! A write makes a new file, renames the target to a backup, and renames the new file into place. A crash between the
//! renames leaves the task with no record at all. Newer Zoo Code then restores the backup and deletes the new file,
//! whose write was never reported as done. batonlog makes the same choice, so that the result does not depend on which
//! program recovers first.

use std::cmp::Reverse;
use std::path::Path;

use crate::item::Item;
use crate::store::RECORD;
use crate::{disk, json};

/// The word that some releases put in a temporary file's name in place of the target's name.
const ANY_TARGET: &str = "safeWriteText";

/// The role of a temporary file. The more trusted sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Backup,
    New,
}

#[derive(Clone, Debug)]
pub(crate) struct Leftover {
    pub name: String,
    /// The file that this leftover was to become, or is a backup of. Some releases leave that out of the name.
    target: Option<String>,
    role: Role,
    ms: u64,
}

impl Leftover {
    /// Parses the names `.TARGET.ROLE_MS_RAND.tmp`, `.ROLE_TARGET_MS_RAND.tmp` and `.ROLE_MS_RAND.tmp`.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let stem = name.strip_suffix(".tmp").filter(|stem| stem.starts_with('.'))?;
        let (role, (before, after)) = [(Role::Backup, ".bak_"), (Role::New, ".new_")]
            .into_iter()
            .find_map(|(role, mark)| Some((role, stem.rsplit_once(mark)?)))?;
        let (target, stamp) = match after.find(".json_") {
            Some(at) => (&after[..at + ".json".len()], &after[at + ".json_".len()..]),
            None => (before.trim_start_matches('.'), after),
        };
        let target = (!matches!(target, "" | ANY_TARGET)).then(|| target.to_owned());
        Some(Self { name: name.to_owned(), target, role, ms: stamp.split('_').next()?.parse().ok()? })
    }

    pub(crate) fn is_of_record(&self) -> bool {
        self.target.as_deref() == Some(RECORD)
    }

    pub(crate) fn may_be_of(&self, file: &str) -> bool {
        self.target.as_deref().is_none_or(|target| target == file)
    }
}

/// How a leftover copy relates to a record that is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CopyKind {
    /// A backup beside a new file. The backup was the record when the writer died between its renames.
    Displaced,
    /// A backup with no new file. The write succeeded, so the record was deleted afterwards.
    Alone,
    /// A new file, which never was the record and which the extension may throw away.
    Unfinished,
}

/// A version of a task's record that survives in a leftover.
#[derive(Debug)]
pub(crate) struct RecordCopy {
    pub name: String,
    pub text: String,
    pub item: Item,
    pub kind: CopyKind,
}

/// The `leftovers` that may be copies of a file, the most trusted first.
pub(crate) fn candidates<'a>(file: &str, leftovers: &'a [Leftover]) -> Vec<&'a Leftover> {
    let mut copies: Vec<_> = leftovers.iter().filter(|leftover| leftover.may_be_of(file)).collect();
    copies.sort_by_key(|copy| (copy.role, Reverse(copy.ms)));
    copies
}

/// The latest backup of the record of `id` among the `leftovers` in `folder`, or else the latest new file.
/// A power cut can leave any of them empty or cut short, so each must parse.
pub(crate) fn best_copy(folder: &Path, id: &str, leftovers: &[Leftover]) -> Option<RecordCopy> {
    let copies = candidates(RECORD, leftovers);
    let has_new = copies.last()?.role == Role::New;
    copies.into_iter().find_map(|copy| {
        let text = json::decode(&disk::read_file(&folder.join(&copy.name)).ok()??).into_owned();
        let item = Item::parse_in(id, &text).ok()?;
        let kind = match copy.role {
            Role::Backup if has_new => CopyKind::Displaced,
            Role::Backup => CopyKind::Alone,
            Role::New => CopyKind::Unfinished,
        };
        Some(RecordCopy { name: copy.name.clone(), text, item, kind })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_releases_names_are_read() {
        for (name, target, role) in [
            (".history_item.json.bak_5_a.tmp", Some(RECORD), Role::Backup),
            (".history_item.json.bak_5.tmp", Some(RECORD), Role::Backup),
            (".ui_messages.json.new_5_a.tmp", Some("ui_messages.json"), Role::New),
            (".new_history_item.json_5_a.tmp", Some(RECORD), Role::New),
            (".new_5_a.tmp", None, Role::New),
            (".safeWriteText.bak_5_a.tmp", None, Role::Backup),
        ] {
            let leftover = Leftover::from_name(name).unwrap();
            assert_eq!((leftover.target.as_deref(), leftover.role, leftover.ms), (target, role, 5), "{name}");
        }
    }

    #[test]
    fn only_the_extensions_names_are_leftovers() {
        for name in [RECORD, "notes.tmp", "x.new_5_a.tmp", ".history_item.json.batonlog.tmp"] {
            assert!(Leftover::from_name(name).is_none(), "{name}");
        }
    }
}

//! The temporary files that the extension's writes leave behind when it dies, and which of them to trust.
//!
//! A write makes `.NAME.new_MS_RAND.tmp`, renames the target to `.NAME.bak_MS_RAND.tmp`, and renames the new
//! file into place. A crash between the renames leaves the task with no record at all.

use std::cmp::Reverse;
use std::fs;
use std::path::Path;

use crate::item::Item;
use crate::json;
use crate::lock::STALE_AFTER;
use crate::store::RECORD;

/// The role of a temporary file. Where times tie, a new file is the later version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Backup,
    New,
}

#[derive(Clone, Debug)]
pub(crate) struct Leftover {
    pub name: String,
    /// The file that it was to become, or once was. One release leaves that out of the name.
    target: Option<String>,
    role: Role,
    ms: u64,
}

impl Leftover {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let (target, stamp) = name.strip_suffix(".tmp")?.rsplit_once('.')?;
        let (role, rest) = stamp.split_once('_')?;
        let role = match role {
            "new" => Role::New,
            "bak" => Role::Backup,
            _ => return None,
        };
        let target = if target.is_empty() { None } else { Some(target.strip_prefix('.')?.to_owned()) };
        Some(Self { name: name.to_owned(), target, role, ms: rest.split('_').next()?.parse().ok()? })
    }

    pub(crate) fn is_of_record(&self) -> bool {
        self.target.as_deref() == Some(RECORD)
    }

    pub(crate) fn may_be_of_record(&self) -> bool {
        self.is_of_record() || self.target.is_none()
    }
}

/// A version of a task's record that survives in a leftover.
pub(crate) struct Survivor {
    pub name: String,
    pub text: String,
    pub item: Item,
}

/// The latest version of the record of `id` among the `leftovers` in `folder`. A power cut can leave any of
/// them empty or cut short, so each must parse.
pub(crate) fn best_copy(folder: &Path, id: &str, leftovers: &[Leftover]) -> Option<Survivor> {
    latest_first(leftovers).into_iter().find_map(|leftover| {
        let text = json::decode(&fs::read(folder.join(&leftover.name)).ok()?).into_owned();
        let item = Item::parse_in(id, &text).ok()?;
        Some(Survivor { name: leftover.name.clone(), text, item })
    })
}

fn latest_first(leftovers: &[Leftover]) -> Vec<&Leftover> {
    let mut order: Vec<_> = leftovers.iter().filter(|left| left.may_be_of_record()).collect();
    order.sort_by_key(|leftover| (Reverse(leftover.ms), leftover.role));
    // A write names its backup after its new file, yet the backup holds the older version.
    let mut at = 0;
    while let Some(&[backup, new]) = order.get(at..at + 2) {
        let one_write = (backup.role, new.role) == (Role::Backup, Role::New)
            && u128::from(backup.ms - new.ms) <= STALE_AFTER.as_millis();
        if one_write {
            order.swap(at, at + 1);
        }
        at += if one_write { 2 } else { 1 };
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(stamps: &[&str]) -> Vec<(Role, u64)> {
        let named = |stamp| Leftover::from_name(&format!(".{RECORD}.{stamp}_x1.tmp")).unwrap();
        let leftovers: Vec<_> = stamps.iter().map(named).collect();
        latest_first(&leftovers).iter().map(|leftover| (leftover.role, leftover.ms)).collect()
    }

    #[test]
    fn a_new_file_beats_its_own_backup_and_no_later_one() {
        use Role::{Backup, New};
        assert_eq!(order(&["bak_12", "new_10"]), [(New, 10), (Backup, 12)]);
        assert_eq!(order(&["new_10", "bak_10"]), [(New, 10), (Backup, 10)]);
        assert_eq!(order(&["new_10", "new_500", "bak_501"]), [(New, 500), (Backup, 501), (New, 10)]);
        assert_eq!(order(&["new_10", "bak_900000"]), [(Backup, 900_000), (New, 10)]);
    }

    #[test]
    fn only_the_extensions_names_are_leftovers() {
        assert!(Leftover::from_name(".new_5_a.tmp").is_some_and(|leftover| !leftover.is_of_record()));
        for name in [RECORD, "notes.tmp", "x.new_5_a.tmp", ".history_item.json.batonlog.tmp"] {
            assert!(Leftover::from_name(name).is_none(), "{name}");
        }
    }
}

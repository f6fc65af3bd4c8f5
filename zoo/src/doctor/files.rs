//! Findings about single files: records that are gone or damaged, locks, leftovers and lost values.

use super::{Finding, Kind, Severity};
use crate::History;
use crate::history::{File, Folder, Litter, Record};
use crate::item::Status;
use crate::store::RECORD;

/// A folder this large holds a conversation, which must have taken tokens.
const WORKED_BYTES_MIN: u64 = 100_000;
const RESTORE: &str = "`batonlog zoo repair STORE` puts it back.";

pub(super) fn examine(history: &History, findings: &mut Vec<Finding>) {
    for folder in &history.folders {
        findings.extend(lost_record(history, folder));
        litter(Some(&folder.id), &folder.litter, folder.file == File::Sound, findings);
    }
    litter(None, &history.litter, true, findings);
    for record in &history.records {
        findings.extend([lost_usage(record), lost_title(record), odd_fields(record)].into_iter().flatten());
    }
    lists(history, findings);
}

fn lost_record(history: &History, folder: &Folder) -> Option<Finding> {
    let found = |kind, message: String| Finding::new(kind, Some(&folder.id), message);
    let copy = history.restorable(folder).map(|(name, _)| name);
    Some(match (&folder.file, copy) {
        (File::Sound, _) => return None,
        (File::Inaccessible(reason), _) => {
            found(Kind::Unreadable, format!("Its {RECORD} cannot be opened: {reason}."))
                .hint("Check the permissions of the file and its folder.")
        }
        _ if folder.litter.being_written => found(Kind::BeingWritten, "Its record is being written.".into()),
        (File::Damaged(reason), Some(copy)) => found(
            Kind::Unreadable,
            format!("The history hides it, because {RECORD} is damaged: {reason}. {copy} has a copy."),
        )
        .hint(RESTORE)
        .related([copy]),
        (File::Damaged(reason), None) => {
            found(Kind::Unreadable, format!("The history hides it, because {RECORD} is damaged: {reason}."))
                .hint("No copy is left. Mend the file by hand, or restore it from a backup.")
        }
        (File::Absent, Some(copy)) => found(
            Kind::Vanished,
            format!("The history hides it, because {RECORD} is gone. {copy} has a copy."),
        )
        .hint(RESTORE)
        .related([copy]),
        (File::Absent, None) if history.record(&folder.id).is_some() => return None,
        (File::Absent, None) if folder.litter.leftovers.iter().any(|leftover| leftover.is_of_record()) => {
            found(
                Kind::Vanished,
                format!("The history hides it, because {RECORD} is gone. Its leftovers are damaged."),
            )
            .hint("No copy is left. Mend a leftover by hand, or restore the file from a backup.")
        }
        (File::Absent, None) => found(Kind::EmptyFolder, "Its folder has no record.".into()),
    })
}

/// Leftovers are harmless only beside a `sound` record. Otherwise they may be all that is left of it.
fn litter(task: Option<&str>, litter: &Litter, sound: bool, findings: &mut Vec<Finding>) {
    for lock in &litter.stale_locks {
        let message = format!("{lock} has not been touched for over 31 s, so its writer has probably died.");
        findings.push(
            Finding::new(Kind::StaleLock, task, message).hint("The next write removes it.").related([lock]),
        );
    }
    if sound && !litter.being_written && !litter.leftovers.is_empty() {
        let mut names: Vec<_> = litter.leftovers.iter().map(|leftover| &leftover.name).collect();
        names.sort();
        findings.push(
            Finding::new(Kind::TempFiles, task, "Unfinished writes left temporary files.").related(names),
        );
    }
}

fn lost_usage(record: &Record) -> Option<Finding> {
    let item = &record.item;
    if let Some(lost) = &record.lost_usage {
        let (usd, tokens) = (lost.value.usd, lost.value.tokens_in.saturating_add(lost.value.tokens_out));
        let message = format!(
            "Its cost and tokens were reset to 0. {} still has ${usd:.2} and {tokens} tokens.",
            lost.list
        );
        return Some(Finding::new(Kind::WipedUsage, Some(&item.id), message));
    }
    let worked = || item.size >= WORKED_BYTES_MIN || (item.summary.is_some() && item.lacks_title());
    (item.usage.is_zero() && worked()).then(|| {
        Finding::new(Kind::ZeroUsage, Some(&item.id), "It did work, yet shows no cost and no tokens.")
    })
}

fn lost_title(record: &Record) -> Option<Finding> {
    let message = match &record.lost_title {
        Some(lost) => format!("A placeholder stands for its prompt, which {} still has.", lost.list),
        None if record.item.lacks_title() => "A placeholder stands for its prompt.".into(),
        None => return None,
    };
    Some(Finding::new(Kind::PlaceholderTitle, Some(&record.item.id), message))
}

fn odd_fields(record: &Record) -> Option<Finding> {
    let item = &record.item;
    let status = matches!(item.status(), Status::Unknown(_)).then_some("status");
    let fields: Vec<&str> = item.odd_fields.iter().map(String::as_str).chain(status).collect();
    (!fields.is_empty()).then(|| {
        let message = format!(
            "The value of `{}` is not one that the extension writes, and is ignored.",
            fields.join("`, `")
        );
        Finding::new(Kind::OddField, Some(&item.id), message).related(fields)
    })
}

fn lists(history: &History, findings: &mut Vec<Finding>) {
    // Where tasks have files of their own, a damaged list hides none of them.
    let severity = if history.has_files { Severity::Warning } else { Severity::Error };
    for flaw in &history.list_flaws {
        findings.push(Finding { severity, ..Finding::new(Kind::Unreadable, None, flaw) });
    }
    if !history.deleted.is_empty() {
        let message = "An outdated list names tasks whose folders are gone.";
        findings.push(Finding::new(Kind::DeletedEntries, None, message).related(&history.deleted));
    }
    if let [task, others @ ..] = &history.under_repair[..] {
        let finding = Finding::new(
            Kind::RepairPending,
            Some(task),
            "The extension has begun to release it from its child.",
        );
        findings.push(finding.hint("Start the extension once, and it finishes that.").related(others));
    }
}

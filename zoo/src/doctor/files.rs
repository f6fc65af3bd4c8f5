//! Findings about files: records that are gone or damaged, conversations, locks, leftovers and lists.

use super::finding::{Finding, Kind};
use crate::conversation::ending::leftover_copy;
use crate::extension::KILO_HAS_MOVED;
use crate::history::{FileStatus, Folder, Record, Source, StrayFiles};
use crate::store::{API_MESSAGES, INDEX, RECORD, UI_MESSAGES};
use crate::{Extension, History};

pub(super) fn examine(history: &History, findings: &mut Vec<Finding>) {
    for folder in &history.folders {
        findings.extend(lost_record(history, folder));
        let lost = lost_conversations(history, folder);
        let is_sound = folder.file == FileStatus::Sound && lost.is_empty();
        findings.extend(lost);
        report_stray_files(Some(&folder.id), &folder.stray_files, is_sound, findings);
    }
    report_stray_files(None, &history.stray_files, true, findings);
    whole_store(history, findings);
}

fn lost_conversations(history: &History, folder: &Folder) -> Vec<Finding> {
    let found = |kind, file, message: String, hint| {
        let path = history.store.tasks.join(&folder.id);
        match leftover_copy(&path, file, &folder.stray_files.leftovers) {
            Some(copy) => Finding::new(kind, Some(&folder.id), format!("{message} {copy} has a copy."))
                .hint("Close the extension, and rename that copy, in the task's folder, to the lost file's name.")
                .related([file, copy]),
            None => Finding { hint, ..Finding::new(kind, Some(&folder.id), message).related([file]) },
        }
    };
    let unresumable = history.why_unresumable(folder).map(|why| {
        let hint = "Restore that file from a backup, or start a new task with the same prompt.";
        let message = format!("It cannot be resumed, because {API_MESSAGES} {why}.");
        found(Kind::Unresumable, API_MESSAGES, message, Some(hint))
    });
    let flaws =
        folder.conversation_flaws.iter().filter(|flaw| unresumable.is_none() || flaw.file != API_MESSAGES);
    let mut findings =
        Vec::from_iter(flaws.map(|flaw| found(Kind::BadConversation, flaw.file, flaw.sentence(), None)));
    findings.extend(unresumable);
    findings
}

fn lost_record(history: &History, folder: &Folder) -> Option<Finding> {
    let found = |kind, message: String| Finding::new(kind, Some(&folder.id), message);
    let (kind, cause) = match &folder.file {
        FileStatus::Sound if folder.has_byte_order_mark => {
            let message =
                format!("The extension cannot read its {RECORD}, which begins with a byte order mark.");
            return Some(
                found(Kind::Unreadable, message).hint("Save that file as UTF-8, with no byte order mark."),
            );
        }
        FileStatus::Sound => return None,
        FileStatus::Inaccessible(reason) => {
            let finding = found(Kind::Unreadable, format!("Its {RECORD} cannot be opened: {reason}."));
            return Some(finding.hint("Check what that file is, and its permissions and its folder's."));
        }
        _ if folder.stray_files.being_written => {
            return Some(found(Kind::BeingWritten, "Its record is being written.".into()));
        }
        FileStatus::Damaged(reason) => (Kind::Unreadable, format!("{RECORD} is damaged: {reason}")),
        FileStatus::Absent if history.has_files => (Kind::Vanished, format!("{RECORD} is gone")),
        FileStatus::Absent => (Kind::Vanished, "it has no record".into()),
    };
    let hidden = |more: &str| found(kind, format!("The history hides it, because {cause}.{more}"));
    if let Some(record) = history.replacement_for(folder) {
        let (copy, _) = record.source.copy()?;
        let finding = match record.source {
            Source::List { .. } if !history.has_files => return None,
            Source::List { name: INDEX, .. } if history.extension == Some(Extension::Roo) => {
                found(kind, format!("Its {cause}. Roo Code still shows it, from {INDEX}.")).downgraded()
            }
            Source::Conversation { .. } if history.has_lost_cost(record) => {
                hidden(" Its conversation is left, but its cost is unknown.")
            }
            Source::Conversation { .. } => {
                let bound = if folder.has_flaw_in(UI_MESSAGES) { "at least " } else { "" };
                hidden(&format!(" Its conversation is left, and cost {bound}${:.2}.", record.item.usage.usd))
            }
            _ => hidden(&format!(" {copy} has a copy.")),
        };
        return Some(finding.hint(way_back(history, record)).related([copy]));
    }
    Some(if let Some(backup) = &folder.lone_backup {
        found(Kind::LoneBackup, "Only a backup of its record is left, so it was probably deleted.".into())
            .hint("If it was not, `batonlog zoo repair STORE --restore=TASK` brings it back.")
            .related([&backup.name])
    } else if kind == Kind::Unreadable {
        hidden("").hint("No copy is left. Mend the file by hand, or restore it from a backup.")
    } else if folder.has_leftover_record() {
        hidden(" Its leftovers are damaged.")
            .hint("No copy is left. Mend a leftover by hand, or restore the file from a backup.")
    } else if folder.has_damaged_conversation() {
        hidden(" Its conversation is damaged.").hint("Restore its folder from a backup, or delete that.")
    } else {
        found(Kind::EmptyFolder, "Its folder has no record.".into())
    })
}

fn way_back(history: &History, record: &Record) -> &'static str {
    if !history.has_files && history.extension == Some(Extension::Kilo) {
        "Kilo Code's list is never written, but `batonlog zoo import STORE` takes the task."
    } else if record.is_rebuilt() {
        "`batonlog zoo repair STORE` rebuilds the record."
    } else {
        "`batonlog zoo repair STORE` puts it back."
    }
}

/// Reports stale locks and temporary files. Temporary files are harmless only in a `sound` folder: otherwise they
/// may be the only copy of a record or a conversation.
fn report_stray_files(
    task: Option<&str>,
    stray_files: &StrayFiles,
    sound: bool,
    findings: &mut Vec<Finding>,
) {
    for lock in &stray_files.stale_locks {
        let message = format!("{lock} has not been touched for over 31 s, so its writer has probably died.");
        findings.push(
            Finding::new(Kind::StaleLock, task, message).hint("The next write removes it.").related([lock]),
        );
    }
    if sound && !stray_files.being_written && !stray_files.leftovers.is_empty() {
        let mut names: Vec<_> = stray_files.leftovers.iter().map(|leftover| &leftover.name).collect();
        names.sort();
        findings.push(
            Finding::new(Kind::TempFiles, task, "Unfinished writes left temporary files.").related(names),
        );
    }
}

fn whole_store(history: &History, findings: &mut Vec<Finding>) {
    if history.extension == Some(Extension::Kilo) {
        findings.push(Finding::new(Kind::OlderHistory, None, KILO_HAS_MOVED));
    }
    findings.extend(
        history.unlinked_delegations().map(|text| Finding::new(Kind::UnlinkedDelegations, None, text)),
    );
    for flaw in &history.list_flaws {
        let finding = Finding::new(Kind::Unreadable, None, flaw);
        // Where tasks have files of their own, a damaged list hides none of them.
        findings.push(if history.has_files { finding.downgraded() } else { finding });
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

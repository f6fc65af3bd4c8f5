//! Revises the findings by what the ledger knows: which tasks are running, and which results wait to be taken.

use super::finding::{Finding, Kind};
use crate::History;
use crate::ledger_view::LedgerView;

pub(super) fn revise(history: &History, ledger: &LedgerView, findings: Vec<Finding>) -> Vec<Finding> {
    let mut findings =
        Vec::from_iter(findings.into_iter().filter_map(|found| revised(history, ledger, found)));
    for item in history.records.iter().map(|record| &record.item) {
        if let Some(child) = ledger.untaken(item).filter(|_| !ledger.is_running(&item.id)) {
            let message = format!("The ledger has the result of {child}, which this task has not taken.");
            let finding = Finding::new(Kind::UntakenResult, Some(&item.id), message).related([child]);
            findings.push(finding.hint("Open this task from the history, which hands the result back."));
        }
    }
    findings
}

pub(super) fn unreadable(error: &batonlog::Error) -> Finding {
    let message = format!("The ledger beside the store cannot be read, so any task may be running: {error}.");
    Finding::new(Kind::UnreadableLedger, None, message).hint("`batonlog verify --ledger LEDGER` says more.")
}

fn revised(history: &History, ledger: &LedgerView, found: Finding) -> Option<Finding> {
    let Some(task) = found.task.as_deref() else { return Some(found) };
    let is_untaken = history.record(task).is_some_and(|record| ledger.untaken(&record.item).is_some());
    match found.kind {
        // A window marks a task active before it runs, so a pending delegation goes through. Zoo Code reads no index.
        Kind::PendingDelegation | Kind::StaleIndex => None,
        Kind::Unresumable if ledger.is_deleted(task) || ledger.is_running(task) => None,
        Kind::Vanished | Kind::LoneBackup if ledger.is_deleted(task) => {
            let message = "It was deleted, and the rest of its folder remains.";
            Some(Finding::new(Kind::EmptyFolder, Some(task), message))
        }
        Kind::Orphan | Kind::PendingFinish if ledger.is_busy(task) => None,
        Kind::AwaitingCompleted | Kind::AwaitingMissing | Kind::StalePointer
            if is_untaken || ledger.is_busy(task) =>
        {
            None
        }
        Kind::AwaitingCompleted => Some(
            found.downgraded().hint("Open it from the history, and its window settles that with the ledger."),
        ),
        Kind::AwaitingMissing => Some(
            found
                .downgraded()
                .hint("Put back any folder that is away, or open the task and go on without it."),
        ),
        Kind::DeadChain if ledger.is_busy(task) || found.related.iter().any(|task| ledger.is_busy(task)) => {
            None
        }
        Kind::DeadChain => {
            let last = found.related.last()?;
            let message = format!(
                "{task} waits on a chain that ends at {last}, and no window runs any of it. With the ledger, that \
                 blocks nothing."
            );
            let hint = "Resume the last task, or open this one and delegate again.";
            Some(Finding { message, ..found.downgraded().hint(hint) })
        }
        _ => Some(found),
    }
}

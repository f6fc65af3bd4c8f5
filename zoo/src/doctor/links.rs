//! Findings about the links between tasks: who waits on whom, and whose child is whose.

use std::collections::HashSet;

use super::finding::{Finding, Kind};
use crate::chains::{DeadChain, cycles};
use crate::history::FileStatus;
use crate::item::{Item, Status};
use crate::{Extension, History};

/// A message names at most this many tasks of a chain or a cycle. `related` has them all.
const NAMED_MAX: usize = 4;

/// Adds the findings about links. Returns, for each record, whether that task waits inside a dead chain.
pub(super) fn examine(history: &History, findings: &mut Vec<Finding>) -> Vec<bool> {
    let mut stuck = vec![false; history.records.len()];
    for chain in history.dead_chains() {
        for &at in chain.between.iter().chain([&chain.blocked]) {
            stuck[at] = true;
        }
        findings.push(dead_chain(history, &chain));
    }
    report_cycles(history, findings);
    for item in history.records.iter().map(|record| &record.item) {
        let found = [awaited_child(history, item), parent(history, item), deleted_children(history, item)];
        findings.extend(found.into_iter().flatten().chain(stale_pointer(history, item)));
    }
    stuck
}

fn ids<'a>(history: &'a History, indexes: &[usize]) -> Vec<&'a str> {
    indexes.iter().map(|&at| history.item(at).id.as_str()).collect()
}

fn name_some(ids: &[&str], joint: &str) -> String {
    match ids.len().saturating_sub(NAMED_MAX) {
        0 => ids.join(joint),
        more => format!("{}{joint}{more} more", ids[..NAMED_MAX].join(joint)),
    }
}

fn dead_chain(history: &History, chain: &DeadChain) -> Finding {
    let (blocked, last) = (&history.item(chain.blocked).id, history.item(chain.last));
    let between = ids(history, &chain.between);
    let direct = chain.between.last().is_some_and(|&at| history.item(at).awaited() == Some(&last.id));
    let link = if direct && between.len() <= NAMED_MAX { "which waits on" } else { "ending at" };
    let waits =
        format!("{blocked} waits on {}, {link} {}", name_some(&between, ", which waits on "), last.id);
    let message = match chain.active {
        Some(active) => format!(
            "{waits}. {} is marked active though it waits, as a cancellation leaves it. Unless one of them is \
             running, {blocked} cannot delegate again.",
            history.item(active).id
        ),
        None => format!(
            "{waits}, which is marked interrupted. Unless one of them is running, {blocked} can never delegate \
             again, even after a restart."
        ),
    };
    let hint = if last.loops_on_resuming() {
        "Free the chain with `batonlog zoo repair STORE`."
    } else if history.records[chain.last].has_unapproved_result() {
        "Approve the last task's result and let each finish. `batonlog zoo repair STORE` frees the chain without it."
    } else {
        "Resume the last task and let each finish, or free the chain with `batonlog zoo repair STORE`."
    };
    Finding::new(Kind::DeadChain, Some(blocked), message)
        .hint(hint)
        .related(between.into_iter().chain([&*last.id]))
}

fn report_cycles(history: &History, findings: &mut Vec<Finding>) {
    let waiting = cycles(&history.links(Item::awaited));
    let descent = cycles(&history.links(|item| item.parent.as_deref()));
    let waiting = waiting
        .iter()
        .map(|cycle| (cycle, "waits on itself", "Remove `awaitingChildId` from one of the records."));
    let descent = descent
        .iter()
        .map(|cycle| (cycle, "is its own ancestor", "Remove `parentTaskId` from one of the records."));
    let mut reported = HashSet::new();
    for (cycle, what, hint) in waiting.chain(descent).filter(|(cycle, ..)| reported.insert(cycle[0])) {
        let ids = ids(history, cycle);
        let message = match &ids[1..] {
            [] => format!("It {what}."),
            others => format!("It {what}, by way of {}.", name_some(others, " and ")),
        };
        findings.push(
            Finding::new(Kind::Cycle, Some(ids[0]), message).hint(hint).related(ids[1..].iter().copied()),
        );
    }
}

fn awaited_child(history: &History, item: &Item) -> Option<Finding> {
    if !history.waits_on_nothing(item) {
        return None;
    }
    let (kind, message) = match item.awaited() {
        None => (Kind::AwaitingMissing, "It is marked delegated, but names no child to wait for.".into()),
        Some(child) if history.index_of(child).is_some() => {
            (Kind::AwaitingCompleted, format!("It still waits on {child}, which has completed."))
        }
        Some(child) => (Kind::AwaitingMissing, format!("It waits on {child}, {}.", absence(history, child))),
    };
    let hint = match history.extension {
        Some(Extension::Zoo) => {
            "Close every window and start the extension again: its start-up releases the task."
        }
        _ => "`batonlog zoo repair STORE` releases it.",
    };
    Some(Finding::new(kind, Some(&item.id), message).hint(hint).related(&item.awaiting))
}

/// Why a task has no record, as a clause.
fn absence(history: &History, id: &str) -> &'static str {
    match history.folder(id).map(|folder| &folder.file) {
        None => "which is not in this store",
        Some(FileStatus::Absent) => "which has no record",
        Some(_) => "whose record cannot be read",
    }
}

fn parent(history: &History, item: &Item) -> Option<Finding> {
    let id = item.parent.as_deref()?;
    let found = |kind, message: String| Finding::new(kind, Some(&item.id), message).related([id]);
    let Some(parent) = history.record(id).map(|record| &record.item) else {
        return Some(found(Kind::MissingParent, format!("Its parent is {id}, {}.", absence(history, id))));
    };
    // Records from before there were statuses say nothing about who has finished.
    let tracked = item.written_status.is_some() || parent.written_status.is_some();
    let unfinished = tracked && matches!(item.status(), Status::Active | Status::Delegated);
    (unfinished && parent.awaiting.as_ref() != Some(&item.id)).then(|| {
        let status = item.status().name();
        found(Kind::Orphan, format!("It is marked {status}, but its parent {id} does not wait for it, and will not get its result."))
    })
}

fn deleted_children(history: &History, item: &Item) -> Option<Finding> {
    let gone = |child: &&String| {
        history.index_of(child).is_none()
            && !(Some(child.as_str()) == item.awaited() && *item.status() == Status::Delegated)
    };
    let gone: Vec<&String> = item.children.iter().filter(gone).collect();
    (!gone.is_empty()).then(|| {
        let message = format!("No record is left of {} of its {} children.", gone.len(), item.children.len());
        Finding::new(Kind::DeletedChildren, Some(&item.id), message).related(gone)
    })
}

fn stale_pointer(history: &History, item: &Item) -> Option<Finding> {
    let child = item.awaiting.as_ref().or(item.delegated_to.as_ref())?;
    (*item.status() != Status::Delegated && history.awaited_child(item).is_none()).then(|| {
        Finding::new(
            Kind::StalePointer,
            Some(&item.id),
            format!("It is not delegated, but still points at {child}."),
        )
        .related([child])
    })
}

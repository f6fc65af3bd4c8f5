//! Diagnoses a store: lists its problems, worst first.
//!
//! A store has no owner or heartbeat, so a status there never proves that a task is dead. Findings say what
//! the records are marked as, and leave the rest to the user. A ledger beside the store does know.

mod files;
mod finding;
mod ledger;
mod links;
mod tasks;

use std::path::PathBuf;

pub use finding::{Finding, Kind, Severity};
use serde::Serialize;

use crate::item::Status;
use crate::{Extension, History};

/// The result of examining a store.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The `tasks/` folder.
    #[serde(serialize_with = "crate::json::path")]
    pub store: PathBuf,
    /// The extension that uses the store, if known.
    pub extension: Option<Extension>,
    /// Whether `extension` was only guessed from the contents of the records.
    pub guessed: bool,
    /// How many tasks have a record that can be read.
    pub tasks: usize,
    /// Whether the store has tasks but no conversation file, so that nothing shows which can be resumed.
    pub lacks_conversations: bool,
    /// The problems, sorted by severity, then kind, then task.
    pub findings: Vec<Finding>,
    /// The healthy delegations, for a user who wonders why a task is not moving.
    pub waits: Vec<Wait>,
    /// The tasks that live windows are running, or `None` if there is no ledger to tell.
    pub running: Option<Vec<String>>,
    /// The ledger beside the store, if there is one.
    #[serde(skip)]
    pub ledger: Option<PathBuf>,
}

/// A task that waits on a child, with nothing wrong between the two.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Wait {
    /// The task that waits.
    pub task: String,
    /// The child that the task waits on.
    pub child: String,
    /// True if the child is marked interrupted, which lets the task delegate again. False if the child is active.
    pub interrupted: bool,
}

impl Diagnosis {
    /// Whether anything blocks a task or hides one.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }
}

impl History {
    /// Examines the records, their links, the other files in the store, and any ledger beside it.
    pub fn diagnose(&self) -> Diagnosis {
        let mut findings = Vec::new();
        files::examine(self, &mut findings);
        tasks::examine(self, &mut findings);
        let stuck = links::examine(self, &mut findings);
        let view = self
            .ledger_view()
            .and_then(|view| view.map_err(|error| findings.push(ledger::unreadable(&error))).ok());
        if let Some(view) = &view {
            findings = ledger::revise(self, view, findings);
        }
        let goes_on = |item| {
            view.as_ref().is_some_and(|view| view.untaken(item).is_some() || view.is_running(&item.id))
        };
        findings.sort_by(|a, b| (a.severity, a.kind, &a.task).cmp(&(b.severity, b.kind, &b.task)));
        let free = self.records.iter().zip(stuck).filter(|(record, stuck)| !stuck && !goes_on(&record.item));
        let waits = free.filter_map(|(record, _)| {
            let below = &self.records[self.awaited_child(&record.item)?];
            let child = &below.item;
            // A child with a pending action has its own finding and hint, so it is not listed as a healthy wait.
            let plain = !below.has_unapproved_result()
                && !child.loops_on_resuming()
                && self.folder(&child.id).is_none_or(|folder| self.why_unresumable(folder).is_none());
            (plain && matches!(child.status(), Status::Active | Status::Interrupted)).then(|| Wait {
                task: record.item.id.clone(),
                child: child.id.clone(),
                interrupted: *child.status() == Status::Interrupted,
            })
        });
        let extension = if view.is_some() { Some(Extension::Zoo) } else { self.extension };
        Diagnosis {
            store: self.store.tasks.clone(),
            extension,
            guessed: view.is_none() && self.extension != self.store.extension,
            tasks: self.records.len(),
            lacks_conversations: !self.has_conversations && !self.records.is_empty(),
            findings,
            waits: waits.collect(),
            running: view.map(|view| view.running),
            ledger: self.store.ledger(),
        }
    }
}

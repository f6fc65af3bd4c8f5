//! Diagnoses a store: lists its problems, worst first.
//!
//! A store has no owner or heartbeat, so a status there never proves that a task is dead. Findings say what
//! the records are marked as, and leave the rest to the user.

mod files;
mod finding;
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
    /// The problems, sorted by severity, then kind, then task.
    pub findings: Vec<Finding>,
    /// The healthy delegations, for a user who wonders why a task is not moving.
    pub waits: Vec<Wait>,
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
    /// Examines the records, their links, and the other files in the store.
    pub fn diagnose(&self) -> Diagnosis {
        let mut findings = Vec::new();
        files::examine(self, &mut findings);
        tasks::examine(self, &mut findings);
        let stuck = links::examine(self, &mut findings);
        findings.sort_by(|a, b| (a.severity, a.kind, &a.task).cmp(&(b.severity, b.kind, &b.task)));
        let free = self.records.iter().zip(stuck).filter(|(_, stuck)| !stuck);
        let waits = free.filter_map(|(record, _)| {
            let child = self.item(self.awaited_child(&record.item)?);
            // A child with a pending action has its own finding and hint, so it is not listed as a healthy wait.
            let plain = !child.has_unapproved_result() && !child.loops_on_resuming();
            (plain && matches!(child.status(), Status::Active | Status::Interrupted)).then(|| Wait {
                task: record.item.id.clone(),
                child: child.id.clone(),
                interrupted: *child.status() == Status::Interrupted,
            })
        });
        Diagnosis {
            store: self.store.tasks.clone(),
            extension: self.extension,
            guessed: self.extension != self.store.extension,
            tasks: self.records.len(),
            findings,
            waits: waits.collect(),
        }
    }
}

//! What needs a person, worst first.

use std::collections::HashSet;

use batonlog::{Cause, HandoffState, Snapshot, TaskId};
use serde::Serialize;

use super::rows::Rows;
use crate::describe::evidence;
use crate::describe::remedies::{self, Step};
use crate::failure::Failure;
use crate::reading::Reading;
use crate::ui::{counted, visible};

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    /// Work is held up, or history is lost.
    Error,
    Notice,
}

#[derive(Serialize)]
pub struct Problem {
    severity: Severity,
    heading: String,
    task: Option<usize>,
    text: String,
    steps: Vec<Step>,
}

pub fn find(reading: &Reading, snapshot: &Snapshot, rows: &Rows) -> Result<Vec<Problem>, Failure> {
    let glance = |id: &TaskId| snapshot.row(id).map(|row| row.map(|task| task.glance()));
    let program = reading.program();
    let plain = |severity, heading: &str, task, text: &str| Problem {
        severity,
        heading: heading.into(),
        task,
        text: text.lines().map(visible).collect::<Vec<_>>().join("\n"),
        steps: Vec::new(),
    };
    let mut problems = Vec::new();
    problems.extend(
        reading.damage().map(|damage| plain(Severity::Error, "The history is cut short", None, &damage)),
    );

    let recovery = snapshot.recovery()?;
    let mut explain = |severity, heading: &str, id: &TaskId| -> Result<(), Failure> {
        let Some(row) = rows.index(id) else { return Ok(()) };
        let why = snapshot.why(id)?;
        let steps = program.iter().flat_map(|program| remedies::steps(program, id, &why));
        let steps = steps.map(|step| Step { command: visible(&step.command), ..step }).collect();
        problems.push(Problem { steps, ..plain(severity, heading, Some(row), &rows.ids.shorten(&why.text)) });
        Ok(())
    };
    for handoff in recovery.handoffs.iter().filter(|handoff| handoff.state == HandoffState::InDoubt) {
        explain(Severity::Error, "Handoff in doubt", &handoff.parent)?;
    }
    let mut explained = HashSet::new();
    for dead in &recovery.dead_chains {
        // A page for a subtree may start part of the way down a chain.
        let highest = [&dead.task].into_iter().chain(&dead.chain).find(|id| rows.index(id).is_some());
        if let Some(id) = highest
            && glance(id)?.is_some_and(|task| task.awaiting > 0)
        {
            explain(Severity::Error, "Dead chain", id)?;
            explained.extend(&dead.chain);
        }
    }
    for id in recovery.resumable.iter().filter(|id| !explained.contains(id)) {
        if glance(id)?.is_some_and(|task| task.handoff.is_none()) {
            explain(Severity::Notice, "Interrupted", id)?;
        }
    }

    for child in snapshot.handoffs(HandoffState::Degraded)? {
        if let (Some(row), Some(verdict)) = (rows.index(&child), snapshot.handoff(&child)?.verdict)
            && glance(&child)?.is_some_and(|task| task.cause == Some(Cause::Degraded))
        {
            let text = format!(
                "{}. The child is kept, detached.",
                evidence::finding(verdict, HandoffState::Degraded)
            );
            problems.push(plain(Severity::Notice, "Degraded handoff", Some(row), &text));
        }
    }
    for unheard in &recovery.unacknowledged {
        let unowned = glance(&unheard.task)?.is_some_and(|task| task.owner.is_none());
        if let Some(row) = rows.index(&unheard.task).filter(|_| unowned) {
            let text = format!(
                "Its inbox holds {} that no host has acknowledged.",
                counted(unheard.inbox.len(), "answer")
            );
            problems.push(plain(Severity::Notice, "Unread results", Some(row), &text));
        }
    }
    Ok(problems)
}

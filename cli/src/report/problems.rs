//! What needs a person, worst first.

use std::collections::HashSet;

use batonlog_core::{Cause, HandoffState, Host, HostId, TaskId, View};
use batonlog_replay::plan_recovery;
use serde::Serialize;

use super::Rows;
use crate::describe::evidence;
use crate::describe::remedies::{self, Step};
use crate::failure::Failure;
use crate::snapshot::Snapshot;
use crate::source::Source;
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

pub fn find(source: &Source, snapshot: &Snapshot, rows: &Rows) -> Result<Vec<Problem>, Failure> {
    let state = &snapshot.state;
    let program = source.program();
    let plain = |severity, heading: &str, task, text: &str| Problem {
        severity,
        heading: heading.into(),
        task,
        text: text.lines().map(visible).collect::<Vec<_>>().join("\n"),
        steps: Vec::new(),
    };
    let mut problems = Vec::new();
    problems.extend(
        source.damage().map(|damage| plain(Severity::Error, "The history is cut short", None, &damage)),
    );

    // No command is supposed, so the caller does not matter.
    let recovery = plan_recovery(state, &Host::new(HostId::default(), "report".into(), 0), &[])?;
    let mut explain = |severity, heading: &str, id: &TaskId| -> Result<(), Failure> {
        let Some(row) = rows.index(id) else { return Ok(()) };
        let why = state.why(id)?;
        let steps = program.iter().flat_map(|program| remedies::steps(program, id, &why));
        let steps = steps.map(|step| Step { command: visible(&step.command), ..step }).collect();
        problems
            .push(Problem { steps, ..plain(severity, heading, Some(row), &snapshot.ids.shorten(&why.text)) });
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
            && !state.linked(id)?.awaiting.is_empty()
        {
            explain(Severity::Error, "Dead chain", id)?;
            explained.extend(&dead.chain);
        }
    }
    for id in recovery.resumable.iter().filter(|id| !explained.contains(id)) {
        if state.linked(id)?.handoff.is_none() {
            explain(Severity::Notice, "Interrupted", id)?;
        }
    }

    for handoff in state.all_handoffs()?.iter().filter(|handoff| handoff.state == HandoffState::Degraded) {
        if let (Some(row), Some((verdict, _))) = (rows.index(&handoff.child), &handoff.finding)
            && state.linked(&handoff.child)?.cause() == Some(Cause::Degraded)
        {
            let text =
                format!("{}. The child is kept, detached.", evidence::finding(*verdict, handoff.state));
            problems.push(plain(Severity::Notice, "Degraded handoff", Some(row), &text));
        }
    }
    for unheard in &recovery.unacknowledged {
        let task = state.linked(&unheard.task)?;
        if let Some(row) = rows.index(&task.id).filter(|_| task.owner().is_none()) {
            let text = format!(
                "Its inbox holds {} that no host has acknowledged.",
                counted(task.inbox.len(), "answer")
            );
            problems.push(plain(Severity::Notice, "Unread results", Some(row), &text));
        }
    }
    Ok(problems)
}

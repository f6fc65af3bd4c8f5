//! Collects from the log what a task's span needs beyond the task's row: span events, the model and cached tokens.

use std::collections::{HashMap, VecDeque};

use batonlog_core::{Cause, Commit, Event, Moment, Name, Spent, TaskId, View};

use crate::{Result, Snapshot};

/// The most events in a span, which is OpenTelemetry's own default.
const EVENTS_MAX: usize = 128;

#[derive(Clone, Default)]
pub(super) struct SpanNotes {
    pub events: VecDeque<SpanEvent>,
    pub events_dropped: u32,
    /// The model of the last charge that named one.
    pub model: Option<Name>,
    pub tokens_cached: u64,
    pub sequel: Option<Sequel>,
}

/// Why a task whose span has been exported gets another beneath it: it was reopened, or charged after it had ended.
#[derive(Clone, Copy)]
pub(super) struct Sequel {
    pub at: Moment,
    pub spent_before: Spent,
    pub is_a_late_charge: bool,
}

/// A span event.
#[derive(Clone)]
pub(super) struct SpanEvent {
    pub kind: &'static str,
    pub at: Moment,
    pub details: Vec<(&'static str, String)>,
}

/// Adds the next commit's events to the notes. The snapshot must already include that commit.
pub(super) fn take(
    notes: &mut HashMap<TaskId, SpanNotes>,
    commit: &Commit,
    snapshot: &Snapshot,
    texts: bool,
) -> Result<()> {
    for event in &commit.events {
        let (task, mut details) = match event {
            Event::Charged { task, tokens_cached, model, .. } => {
                let notes = notes.entry(task.clone()).or_default();
                notes.tokens_cached = notes.tokens_cached.saturating_add(*tokens_cached);
                notes.model = model.clone().or(notes.model.take());
                continue;
            }
            // An import gives a total.
            Event::Imported { task, tokens_cached: total @ 1.., .. } => {
                notes.entry(task.clone()).or_default().tokens_cached = *total;
                continue;
            }
            Event::Killed { task, cause, .. } | Event::Interrupted { task, cause, .. } => {
                (task.clone(), vec![("cause", cause.to_string())])
            }
            Event::Suspended { task, reason, .. } => (
                task.clone(),
                reason.iter().filter(|_| texts).map(|reason| ("reason", reason.to_string())).collect(),
            ),
            Event::Resumed { task, .. } | Event::Released { task, .. } | Event::Severed { task, .. } => {
                (task.clone(), Vec::new())
            }
            Event::Started { task, queued: true, .. } => {
                (task.clone(), vec![("cause", Cause::NotStarted.to_string())])
            }
            Event::Retried { task, .. } => (task.clone(), Vec::new()),
            Event::Asked { task, question, text, .. } => {
                let text = text.iter().filter(|_| texts).map(|text| ("text", text.to_string()));
                (task.clone(), [("question", question.to_string())].into_iter().chain(text).collect())
            }
            // The value of an answer or a step can be larger than the longest line that a collector reads.
            Event::Answered { task, question, by, .. } => {
                let by = by.iter().map(|by| ("by", by.to_string()));
                (task.clone(), [("question", question.to_string())].into_iter().chain(by).collect())
            }
            Event::StepBegun { task, name, .. } | Event::StepDone { task, name, .. } => {
                (task.clone(), vec![("step", name.to_string())])
            }
            // A handoff's events go on the parent's span, since the child may never be made.
            Event::CommitFailed { task, .. }
            | Event::Doubted { task, .. }
            | Event::Aborted { task, .. }
            | Event::Reconciled { task, .. } => {
                let Some(handoff) = snapshot.state().handoff(task)? else { continue };
                (handoff.parent.clone(), vec![("child", task.to_string())])
            }
            _ => continue,
        };
        if let Event::Reconciled { verdict, state, .. } = event {
            details.extend([("verdict", verdict.to_string()), ("state", state.to_string())]);
        }
        let (notes, at) =
            (notes.entry(task).or_default(), Moment { position: commit.position, time: commit.time });
        notes.events.push_back(SpanEvent { kind: event.kind(), at, details });
        if notes.events.len() > EVENTS_MAX {
            // Finished steps go first, so that a long run of them pushes out no crash and no question.
            let oldest = notes.events.iter().take(EVENTS_MAX).position(|event| event.kind == "step-done");
            notes.events.remove(oldest.unwrap_or(0));
            notes.events_dropped = notes.events_dropped.saturating_add(1);
        }
    }
    Ok(())
}

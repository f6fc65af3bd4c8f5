//! Writes a task as a span, in OTLP's JSON: ids are hex, 64-bit integers are strings, and enums are numbers.

use std::fmt::Display;

use batonlog_core::{Outcome, Position, Time, Usd};
use batonlog_projections::TaskRow;
use serde_json::{Value, json};

use super::notes::{Sequel, SpanEvent, SpanNotes};
use crate::{Result, Snapshot};

const KIND_INTERNAL: u8 = 1;
const STATUS_ERROR: u8 = 2;

pub(super) fn of(snapshot: &Snapshot, task: &TaskRow, notes: SpanNotes, texts: bool) -> Result<Value> {
    // Task ids such as "main" repeat across ledgers, so the root's creation time goes into every span id.
    let born = snapshot.row(task.root())?.as_ref().unwrap_or(task).created().time;
    let hash = |id: &str, sequel_at: Position| {
        blake3::hash(&[&born.micros().to_le_bytes(), &sequel_at.to_le_bytes(), id.as_bytes()].concat())
            .to_hex()
    };
    let (own, parent, start) = match notes.sequel {
        Some(Sequel { at, .. }) => (hash(task.id(), at.position), Some(task.id()), at.time),
        None => (hash(task.id(), 0), task.parent(), task.created().time),
    };
    let outcome = task.glance().outcome;
    let end = if outcome.is_some() { task.since().time } else { snapshot.now() };
    let mut attributes = attributes(task, &notes);
    if texts {
        attributes.extend(snapshot.title(task)?.map(|title| text("batonlog.title", title)));
        attributes.extend(snapshot.result(task)?.map(|result| text("batonlog.result", result)));
        attributes.extend(
            snapshot
                .reason(task)?
                .filter(|_| outcome.is_some())
                .map(|reason| text("batonlog.reason", reason)),
        );
    }
    // The task's first span has its error, which a late charge must not count again.
    let is_a_late_charge = notes.sequel.is_some_and(|sequel| sequel.is_a_late_charge);
    let error = outcome
        .filter(|outcome| !is_a_late_charge && matches!(outcome, Outcome::Failure | Outcome::TimedOut));
    attributes.extend(error.map(|outcome| text("error.type", outcome)));
    Ok(json!({
        "traceId": &hash(task.root(), 0)[32..],
        "spanId": &own[..16],
        "parentSpanId": parent.map(|parent| hash(parent, 0)[..16].to_owned()).unwrap_or_default(),
        "name": task.context().mode.as_ref().map_or("invoke_agent".into(), |mode| format!("invoke_agent {mode}")),
        "kind": KIND_INTERNAL,
        "startTimeUnixNano": nanos(start),
        "endTimeUnixNano": nanos(end.max(start)),
        "attributes": attributes,
        "events": notes.events.iter().map(event).collect::<Vec<_>>(),
        "droppedEventsCount": notes.events_dropped,
        "status": error.map_or(json!({}), |outcome| json!({"code": STATUS_ERROR, "message": outcome})),
    }))
}

fn attributes(task: &TaskRow, notes: &SpanNotes) -> Vec<Value> {
    let glance = task.glance();
    let spent = task.spent().minus(notes.sequel.map(|sequel| sequel.spent_before).unwrap_or_default());
    let words = [
        ("gen_ai.operation.name", Some("invoke_agent")),
        ("gen_ai.agent.name", glance.mode.as_deref()),
        ("gen_ai.conversation.id", Some(task.root().as_str())),
        ("gen_ai.request.model", notes.model.as_deref()),
        ("batonlog.task", Some(task.id().as_str())),
        ("batonlog.status", Some(glance.status.as_str())),
        ("batonlog.outcome", glance.outcome.map(|outcome| outcome.as_str())),
        ("batonlog.cause", glance.cause.map(|cause| cause.as_str())),
        ("batonlog.link", glance.link.map(|link| link.as_str())),
        ("batonlog.profile", glance.profile.as_deref()),
    ];
    let counts = [
        ("gen_ai.usage.input_tokens", spent.tokens_in),
        ("gen_ai.usage.output_tokens", spent.tokens_out),
        ("gen_ai.usage.cache_read.input_tokens", notes.tokens_cached),
        ("batonlog.run", glance.run),
        ("batonlog.unpriced", spent.unpriced),
        ("batonlog.questions", glance.questions as u64),
        ("batonlog.steps", glance.steps),
        ("batonlog.steps_in_doubt", glance.steps_in_doubt as u64),
        ("batonlog.crashes", glance.crashes),
    ];
    let mut all: Vec<_> = words.into_iter().filter_map(|(key, word)| Some(text(key, word?))).collect();
    all.extend(counts.into_iter().filter(|(_, count)| *count > 0).map(|(key, count)| integer(key, count)));
    // A cost that is wholly unknown is left out, so that it is not read as zero.
    if spent.unpriced == 0 || spent.usd != Usd::default() {
        all.push(json!({"key": "batonlog.usd", "value": {"doubleValue": spent.usd}}));
    }
    all.extend(
        glance.outcome.is_none().then(|| json!({"key": "batonlog.unfinished", "value": {"boolValue": true}})),
    );
    all.extend(task.labels().iter().map(|(name, value)| text(&format!("batonlog.label.{name}"), value)));
    all
}

fn event(SpanEvent { kind, at, details }: &SpanEvent) -> Value {
    let details = details.iter().map(|(name, value)| text(&format!("batonlog.{name}"), value));
    let attributes: Vec<_> = details.chain([integer("batonlog.position", at.position)]).collect();
    json!({"name": format!("batonlog.{kind}"), "timeUnixNano": nanos(at.time), "attributes": attributes})
}

pub(super) fn text(key: &str, value: impl Display) -> Value {
    json!({"key": key, "value": {"stringValue": value.to_string()}})
}

fn integer(key: &str, value: u64) -> Value {
    json!({"key": key, "value": {"intValue": i64::try_from(value).unwrap_or(i64::MAX).to_string()}})
}

fn nanos(time: Time) -> String {
    time.micros().unsigned_abs().saturating_mul(1000).to_string()
}

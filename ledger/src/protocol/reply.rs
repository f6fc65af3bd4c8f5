//! The body of a reply, and how it is turned into JSON or written as a line.

use std::io::{self, Write};
use std::ops::ControlFlow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Done, Error, EventFilter, Ledger, Position, Recovery, Reply, Result};

/// The fields of a reply that is `ok`. Most variants put off making JSON, to write it straight to the output.
pub(super) enum ReplyBody {
    Json(Value),
    /// A command's reply. Making a `Value` of it would add a tenth to the command's cost.
    Accepted(Done<Reply>),
    /// Events that have not been read yet, since there may be more of them than memory holds.
    Events(Ledger, EventFilter),
    /// A recovery report, which has every unread result, and as a `Value` would take several times the memory.
    Recovery(Box<Recovery>, Position),
}

impl ReplyBody {
    /// Builds the whole body in memory.
    pub fn into_json(self) -> Result<Value> {
        match self {
            Self::Json(fields) => Ok(fields),
            Self::Accepted(done) => Ok(json!(accepted(None, false, &done))),
            Self::Recovery(report, position) => Ok(with_position(json!(report), position)),
            Self::Events(ledger, filter) => {
                ledger.list_events(&filter).map(|(page, position)| with_position(json!(page), position))
            }
        }
    }
}

pub(super) fn with_position(mut fields: Value, position: Position) -> Value {
    fields["position"] = position.into();
    fields
}

/// The fields that stand for an error.
pub(super) fn failure(error: Error) -> Value {
    match error {
        Error::Refused(refusal) => json!(refusal),
        error => json!({"code": error.code(), "message": error.to_string(), "hint": error.hint()}),
    }
}

pub(super) fn to_json(id: Option<Value>, fields: Result<Value>) -> Value {
    let ok = fields.is_ok();
    let mut reply = fields.unwrap_or_else(failure);
    reply["ok"] = ok.into();
    if let Some(id) = id {
        reply["id"] = id;
    }
    reply
}

/// A reply's own fields, between the fields that every reply of its kind has.
#[derive(Serialize)]
struct Envelope<T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Value>,
    /// Left out of a port's replies, which have another way to tell success from failure.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    ok: bool,
    #[serde(flatten)]
    fields: T,
    position: Position,
    #[serde(skip_serializing_if = "Option::is_none")]
    replayed: Option<bool>,
}

fn accepted<'a>(id: Option<Value>, ok: bool, done: &'a Done<Reply>) -> impl Serialize + use<'a> {
    let fields = done.reply.fields();
    Envelope { id, ok, fields, position: done.position, replayed: Some(done.replayed) }
}

/// Writes a reply as one line.
pub(super) fn write(to: &mut impl Write, id: Option<Value>, fields: Result<ReplyBody>) -> io::Result<()> {
    match fields {
        Ok(ReplyBody::Events(ledger, filter)) => return write_events(to, id, &ledger, &filter),
        Ok(ReplyBody::Recovery(fields, position)) => {
            serde_json::to_writer(&mut *to, &Envelope { id, ok: true, fields, position, replayed: None })
        }
        Ok(ReplyBody::Accepted(done)) => serde_json::to_writer(&mut *to, &accepted(id, true, &done)),
        fields => serde_json::to_writer(&mut *to, &to_json(id, fields.and_then(ReplyBody::into_json))),
    }?;
    to.write_all(b"\n")
}

/// Events go out as they are read, so `ok` comes after them.
fn write_events(
    to: &mut impl Write,
    id: Option<Value>,
    ledger: &Ledger,
    filter: &EventFilter,
) -> io::Result<()> {
    let (mut any, mut written) = (false, Ok(()));
    let read = ledger.each_event(filter, |event| {
        let before = if std::mem::replace(&mut any, true) { "," } else { r#"{"events":["# };
        written = to.write_all(before.as_bytes()).and_then(|()| Ok(serde_json::to_writer(&mut *to, &event)?));
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    written?;
    let mut rest = to_json(id, read.map(|(position, next)| json!({"position": position, "next": next})));
    if any {
        return writeln!(to, "],{}", &rest.to_string()[1..]);
    }
    if rest["ok"] == true {
        rest["events"] = json!([]);
    }
    writeln!(to, "{rest}")
}

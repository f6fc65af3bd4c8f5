//! What a reply says, and how it is written.

use std::io::{self, Write};
use std::ops::ControlFlow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Done, Error, EventFilter, Ledger, Position, Recovery, Reply, Result};

/// The fields of a reply that is `ok`.
pub struct Fields(Content);

enum Content {
    Whole(Value),
    /// A command's op and reply. Making a `Value` of it would add a tenth to the command's cost.
    Accepted(&'static str, Done<Reply>),
    /// Not read yet, since there may be more than memory holds.
    Events(Ledger, EventFilter),
    /// It has every unread result, and as a `Value` would take several times the memory.
    Recovery(Box<Recovery>, Position),
}

impl From<Value> for Fields {
    fn from(fields: Value) -> Self {
        Self(Content::Whole(fields))
    }
}

impl Fields {
    pub(super) fn accepted(op: &'static str, done: Done<Reply>) -> Self {
        Self(Content::Accepted(op, done))
    }

    pub(super) fn events(ledger: &Ledger, filter: EventFilter) -> Self {
        Self(Content::Events(ledger.clone(), filter))
    }

    pub(super) fn recovery(report: Recovery, position: Position) -> Self {
        Self(Content::Recovery(report.into(), position))
    }

    /// All of them, in memory.
    pub fn whole(self) -> Result<Value> {
        match self.0 {
            Content::Whole(fields) => Ok(fields),
            Content::Accepted(op, done) => Ok(json!(accepted(op, &done))),
            Content::Recovery(report, position) => {
                let mut fields = json!(report);
                fields["position"] = position.into();
                Ok(fields)
            }
            Content::Events(ledger, filter) => {
                let mut events = Vec::new();
                let reach = ledger.each_event(&filter, |event| {
                    events.push(json!(event));
                    ControlFlow::Continue(())
                })?;
                let mut fields = json!(reach);
                fields["events"] = events.into();
                Ok(fields)
            }
        }
    }
}

/// The fields that stand for an error.
pub fn failure(error: Error) -> Value {
    match error {
        Error::Refused(refusal) => json!(refusal),
        error => json!({"code": error.code(), "message": error.to_string(), "hint": error.hint()}),
    }
}

pub(super) fn reply(id: Option<Value>, fields: Result<Value>) -> Value {
    let ok = fields.is_ok();
    let mut reply = fields.unwrap_or_else(failure);
    reply["ok"] = ok.into();
    if let Some(id) = id {
        reply["id"] = id;
    }
    reply
}

/// The fields of two objects, as one.
#[derive(Serialize)]
struct Both<A, B> {
    #[serde(flatten)]
    first: A,
    #[serde(flatten)]
    second: B,
}

fn accepted<'a>(op: &str, done: &'a Done<Reply>) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct Placed {
        position: Position,
        replayed: bool,
    }
    Both {
        first: done.reply.fields_for(op),
        second: Placed { position: done.position, replayed: done.replayed },
    }
}

fn write_ok(to: &mut impl Write, id: Option<Value>, fields: impl Serialize) -> serde_json::Result<()> {
    #[derive(Serialize)]
    struct Heading {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<Value>,
        ok: bool,
    }
    serde_json::to_writer(to, &Both { first: Heading { id, ok: true }, second: fields })
}

/// Writes a reply as one line.
pub(super) fn write(to: &mut impl Write, id: Option<Value>, fields: Result<Fields>) -> io::Result<()> {
    match fields {
        Ok(Fields(Content::Events(ledger, filter))) => return write_events(to, id, &ledger, &filter),
        Ok(Fields(Content::Recovery(report, position))) => {
            write_ok(to, id, Both { first: report, second: json!({"position": position}) })
        }
        Ok(Fields(Content::Accepted(op, done))) => write_ok(to, id, accepted(op, &done)),
        fields => serde_json::to_writer(&mut *to, &reply(id, fields.and_then(Fields::whole))),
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
    let mut rest = reply(id, read.map(|reach| json!(reach)));
    if any {
        return writeln!(to, "],{}", &rest.to_string()[1..]);
    }
    if rest["ok"] == true {
        rest["events"] = json!([]);
    }
    writeln!(to, "{rest}")
}

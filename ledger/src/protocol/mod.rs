//! The JSON form of requests and replies, which `batonlog host` and the Node package share.
//!
//! The protocol itself is promised. These functions are not.

mod lines;
mod op;

use serde::Serialize;
use serde_json::{Map, Value, json};

pub use self::lines::serve;
use self::op::Op;
use crate::query::Answer;
use crate::{Done, Error, FORMAT, Ledger, Reply, Result};

/// The version that `hello` gives.
pub const VERSION: u32 = 1;

/// Every `op` that names a query.
pub const QUERIES: &[&str] =
    &["hello", "task", "tasks", "why", "handoff", "handoffs", "resolve", "profiles", "events", "recovery"];

/// Runs one request, and gives its reply. A wait ends early once it is no longer `wanted`.
pub fn answer(ledger: &Ledger, request: Value, wanted: &dyn Fn() -> bool) -> Value {
    let (id, request) = Op::from_value(request);
    reply(id, request.and_then(|request| run(ledger, request, wanted)))
}

/// The reply that stands for an error.
pub fn failure(error: Error) -> Value {
    reply(None, Err(error))
}

fn run(ledger: &Ledger, request: Op, wanted: &dyn Fn() -> bool) -> Result<Value> {
    let (position, fields) = match request {
        Op::Command(command) => return ledger.send(*command).map(accepted),
        Op::Hello { at } => {
            let (host, position) = (ledger.host(), ledger.head()?.position);
            at.map_or(Ok(()), |at| ledger.has_reached(at))?;
            (
                at.unwrap_or(position),
                json!({"protocol": VERSION, "format": FORMAT, "name": host.name, "host": host.id}),
            )
        }
        Op::Events(filter) => {
            let (events, position) = ledger.events_through(&filter, wanted)?;
            (position, object("events", events))
        }
        Op::Query { query, at: Some(at) } => (at, answered(ledger.at(at)?.ask(query)?)),
        Op::Query { query, at: None } => {
            ledger.ask_at_head(query).map(|(answer, at)| (at, answered(answer)))?
        }
    };
    Ok(with(fields, "position", position))
}

fn accepted(done: Done<Reply>) -> Value {
    with(with(done.reply.to_json(), "position", done.position), "replayed", done.replayed)
}

fn answered(answer: Answer) -> Value {
    match answer {
        Answer::Task(task) => json!(task),
        Answer::Tasks(ids) => object("tasks", ids),
        Answer::Why(why) => json!(why),
        Answer::Handoff(handoff) => json!(handoff),
        Answer::Handoffs(ids) => object("handoffs", ids),
        Answer::Resolve(choice) => json!(choice),
        Answer::Profiles(settings) => json!(settings),
        Answer::Recovery(report) => json!(report),
    }
}

fn reply(id: Option<Value>, result: Result<Value>) -> Value {
    let mut reply = match result {
        Ok(fields) => with(fields, "ok", true),
        Err(Error::Refused(refusal)) => with(json!(refusal), "ok", false),
        Err(error) => {
            json!({"ok": false, "code": error.code(), "message": error.to_string(), "hint": error.hint()})
        }
    };
    if let Some(id) = id {
        reply["id"] = id;
    }
    reply
}

fn object(name: &str, value: impl Serialize) -> Value {
    with(Map::new().into(), name, value)
}

fn with(mut object: Value, name: &str, value: impl Serialize) -> Value {
    object[name] = json!(value);
    object
}

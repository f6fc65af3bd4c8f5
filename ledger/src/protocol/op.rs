//! Reads one request.

use std::time::Duration;

use batonlog_core::json::{self, RawFields, from_fields};
use batonlog_core::{Command, HandoffState, Position, Refusal, Status, TaskId};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::query::Query;
use crate::{Error, EventFilter, Resolve, Result};

/// Every `op` that names a query.
pub const QUERIES: &[&str] = &[
    "hello", "task", "tasks", "why", "handoff", "handoffs", "resolve", "profiles", "events", "recovery",
    "find", "spend", "hosts", "stuck",
];

/// What a request asks for.
pub struct Op(pub(super) Kind);

pub(super) enum Kind {
    Command(Box<Command>),
    Hello { at: Option<Position> },
    Events(EventFilter),
    Query { query: Query, at: Option<Position> },
    Wait(Wait),
    Commits { after: Position },
    Leave,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wait {
    pub task: TaskId,
    pub run: u64,
    timeout_ms: Option<u64>,
    #[serde(default)]
    pub blocked: bool,
}

/// A request's `id`, which even a bad one has echoed, and what it asks for.
pub(super) type Parsed = (Option<Value>, Result<Op>);

fn bad(message: impl AsRef<str>) -> Error {
    Refusal::bad_request(message, r#"Send one JSON object a line, such as {"op": "tasks"}."#).into()
}

/// Reads a request's only field, or checks that it has none.
macro_rules! fields {
    ($op:expr, $fields:expr, { $($name:ident: $type:ty)? }) => {{
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Fields { $($name: $type)? }
        let Fields { $($name)? } = from_fields($op, $fields)?;
        $($name)?
    }};
}

impl Op {
    /// Whether its reply waits for the log to be rewritten.
    pub(super) fn rewrites(&self) -> bool {
        matches!(&self.0, Kind::Command(command) if matches!(**command, Command::Erase(_) | Command::Trim(_)))
    }

    /// The op of the protocol that has this name.
    pub fn new(op: &str, fields: Map<String, Value>) -> Result<Self> {
        Ok(Self(match op {
            "events" => Kind::Events(from_fields(op, fields)?),
            "wait" => Kind::Wait(from_fields(op, fields)?),
            "leave" => {
                fields!(op, fields, {});
                Kind::Leave
            }
            _ if QUERIES.contains(&op) => query(op, fields)?,
            _ => Kind::Command(Command::from_fields(op, fields)?.into()),
        }))
    }

    /// For a binding's subscriptions: waits for the commit `after` another, and gives a page of `commits` from there.
    pub fn commits(fields: Map<String, Value>) -> Result<Self> {
        Ok(Self(Kind::Commits { after: fields!("subscribe", fields, { after: Position }) }))
    }

    /// How long it may wait.
    pub(super) fn patience(&self) -> Duration {
        match &self.0 {
            Kind::Events(filter) => filter.patience(),
            Kind::Wait(wait) => wait.timeout_ms.map_or(Duration::MAX, Duration::from_millis),
            Kind::Commits { .. } => Duration::MAX,
            _ => Duration::ZERO,
        }
    }

    pub(super) fn from_line(line: &[u8]) -> Parsed {
        let line = match str::from_utf8(line) {
            Ok(line) => line,
            Err(error) => return (None, Err(bad(format!("the line is not UTF-8: {error}")))),
        };
        Self::plain_command(line).unwrap_or_else(|| match json::parse(line) {
            Ok(request) => Self::from_value(request),
            Err(error) => (None, Err(bad(format!("the line is not JSON: {error}")))),
        })
    }

    /// Nearly every line is a command with nothing wrong, which is read with no `Value` in between.
    fn plain_command(line: &str) -> Option<Parsed> {
        let mut fields: RawFields<'_> = serde_json::from_str(line).ok()?;
        let id = fields.remove("id").map_or(Ok(None), Option::deserialize).ok()?;
        let op = <&str>::deserialize(fields.remove("op")?).ok()?;
        Some((id, Ok(Self(Kind::Command(Command::from_raw_fields(op, fields)?.into())))))
    }

    pub(super) fn from_value(request: Value) -> Parsed {
        let Value::Object(mut fields) = request else {
            return (None, Err(bad("the request is not a JSON object")));
        };
        let id = fields.remove("id").filter(|id| !id.is_null());
        match fields.remove("op") {
            Some(Value::String(op)) => (id, Self::new(&op, fields)),
            _ => (id, Err(bad("the request has no `op` that is a string"))),
        }
    }
}

fn query(op: &str, mut fields: Map<String, Value>) -> Result<Kind> {
    let at = fields!(op, fields.remove_entry("at").into_iter().collect(), { at: Option<Position> });
    let query = match op {
        "task" => Query::Task { task: fields!(op, fields, { task: TaskId }) },
        "tasks" => Query::Tasks { status: fields!(op, fields, { status: Option<Status> }) },
        "why" => Query::Why { task: fields!(op, fields, { task: TaskId }) },
        "handoff" => Query::Handoff { child: fields!(op, fields, { child: TaskId }) },
        "handoffs" => Query::Handoffs { state: fields!(op, fields, { state: Option<HandoffState> }) },
        "find" => Query::Find(from_fields(op, fields)?),
        "spend" => Query::Spend(from_fields(op, fields)?),
        "stuck" => Query::Stuck(from_fields(op, fields)?),
        "resolve" => from_fields::<Resolve>(op, fields)?.query(),
        _ => {
            fields!(op, fields, {});
            match op {
                "hosts" => Query::Hosts {},
                "profiles" => Query::Profiles {},
                "recovery" => Query::Recovery { supposing: Vec::new() },
                _ => return Ok(Kind::Hello { at }),
            }
        }
    };
    Ok(Kind::Query { query, at })
}

//! Parses one JSON request into an [`Op`].

use std::time::Duration;

use batonlog_core::json::{self, RawFields, from_fields};
use batonlog_core::{Command, Position, Refusal, TaskId};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::query::{QUERIES, Query};
use crate::{Error, EventFilter, Result};

/// What a request asks for.
pub(super) enum Op {
    Command(Box<Command>),
    Hello { at: Option<Position> },
    Events(EventFilter),
    Query { query: Query, at: Option<Position> },
    Wait(WaitFields),
    Commits { after: Position },
    Leave,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WaitFields {
    pub task: TaskId,
    pub run: u64,
    timeout_ms: Option<u64>,
    #[serde(default)]
    pub blocked: bool,
}

/// A request's `id` and its op. The `id` is kept even if the op is bad, because the error reply echoes it.
pub(super) type Parsed = (Option<Value>, Result<Op>);

fn bad(message: impl AsRef<str>) -> Error {
    Refusal::bad_request(message, r#"Send one JSON object a line, such as {"op": "tasks"}."#).into()
}

/// Parses a request's only field, or checks that the request has none.
macro_rules! only_field {
    ($op:expr, $fields:expr $(, $name:ident: $type:ty)?) => {{
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Expected { $($name: $type)? }
        batonlog_core::json::from_fields($op, $fields).map(|Expected { $($name)? }| { $($name)? })
    }};
}

pub(super) use only_field;

impl Op {
    /// Whether the reply may take long, because the op waits for other commits or for the log to be rewritten.
    pub(super) fn is_slow(&self) -> bool {
        match self {
            Self::Command(command) => matches!(**command, Command::Erase(_) | Command::Trim(_)),
            op => !op.max_wait().is_zero(),
        }
    }

    /// Parses the fields of the op with this name.
    pub fn new(op: &str, mut fields: Map<String, Value>) -> Result<Self> {
        let mut take_at =
            || only_field!(op, fields.remove_entry("at").into_iter().collect(), at: Option<Position>);
        Ok(match op {
            "events" => Self::Events(from_fields(op, fields)?),
            "wait" => Self::Wait(from_fields(op, fields)?),
            "leave" => only_field!(op, fields).map(|()| Self::Leave)?,
            "hello" => take_at().and_then(|at| only_field!(op, fields).map(|()| Self::Hello { at }))?,
            _ if QUERIES.contains(&op) => {
                Self::Query { at: take_at()?, query: Query::from_json(op, fields)? }
            }
            _ => Self::Command(Command::from_fields(op, fields)?.into()),
        })
    }

    /// For a binding's subscriptions: waits for the commit `after` another, and gives a page of `commits` from there.
    pub fn commits(fields: Map<String, Value>) -> Result<Self> {
        Ok(Self::Commits { after: only_field!("subscribe", fields, after: Position)? })
    }

    /// How long the op may wait for other commits.
    pub(super) fn max_wait(&self) -> Duration {
        match self {
            Self::Events(filter) => filter.max_wait(),
            Self::Wait(wait) => wait.timeout_ms.map_or(Duration::MAX, Duration::from_millis),
            Self::Commits { .. } => Duration::MAX,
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
        Some((id, Ok(Self::Command(Command::from_raw_fields(op, fields)?.into()))))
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

//! Reads one request.

use batonlog_core::json::{from_fields, mend_surrogates};
use batonlog_core::{Command, HandoffState, Position, Refusal, Status, TaskId};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::query::Query;
use crate::{Error, EventFilter, Resolve, Result};

pub(super) enum Op {
    Command(Box<Command>),
    Hello { at: Option<Position> },
    Events(EventFilter),
    Query { query: Query, at: Option<Position> },
}

/// A request's `id`, which even a bad one has echoed, and the request.
pub(super) type Parsed = (Option<Value>, Result<Op>);

pub(super) fn bad(message: impl AsRef<str>) -> Error {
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
    pub fn from_line(line: &[u8]) -> Parsed {
        let value = str::from_utf8(line)
            .map_err(|error| bad(format!("the line is not UTF-8: {error}")))
            .and_then(|line| {
                serde_json::from_str(&mend_surrogates(line))
                    .map_err(|error| bad(format!("the line is not JSON: {error}")))
            });
        value.map_or_else(|error| (None, Err(error)), Self::from_value)
    }

    pub fn from_value(request: Value) -> Parsed {
        let Value::Object(mut fields) = request else {
            return (None, Err(bad("the request is not a JSON object")));
        };
        let id = fields.remove("id").filter(|id| !id.is_null());
        match fields.remove("op") {
            Some(Value::String(op)) => (id, Self::from_fields(&op, fields)),
            _ => (id, Err(bad("the request has no `op` that is a string"))),
        }
    }

    fn from_fields(op: &str, mut fields: Map<String, Value>) -> Result<Self> {
        if !super::QUERIES.contains(&op) {
            return Ok(Self::Command(Command::from_fields(op, fields)?.into()));
        }
        if op == "events" {
            return Ok(Self::Events(from_fields(op, fields)?));
        }
        let at = fields!(op, fields.remove_entry("at").into_iter().collect(), { at: Option<Position> });
        let query = match op {
            "task" => Query::Task(fields!(op, fields, { task: TaskId })),
            "tasks" => Query::Tasks(fields!(op, fields, { status: Option<Status> })),
            "why" => Query::Why(fields!(op, fields, { task: TaskId })),
            "handoff" => Query::Handoff(fields!(op, fields, { child: TaskId })),
            "handoffs" => Query::Handoffs(fields!(op, fields, { state: Option<HandoffState> })),
            "resolve" => from_fields::<Resolve>(op, fields)?.query(),
            _ => {
                fields!(op, fields, {});
                match op {
                    "profiles" => Query::Profiles,
                    "recovery" => Query::Recovery { supposing: Vec::new() },
                    _ => return Ok(Self::Hello { at }),
                }
            }
        };
        Ok(Self::Query { query, at })
    }
}

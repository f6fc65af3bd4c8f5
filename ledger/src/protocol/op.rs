//! Parses one JSON request into an [`Op`].

use std::time::Duration;

use batonlog_core::{Command, Fields, Position, Refusal, TaskId};
use serde::Deserialize;
use serde_json::Value;

use crate::host::Passed;
use crate::query::{QUERIES, Query};
use crate::{Error, EventFilter, Name, Result, WaitFor, WakeOn};

/// What a request asks for.
pub(super) enum Op {
    Command(Box<Command>),
    Hello { at: Option<Position> },
    Events(EventFilter, Passed),
    Query { query: Query, at: Option<Position> },
    Wait(WaitFor, Duration),
    Commits { after: Position },
    Leave,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WaitFields {
    task: TaskId,
    run: u64,
    timeout_ms: Option<u64>,
    #[serde(default)]
    blocked: bool,
    on: Option<Vec<WakeOn>>,
    #[serde(default)]
    questions: Vec<Name>,
}

impl From<WaitFields> for Op {
    fn from(WaitFields { task, run, timeout_ms, blocked, on, questions }: WaitFields) -> Self {
        let wait = on.into_iter().fold(WaitFor::new(task, run).questions(questions), WaitFor::on);
        let wait = if blocked { wait.also_on(WakeOn::Blocked) } else { wait };
        Self::Wait(wait, timeout_ms.map_or(Duration::MAX, Duration::from_millis))
    }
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
        $fields.read($op).map(|Expected { $($name)? }| { $($name)? })
    }};
}

pub(super) use only_field;

impl Op {
    /// Whether the reply may take long, because the op waits for other commits or for the log to be rewritten.
    pub(super) fn is_slow(&self) -> bool {
        match self {
            Self::Command(command) if matches!(**command, Command::Erase(_) | Command::Trim(_)) => true,
            op => !op.max_wait().is_zero(),
        }
    }

    /// Parses the fields of the op with this name.
    pub fn new(op: &str, mut fields: Fields<'_>) -> Result<Self> {
        Ok(match op {
            "events" => Self::Events(fields.read(op)?, Passed::default()),
            "wait" => fields.read::<WaitFields>(op)?.into(),
            "leave" => only_field!(op, fields).map(|()| Self::Leave)?,
            "hello" => {
                fields.take(op, "at").and_then(|at| only_field!(op, fields).map(|()| Self::Hello { at }))?
            }
            _ if QUERIES.contains(&op) => {
                Self::Query { at: fields.take(op, "at")?, query: Query::from_json(op, fields)? }
            }
            _ => Self::Command(Command::from_fields(op, fields)?.into()),
        })
    }

    /// For a binding's subscriptions: waits for the commit `after` another, and gives a page of `commits` from there.
    pub fn commits(fields: Fields<'_>) -> Result<Self> {
        Ok(Self::Commits { after: only_field!("subscribe", fields, after: Position)? })
    }

    /// Whether the op is a command that is sent in a batch with its neighbours. A `claim` that waits is not.
    pub(super) fn is_batched(&self) -> bool {
        matches!(self, Self::Command(command) if command.max_wait().is_zero())
    }

    /// How long the op may wait for other commits.
    pub(super) fn max_wait(&self) -> Duration {
        match self {
            Self::Events(filter, _) => filter.max_wait(),
            Self::Wait(_, timeout) => *timeout,
            Self::Command(command) => command.max_wait(),
            Self::Commits { .. } => Duration::MAX,
            _ => Duration::ZERO,
        }
    }

    pub(super) fn from_line(line: &[u8]) -> Parsed {
        let line = str::from_utf8(line).map_err(|error| format!("not UTF-8: {error}"));
        let mut fields = match line.and_then(Fields::parse) {
            Ok(fields) => fields,
            Err(problem) => return (None, Err(bad(format!("the line is {problem}")))),
        };
        match (fields.take("request", "id"), fields.take::<String>("request", "op")) {
            (Ok(id), Ok(Some(op))) => (id, Self::new(&op, fields)),
            (Ok(id), _) => (id, Err(bad("the request has no `op` that is a string"))),
            (Err(refusal), _) => (None, Err(refusal.into())),
        }
    }
}

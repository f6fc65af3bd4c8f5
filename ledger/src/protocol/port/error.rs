//! The error that a call fails with, as the JSON fields from which a binding builds its exception.

use std::fmt::Display;

use crate::{Error, HandoffError, QueueError, Refusal, protocol};
use serde_json::{Value, json};

pub type CallResult = Result<Value, CallError>;

pub struct CallError(pub(super) Value);

impl CallError {
    pub fn new(code: &str, message: impl Display, hint: &str) -> Self {
        Self(json!({"code": code, "message": message.to_string(), "hint": hint}))
    }

    fn with(mut self, name: &str, value: impl serde::Serialize) -> Self {
        self.0[name] = json!(value);
        self
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self(protocol::reply::failure(error))
    }
}

impl From<Refusal> for CallError {
    fn from(refusal: Refusal) -> Self {
        Error::from(refusal).into()
    }
}

impl<E: Display> From<HandoffError<E>> for CallError {
    fn from(error: HandoffError<E>) -> Self {
        let failure = |code, hint| Self::new(code, &error, hint);
        match &error {
            HandoffError::Ledger(error) => error.clone().into(),
            HandoffError::NoRecord { parent, .. } => {
                failure("no-record", "Write or mend the parent's record in the store, and try again.")
                    .with("task", parent)
            }
            HandoffError::RolledBack { child, .. } => {
                failure("rolled-back", "The parent is as it was, and may delegate again.")
                    .with("child", child)
            }
            HandoffError::Degraded { handoff, .. } => {
                failure("degraded", "Nothing was destroyed. Compare `handoff` with the store's records.")
                    .with("child", &handoff.child)
                    .with("handoff", handoff)
            }
            HandoffError::Unsettled { child, .. } => {
                failure("unsettled", "`recover` settles it, and so does this parent's next handoff.")
                    .with("child", child)
            }
        }
    }
}

impl From<QueueError> for CallError {
    fn from(error: QueueError) -> Self {
        let (code, hint) = match error {
            QueueError::Ledger(error) => return error.into(),
            QueueError::Full => ("queue-full", "Try again once earlier writes have ended."),
            QueueError::Closed => ("queue-closed", "Open the ledger again for a new queue."),
            QueueError::Expired => ("expired", "An earlier write is slow. Queue this one again."),
            QueueError::TimedOut => ("timed-out", "Queue it again: the new write runs after this one ends."),
            QueueError::Broken(_) => return Error::OutcomeUnknown(error.to_string()).into(),
        };
        Self::new(code, error, hint)
    }
}

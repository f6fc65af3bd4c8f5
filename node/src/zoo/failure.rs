//! The codes of the Zoo crate's errors.

use batonlog::protocol::port::CallError;
use batonlog_zoo::{Error, WindowError};

pub fn of_store(error: Error) -> CallError {
    let code = match error {
        Error::NoRecord { .. } => "no-record",
        Error::Locked { .. } => "locked",
        _ => "bad-store",
    };
    CallError::new(code, &error, error.hint())
}

pub fn of_window(error: WindowError) -> CallError {
    match error {
        // The ledger's own hint speaks of keys, which a window's calls do not take.
        WindowError::Ledger(error @ batonlog::Error::OutcomeUnknown(_)) => CallError::new(
            "outcome-unknown",
            error,
            "If another window is paused, continue it or close it. Then open the task again.",
        ),
        WindowError::Ledger(error) => error.into(),
        WindowError::Store(error) => of_store(error),
        WindowError::Handoff(error) => (*error).into(),
        _ => batonlog::Error::OutcomeUnknown(error.to_string()).into(),
    }
}

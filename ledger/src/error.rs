//! What can go wrong, and what each failure says about whether anything was written.

use std::fmt::Display;
use std::path::Path;

use batonlog_core::rules::RuleError;
use batonlog_core::{Position, Refusal, Unavailable, Verdict};
use serde::{Deserialize, Serialize};

/// The result of most calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call gave no answer. Only after [`OutcomeUnknown`](Self::OutcomeUnknown) may a command have happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A rule said no, and no task changed.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The disk or the database failed. Nothing was written, so it is safe to try again.
    #[error("{0}")]
    Storage(String),
    /// The command may have happened. Send it again with its key.
    #[error("the command may or may not have happened: {0}")]
    OutcomeUnknown(String),
    /// This host has lost its tasks. Stop them, and open the ledger again.
    #[error("this host has ended: {0}")]
    HostEnded(String),
    /// The host that keeps the folder is alive and does not answer. Nothing was written.
    #[error("{0}")]
    Timeout(String),
    /// History cannot be read from this commit on.
    #[error("the ledger is damaged at position {position}: {reason}")]
    #[non_exhaustive]
    Damaged {
        /// The first commit that cannot be trusted.
        position: Position,
        /// What is wrong there.
        reason: String,
    },
    /// There is no ledger at this place.
    #[error("there is no ledger at {0}")]
    NotFound(String),
    /// The place holds something else, or cannot hold a ledger.
    #[error("{0}")]
    NotALedger(String),
    /// The ledger, or the host that keeps it, is of a version that this one cannot work with.
    #[error("{0}")]
    Incompatible(String),
    /// The target of a copy already holds something.
    #[error("{0} is not empty")]
    NotEmpty(String),
}

impl Error {
    /// The error's `code` in the protocol.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Refused(refusal) => refusal.code.as_str(),
            Self::OutcomeUnknown(_) => "outcome-unknown",
            Self::HostEnded(_) => "host-ended",
            _ => "storage",
        }
    }

    /// What to do next, for a person.
    pub fn hint(&self) -> &str {
        match self {
            Self::Refused(refusal) => &refusal.hint,
            Self::Storage(_) => {
                "Nothing was written. Check that the place can be reached, admits this user and has room, and try again."
            }
            Self::OutcomeUnknown(_) => {
                "Send it again with the same key, or query the task to see what happened."
            }
            Self::HostEnded(_) => "Stop this host's tasks, open the ledger again, and resume them.",
            Self::Timeout(_) => {
                "Continue that process if it is paused, or end it: another host then takes over."
            }
            Self::Damaged { .. } => {
                "`batonlog recover` mends a folder from its second copy. If both have lost the commit, \
                 `batonlog recover --salvage NEW` makes a new ledger from all that comes before it."
            }
            Self::NotFound(_) => {
                "Check the place. A host, or `batonlog zoo import`, makes a ledger on first use."
            }
            Self::NotALedger(_) => {
                "Name a ledger's folder, a new or empty one, or postgres://USER@HOST/DB#NAME. \
                 An export can only be read: `batonlog copy` makes a ledger from it."
            }
            Self::Incompatible(_) => {
                "Use the same, newest version of batonlog in every program that opens it."
            }
            Self::NotEmpty(_) => "Name a place that does not exist yet. A copy never overwrites or merges.",
        }
    }

    /// The refusal, if it is one.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    pub(crate) fn damaged(position: Position, reason: impl Display) -> Self {
        Self::Damaged { position, reason: reason.to_string() }
    }

    /// The error that ends a host whose log is `missing` or `drifted` at a position that it has seen.
    pub(crate) fn broken_history(verdict: Verdict, seen: Position) -> Self {
        let how = if verdict == Verdict::Missing { "ends before" } else { "has another commit at" };
        Self::HostEnded(format!("the log is `{verdict}`: it {how} #{seen}, which this host saw"))
    }

    /// For `map_err`: "cannot `verb` `path`", with the system's reason.
    pub(crate) fn io<'a, E: Display>(verb: &'a str, path: &'a Path) -> impl Fn(E) -> Self + 'a {
        move |error| Self::Storage(format!("cannot {verb} {}: {error}", path.display()))
    }
}

impl From<Unavailable> for Error {
    fn from(unavailable: Unavailable) -> Self {
        Self::Storage(unavailable.0)
    }
}

impl From<RuleError> for Error {
    fn from(stop: RuleError) -> Self {
        match stop {
            RuleError::Refused(refusal) => refusal.into(),
            RuleError::Unavailable(unavailable) => unavailable.into(),
        }
    }
}

/// Why one attempt at a request failed, which tells the code above whether to try again. Callers never see it:
/// the engine deals with `Conflict` and `Unsound`, the host's connection with the rest, and what is left over
/// becomes an [`Error`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Fault {
    /// There is nothing more to try.
    Failed(Error),
    /// Another writer took the position. Catch up, and decide again.
    Conflict,
    /// Something derived from the log cannot be trusted. Load it again, and if need be thoroughly.
    Unsound(String),
    /// The append may be durable. A search of the log will tell.
    InDoubt(String),
    /// The request did not happen, because no keeper took it. The error is for when the time is up.
    Gone(Error),
    /// The request has not happened yet, because the log is being rewritten for it. Ask again.
    Later,
}

impl Fault {
    /// The fault for a failed read of the log. Damage calls for a reload, which may mend it.
    pub fn of_read(error: Error) -> Self {
        if let Error::Damaged { .. } = error { Self::Unsound(error.to_string()) } else { error.into() }
    }

    pub fn keeper_left() -> Self {
        Self::Gone(Error::Storage("one keeper after another left before it could answer".into()))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Unavailable> for Fault {
    fn from(unavailable: Unavailable) -> Self {
        Self::Unsound(unavailable.0)
    }
}

/// For a request that has been tried often enough, and is known not to have happened.
impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Failed(error) | Fault::Gone(error) => error,
            Fault::InDoubt(cause) | Fault::Unsound(cause) => Self::Storage(cause),
            Fault::Conflict | Fault::Later => Self::Storage("the log is still being rewritten".into()),
        }
    }
}

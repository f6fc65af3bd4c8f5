//! Why a window's call failed.

use batonlog::{HandoffError, Refusal};

use crate::Error;

/// A failure of the ledger, of the store, or of a handoff between the two.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WindowError {
    /// The ledger refused or failed.
    #[error(transparent)]
    Ledger(#[from] batonlog::Error),
    /// A record could not be read or written. If the ledger has the change, the call can be made again.
    #[error(transparent)]
    Store(#[from] Error),
    /// A delegation did not go through.
    #[error(transparent)]
    Handoff(#[from] Box<HandoffError<Error>>),
}

impl From<Refusal> for WindowError {
    fn from(refusal: Refusal) -> Self {
        Self::Ledger(refusal.into())
    }
}

pub(super) type Result<T> = std::result::Result<T, WindowError>;

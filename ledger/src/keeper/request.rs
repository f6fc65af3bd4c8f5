//! All that a host asks of the engine, whether that is in its own process or behind a socket.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use batonlog_core::{Command, Head, Position, Refusal, Reply, TaskId};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::query::{Answer, Query};
use crate::store::Page;

/// The most commands in one request.
pub(crate) const BATCH_MAX: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Runs one or more of these commands, from the front. They are numbered from `first`.
    Submit {
        first: u64,
        commands: Arc<[Command]>,
    },
    Ask(Query),
    /// Reads the next commits, or at least those about `task`. If there are none yet, waits this long.
    Read {
        after: Position,
        task: Option<TaskId>,
        wait: Duration,
    },
    /// Checks that the log still holds `seen`, and classifies the requests whose outcome `error` hid.
    Settle {
        seen: Head,
        requests: Range<u64>,
        error: String,
    },
    /// Checks each copy of the log, and rebuilds what is not sound.
    Mend,
    Leave,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Response {
    pub head: Head,
    pub body: Body,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Body {
    /// For `Submit`, what the first commands came to. For `Settle`, the same of those that had happened.
    Outcomes(Vec<Outcome>),
    Answer(Answer),
    Page(Page),
    Nothing,
}

pub(crate) type Outcome = Result<Accepted, Refusal>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Accepted {
    pub reply: Reply,
    pub position: Position,
    pub replayed: bool,
}

/// Why a request got no response.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Trouble {
    /// It did not happen.
    Failed(Error),
    /// It may have happened, and can no longer: the classifier can tell.
    InDoubt(String),
    /// It did not happen, because that keeper has gone.
    Gone,
    /// The keeper has gone since it was sent.
    Lost(String),
    /// The keeper has it, and has not answered in time. It may still happen.
    Silent(String),
    /// It was not sent, because no frame holds it.
    TooLarge,
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// A keeper of this version answers each request in kind.
pub(crate) fn mismatch() -> Error {
    Error::Incompatible("the ledger's keeper gave an answer of the wrong kind".into())
}

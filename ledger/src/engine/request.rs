//! All that a host asks of the engine, whether that is in its own process or behind a socket.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use batonlog_core::{Command, Head, Position, Refusal, Reply, TaskId};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::log::Page;
use crate::query::{Answer, Query};

/// The most commands in one request.
pub(crate) const BATCH_MAX: usize = 512;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Request {
    /// Runs one or more of these commands, from the front. They are numbered from `first`.
    Submit {
        first: u64,
        commands: Arc<[Command]>,
    },
    Ask(Query),
    /// Reads the next commits, or at least those about `task`.
    Read {
        after: Position,
        task: Option<TaskId>,
    },
    /// Says what the next commits are about. If there are none yet, waits this long.
    Watch {
        after: Position,
        wait_ms: u64,
    },
    /// Checks that the log still holds `seen`, and classifies the requests whose outcome `error` hid.
    Settle {
        seen: Head,
        requests: Range<u64>,
        error: String,
    },
    /// Sees that every erasure up to this position is purged.
    Purged {
        through: Position,
    },
    /// Checks each copy of the log, and rebuilds what is not sound.
    Mend {},
    Leave {},
}

pub(crate) type Served = Result<Response, Trouble>;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Response {
    pub head: Head,
    pub body: Body,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Body {
    /// For `Submit`, what the first commands came to. For `Settle`, the same of those that had happened.
    Outcomes(Vec<Outcome>),
    Answer(Answer),
    Page(Page),
    Changes(Changes),
    Nothing,
}

pub(crate) type Outcome = Result<Accepted, Refusal>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Accepted {
    pub reply: Reply,
    pub position: Position,
    pub replayed: bool,
}

/// What a stretch of the log is about.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// Where it ends.
    pub through: Position,
    /// The tasks that its events affect, and their parents.
    pub tasks: BTreeSet<TaskId>,
    pub kinds: BTreeSet<String>,
    /// Whether queries also count deaths that could not be written.
    pub unrecorded: bool,
    /// Whether a trim has dropped some of it.
    #[serde(default)]
    pub overtaken: bool,
}

/// Why a request got no response. Only an [`Error`] reaches the caller: the connection deals with the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Trouble {
    /// There is nothing more to try.
    Failed(Error),
    /// It may have happened, and can no longer: the classifier can tell.
    InDoubt(String),
    /// It did not happen, because that keeper has gone. The next may do it.
    Gone,
    /// It has not happened yet, and is being prepared. Ask again.
    Later,
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// For when the connection has tried enough, and knows that nothing was written.
impl From<Trouble> for Error {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Failed(error) => error,
            Trouble::InDoubt(cause) => Self::Storage(cause),
            Trouble::Later => Self::Storage("the log is still being rewritten".into()),
            Trouble::Gone => Self::Storage("one keeper after another left before it could answer".into()),
        }
    }
}

/// A keeper answers each request in kind.
pub(crate) fn mismatch() -> Error {
    Error::Incompatible("the ledger's keeper gave an answer of the wrong kind".into())
}

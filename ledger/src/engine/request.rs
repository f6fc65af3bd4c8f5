//! All that a host asks of the engine, whether that is in its own process or behind a socket.

use std::collections::BTreeSet;
use std::ops::{Deref, Range, RangeInclusive};
use std::sync::Arc;

use batonlog_core::{Command, Head, Position, Refusal, Reply, TaskId};
use batonlog_projections::Topic;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::log::Page;
use crate::query::{Answer, Query};

/// The most commands in one request.
pub(crate) const BATCH_MAX: usize = 512;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Request {
    /// Runs one or more of these commands, from the front. They are numbered from `first`.
    Submit {
        first: u64,
        commands: Arc<[Command]>,
    },
    /// Answers a query, unless it is heavy.
    Ask(Query),
    /// Answers even a heavy query.
    Insist(Query),
    /// Reads the next commits, or at least those about `task`.
    Read {
        after: Position,
        task: Option<TaskId>,
    },
    /// Asks what the next commits are about. If there are none yet, the engine waits this long.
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
    /// Gives the outcomes that these commands had, each just after its position. Nothing is appended.
    Recall {
        commands: Vec<(Position, Command)>,
    },
    /// Returns once every erasure up to this position is purged.
    Purged {
        through: Position,
    },
    /// Checks each copy of the log, and rebuilds what is not sound.
    Mend {},
    Leave {},
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Response {
    pub head: Head,
    pub body: Body,
}

impl Response {
    /// The outcomes in the response to `Submit` or `Recall`, which must be as many as `expected`.
    pub fn outcomes(self, expected: RangeInclusive<usize>) -> Result<Vec<Outcome>, Error> {
        match self.body {
            Body::Outcomes(outcomes) if expected.contains(&outcomes.len()) => Ok(outcomes),
            _ => Err(mismatch()),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Body {
    /// For `Submit`, the outcomes of the first commands.
    Outcomes(Vec<Outcome>),
    /// The first commands of a `Settle`, which had happened.
    Settled(Vec<Settled>),
    Answer(Answer),
    Page(Page),
    Changes(Changes),
    /// For `Ask`: the answer would hold up the other hosts, so the caller is to read the log itself.
    Heavy,
    Nothing,
}

/// A command that happened, though its response was lost.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Settled {
    /// Its commit has its reply.
    Replied(Done<Reply>),
    /// It was decided just after this position, and the log has no reply: it changed nothing, was refused, or quoted a text.
    DecidedAfter(Position),
}

pub(crate) type Outcome = Result<Done<Reply>, Refusal>;

/// An accepted command's reply, which it dereferences to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Done<R> {
    /// The reply.
    pub reply: R,
    /// The position of the command's commit, or of the last commit if the command had nothing to record.
    pub position: Position,
    /// Whether the command's key was used before, so that this is the original reply again. A replayed reply gives
    /// no ownership.
    pub replayed: bool,
}

impl Done<Reply> {
    pub(crate) fn erases(&self) -> bool {
        matches!(self.reply, Reply::Erased(_))
    }
}

impl<R> Deref for Done<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.reply
    }
}

/// What some consecutive commits are about.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// The last of those commits.
    pub through: Position,
    pub topics: BTreeSet<Topic>,
    /// Whether queries also count deaths that could not be written.
    pub unrecorded: bool,
    /// Whether a trim has dropped some of the commits.
    pub overtaken: bool,
}

/// The error for a response of the wrong kind, which only a faulty keeper would send.
pub(crate) fn mismatch() -> Error {
    Error::Incompatible("the ledger's keeper gave an answer of the wrong kind".into())
}

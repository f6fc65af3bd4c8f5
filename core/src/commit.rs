//! A commit: all that one command did, at one position.

use serde::{Deserialize, Serialize};

use crate::{Digest, Event, HostId, Moment, Name, Position, Reply, Time};

/// One atomic step of a ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Commit {
    /// Its place in the log.
    pub position: Position,
    /// When it was made.
    pub time: Time,
    /// The host that sent the command, or whose end this records.
    pub host: HostId,
    /// That host's number for the command; 0 for what the ledger records by itself.
    pub request: u64,
    /// What happened.
    pub events: Vec<Event>,
    #[doc(hidden)]
    pub keyed: Option<Keyed>,
    /// Kept for every accepted command, so that one whose reply was lost can still be answered.
    #[doc(hidden)]
    pub reply: Option<Reply>,
}

impl Commit {
    #[doc(hidden)]
    pub fn new(at: Moment, host: HostId, events: Vec<Event>) -> Self {
        Self { position: at.position, time: at.time, host, request: 0, events, keyed: None, reply: None }
    }
}

/// A command's key, and the digest of its content.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Keyed {
    /// The key.
    pub key: Name,
    /// The content.
    pub content: Digest,
}

/// What a key was first used for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Receipt {
    /// The digest of that command's content.
    pub content: Digest,
    /// Its commit.
    pub position: Position,
    /// Its reply.
    pub reply: Reply,
}

/// The last commit of a log. Its hash stands for the whole history up to there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Head {
    /// Its position; 0 for an empty log.
    pub position: Position,
    /// Its hash; zeros for an empty log.
    pub hash: Digest,
}

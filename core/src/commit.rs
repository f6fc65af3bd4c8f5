//! A commit: all that one command did, at one position.

use serde::{Deserialize, Serialize};

use crate::{Digest, Event, HostId, Moment, Name, Position, Reply, TaskId, TextField, Time};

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
    /// Where it had texts that are erased: each an event's place, and a field. The fold treats them as still there.
    #[doc(hidden)]
    #[serde(skip)]
    pub erased: Vec<(usize, TextField)>,
}

impl Commit {
    #[doc(hidden)]
    pub fn new(at: Moment, host: HostId, events: Vec<Event>) -> Self {
        Self {
            position: at.position,
            time: at.time,
            host,
            request: 0,
            events,
            keyed: None,
            reply: None,
            erased: Vec::new(),
        }
    }

    /// The task or handoff that its texts are erased with, if it has any.
    #[doc(hidden)]
    pub fn owner_of_texts(&self) -> Option<&TaskId> {
        let erased = self.erased.first().and_then(|(event, _)| self.events[*event].author());
        self.events.iter().find_map(Event::owner_of_texts).or(erased)
    }

    /// Takes its texts out.
    #[doc(hidden)]
    pub fn blank(&mut self) {
        for (index, event) in self.events.iter_mut().enumerate() {
            let had = TextField::ALL.iter().filter(|field| event.blank(**field));
            self.erased.extend(had.map(|field| (index, *field)));
        }
    }

    /// If it is what a trim left of a commit, where that was made and where the trim's base is.
    #[doc(hidden)]
    pub fn remnant(&self) -> Option<(Position, Position)> {
        match self.events.last() {
            Some(Event::Remnant { made, base, .. }) => Some((*made, *base)),
            _ => None,
        }
    }

    /// The position that it was first given.
    #[doc(hidden)]
    pub fn made_at(&self) -> Position {
        self.remnant().map_or(self.position, |(made, _)| made)
    }
}

/// A command's key, and the digest of its content.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Keyed {
    /// The key.
    pub key: Name,
    /// The content.
    pub content: Digest,
    /// The task that the command named, if no event does. A trim keeps the key for as long as that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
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

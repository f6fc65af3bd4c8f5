//! A commit: all that one command did, at one position.

use serde::{Deserialize, Serialize};

use crate::{Digest, Event, HostId, Moment, Name, Position, Reply, TaskId, Text, TextField, Time};

/// One atomic step of a ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Commit {
    /// The commit's place in the log.
    pub position: Position,
    /// When the commit was made.
    pub time: Time,
    /// The host that sent the command, or whose end this records.
    pub host: HostId,
    /// The host's own number for the command; 0 for what the ledger records by itself.
    pub request: u64,
    /// What happened.
    pub events: Vec<Event>,
    #[doc(hidden)]
    pub keyed: Option<Keyed>,
    /// The reply to an accepted command, kept so that a host which lost it can be given it again.
    #[doc(hidden)]
    pub reply: Option<Reply>,
    /// The texts that have been erased, each as an event's index and a field. The fold treats them as still there.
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

    /// The task or handoff whose erasure removes this commit's texts. None if the commit never had a text.
    #[doc(hidden)]
    pub fn owner_of_texts(&self) -> Option<&TaskId> {
        let erased = self.erased.first().and_then(|(event, _)| self.events[*event].author());
        let of_key = || self.keyed.as_ref().filter(|keyed| keyed.with_texts.is_some())?.task.as_ref();
        self.events.iter().find_map(Event::owner_of_texts).or(erased).or_else(of_key)
    }

    /// Takes the commit's texts out, and notes in `erased` where they were.
    #[doc(hidden)]
    pub fn blank(&mut self) {
        for (index, event) in self.events.iter_mut().enumerate() {
            let had = TextField::ALL.iter().filter(|field| event.blank(**field));
            self.erased.extend(had.map(|field| (index, *field)));
        }
        self.keyed.iter_mut().for_each(|keyed| keyed.with_texts = None);
        // Packing finds texts by their type, so it shows one that the table of events has not marked.
        debug_assert!(crate::stored::pack(self).1.iter().all(|text| text.is_empty()));
    }

    /// For what a trim left of a commit: the commit's first position, and the last position that was dropped.
    #[doc(hidden)]
    pub fn remnant(&self) -> Option<(Position, Position)> {
        match self.events.last() {
            Some(Event::Remnant { made, base, .. }) => Some((*made, *base)),
            _ => None,
        }
    }

    /// The position at which the commit was made. A trim moves what it leaves of a commit.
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
    /// The digest of the command's content. From format 3 on it leaves the texts out, since no erasure can remove it.
    pub content: Digest,
    /// The task that the command named, if no event does, or if no event has its texts. A trim keeps the key for as long
    /// as that task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// The digest of the content with its texts, if it has any. It is stored as a text, and is erased with them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub with_texts: Option<Text>,
}

/// What a key was first used for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Receipt {
    /// The digest of the first command's content.
    pub content: Digest,
    /// The digest of that content with its texts, unless it had none or they are erased.
    pub with_texts: Option<Text>,
    /// The first command's commit.
    pub position: Position,
    /// The first command's reply.
    pub reply: Reply,
}

/// The last commit of a log. Its hash stands for the whole history up to there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Head {
    /// The commit's position; 0 for an empty log.
    pub position: Position,
    /// The commit's hash; zeros for an empty log.
    pub hash: Digest,
}

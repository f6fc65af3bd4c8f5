//! What the state leaves outside memory: finished rows in checkpoints, and texts and replies in the log.

use std::ops::ControlFlow;
use std::sync::Arc;

use batonlog_core::{Commit, Lookup, Position, Unavailable, stored};
use serde::Deserialize;

/// Takes a value, and says whether to go on.
pub type Visit<'a> = &'a mut dyn FnMut(&[u8]) -> Lookup<ControlFlow<()>>;

/// Takes a key and its value.
pub type VisitRow<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> Lookup<()>;

/// The rows of an unbroken run of checkpoints.
pub trait Archive: Send + Sync {
    /// Visits the value that each checkpoint has for this key, newest first.
    fn versions(&self, key: &[u8], visit: Visit<'_>) -> Lookup<()>;
    /// Visits each key with this prefix, in order, with its newest value.
    fn scan(&self, prefix: &[u8], visit: VisitRow<'_>) -> Lookup<()>;
    /// Some keys, among which are the nearest on each side of this one.
    fn beside(&self, key: &[u8]) -> Lookup<Vec<Vec<u8>>>;
}

/// The log, for rows that refer to it.
pub trait Commits: Send + Sync {
    /// The commit at a position.
    fn commit(&self, position: Position) -> Lookup<Arc<Commit>>;
    /// Texts have been purged from the log, so none that was read before may be given again.
    fn forget(&self) {}
}

/// The first byte of each kind of key. An id or a command's key follows it.
pub(crate) mod shelf {
    /// A task that has ended.
    pub const TASK: u8 = b'T';
    /// Nothing. The task had ended with something in its inbox, which may be there still.
    pub const UNREAD: u8 = b'U';
    /// A handoff that is over.
    pub const HANDOFF: u8 = b'H';
    /// The position of a key's commit.
    pub const KEY: u8 = b'K';
    /// The children that a task got.
    pub const CHILDREN: u8 = b'C';
    /// The deliveries that it got, and had not acknowledged.
    pub const INBOX: u8 = b'I';
    /// The messages that it was sent, and had not acknowledged.
    pub const MESSAGES: u8 = b'S';
    /// A charge, by its serial.
    pub const CHARGE: u8 = b'$';
    /// A task whose charges before this serial an import has replaced.
    pub const VOID: u8 = b'V';
    /// A task whose labels changed at this serial, and what they became.
    pub const RELABEL: u8 = b'R';
    /// The children of the handoffs that it prepared.
    pub const PREPARED: u8 = b'P';
    /// With no id, the erasures that are still to be purged.
    pub const ERASURES: u8 = b'E';
    /// The positions of the commits that name it.
    pub const MENTIONS: u8 = b'M';
}

pub(crate) fn key_on(shelf: u8, name: &str) -> Vec<u8> {
    [&[shelf], name.as_bytes()].concat()
}

pub(crate) fn name_in<K: for<'a> From<&'a str>>(key: &[u8]) -> K {
    String::from_utf8_lossy(&key[1..]).as_ref().into()
}

pub(crate) fn decode<'a, R: Deserialize<'a>>(bytes: &'a [u8]) -> Lookup<R> {
    stored::decode(bytes).map_err(|error| Unavailable(format!("a row of a checkpoint is malformed: {error}")))
}

/// The archive of a state that has no checkpoint under it.
pub(crate) struct Empty;

impl Archive for Empty {
    fn versions(&self, _: &[u8], _: Visit<'_>) -> Lookup<()> {
        Ok(())
    }

    fn scan(&self, _: &[u8], _: VisitRow<'_>) -> Lookup<()> {
        Ok(())
    }

    fn beside(&self, _: &[u8]) -> Lookup<Vec<Vec<u8>>> {
        Ok(Vec::new())
    }
}

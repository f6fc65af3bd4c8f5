//! The traits through which the state reads what is not in memory: finished rows from checkpoints, and texts and
//! replies from the log.

use std::ops::ControlFlow;
use std::sync::Arc;

use batonlog_core::{Commit, Lookup, Position, Unavailable, stored};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A callback that receives a stored value, and returns whether to go on to the next.
pub type Visit<'a> = &'a mut dyn FnMut(&[u8]) -> Lookup<ControlFlow<()>>;

/// A callback that receives a key and its value.
pub type VisitRow<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> Lookup<()>;

/// The rows stored in a sequence of checkpoints that covers the log from its start, with no gap.
pub trait Archive: Send + Sync {
    /// Visits the value that each checkpoint has for this key, newest first.
    fn versions(&self, key: &[u8], visit: Visit<'_>) -> Lookup<()>;
    /// Visits each key with this prefix, in order, with its newest value.
    fn scan(&self, prefix: &[u8], visit: VisitRow<'_>) -> Lookup<()>;
    /// Returns a few keys, which include the nearest key on each side of `key`.
    fn beside(&self, key: &[u8]) -> Lookup<Vec<Vec<u8>>>;
}

/// Reads commits from the log. Rows hold only the positions of their texts and replies.
pub trait Commits: Send + Sync {
    /// The commit at a position.
    fn commit(&self, position: Position) -> Lookup<Arc<Commit>>;
    /// Drops any cached commits. Called after a purge, so that an erased text is never returned from a cache.
    fn forget(&self) {}
}

/// The first byte of a checkpoint's key, which tells the kind of row. An id, a serial or a command's key follows it.
pub(crate) mod key_prefix {
    /// A task that has ended, or that was severed and left.
    pub const TASK: u8 = b'T';
    /// Marks a task that ended with unacknowledged deliveries, which it may still have. The row has no value.
    pub const UNREAD: u8 = b'U';
    /// Marks a task that was severed and left unfinished, which it may still be. The row has no value.
    pub const SEVERED: u8 = b'D';
    /// A question, by its task and its name.
    pub const QUESTION: u8 = b'Q';
    /// A step, by its task and its number.
    pub const STEP: u8 = b'W';
    /// A step's number, by its task and its name.
    pub const STEP_NUMBER: u8 = b'N';
    /// A handoff that is settled and has no child left to discard.
    pub const HANDOFF: u8 = b'H';
    /// The position of the commit that used an idempotency key.
    pub const KEY: u8 = b'K';
    /// The ids of a task's new children.
    pub const CHILDREN: u8 = b'C';
    /// A task's new deliveries that it had not acknowledged.
    pub const INBOX: u8 = b'I';
    /// A task's new messages that it had not acknowledged.
    pub const MESSAGES: u8 = b'S';
    /// A charge, by its serial.
    pub const CHARGE: u8 = b'$';
    /// A task whose charges before this serial an import has replaced.
    pub const VOID: u8 = b'V';
    /// A task whose labels changed at this serial, and what they became.
    pub const RELABEL: u8 = b'R';
    /// The child ids of the handoffs that a task prepared.
    pub const PREPARED: u8 = b'P';
    /// The erasures that are still to be purged. This prefix is the whole key.
    pub const ERASURES: u8 = b'E';
    /// The positions of the commits that name a task.
    pub const MENTIONS: u8 = b'M';
}

pub(crate) fn prefixed_key(kind: u8, name: &str) -> Vec<u8> {
    [&[kind], name.as_bytes()].concat()
}

pub(crate) fn name_in<K: for<'a> From<&'a str>>(key: &[u8]) -> K {
    String::from_utf8_lossy(&key[1..]).as_ref().into()
}

pub(crate) fn decode<'a, R: Deserialize<'a>>(bytes: &'a [u8]) -> Lookup<R> {
    stored::decode(bytes).map_err(|error| Unavailable(format!("a row of a checkpoint is malformed: {error}")))
}

/// Decodes the newest value that the archive has for a key.
pub(crate) fn newest<R: DeserializeOwned>(archive: &dyn Archive, key: &[u8]) -> Lookup<Option<R>> {
    let mut row = None;
    archive.versions(key, &mut |bytes| {
        row = Some(decode(bytes)?);
        Ok(ControlFlow::Break(()))
    })?;
    Ok(row)
}

/// A state that has no checkpoints holds `None`, which reads as an empty archive.
impl Archive for Option<Arc<dyn Archive>> {
    fn versions(&self, key: &[u8], visit: Visit<'_>) -> Lookup<()> {
        self.as_ref().map_or(Ok(()), |archive| archive.versions(key, visit))
    }

    fn scan(&self, prefix: &[u8], visit: VisitRow<'_>) -> Lookup<()> {
        self.as_ref().map_or(Ok(()), |archive| archive.scan(prefix, visit))
    }

    fn beside(&self, key: &[u8]) -> Lookup<Vec<Vec<u8>>> {
        self.as_ref().map_or(Ok(Vec::new()), |archive| archive.beside(key))
    }
}

//! sled: the copy of the log that hosts read, and that can mend the journal.

mod chunks;
mod copies;
mod db;
mod filer;
mod follower;
mod offline;
mod signals;

pub(super) use self::copies::Copies;
pub(super) use self::filer::Trust;
pub(super) use self::follower::Follower;
pub(super) use self::offline::{OfflineCopy, audit};

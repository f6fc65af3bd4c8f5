//! sled: the copy of the log that hosts read, and that can mend the journal.

mod chunks;
mod copies;
mod follower;
mod offline;
mod signals;
mod sled;
mod sled_writer;

pub(super) use self::copies::Copies;
pub(super) use self::follower::Follower;
pub(super) use self::offline::{OfflineCopy, audit};
pub(super) use self::sled_writer::Trust;

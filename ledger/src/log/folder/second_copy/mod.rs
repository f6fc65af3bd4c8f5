//! The copy of the log that hosts read, and that can mend the journal: the records in sled, and their texts in a file.

mod copies;
mod files;
mod follower;
mod offline;
mod sled;
mod writer;

pub(super) use self::copies::Copies;
pub(super) use self::follower::Follower;
pub(super) use self::offline::{OfflineCopy, audit};
pub(super) use self::writer::{CopyWriter, Trust};

//! The seam between everything else and wherever commits are kept.

mod cache;
mod entries;
pub(crate) mod export;
mod read_ahead;
mod seam;

pub(crate) use self::cache::CommitCache;
pub use self::entries::{Entries, Entry};
pub(crate) use self::entries::{Passage, Watch};
pub use self::seam::SecondCopy;
pub(crate) use self::seam::{Audit, Files, Log, SPACING, StoredFile, Stretch};

//! The seam between everything else and wherever commits are kept.

mod cache;
mod edition;
mod entries;
pub(crate) mod export;
pub(crate) mod folder;
mod memory;
mod page;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
mod read_ahead;
pub(crate) mod record;
mod rewrite;
pub(crate) mod salts;
mod seam;
mod store;

pub(crate) use self::cache::CommitCache;
pub(crate) use self::edition::Edition;
pub use self::entries::{Entries, Entry};
pub(crate) use self::entries::{Passage, Watch};
pub(crate) use self::memory::MemoryStore;
pub(crate) use self::page::Page;
pub(crate) use self::rewrite::{Purge, Rewrite};
pub use self::seam::SecondCopy;
pub(crate) use self::seam::{Audit, Files, Log, SPACING, StoredFile, Stretch};
pub(crate) use self::store::{Fault, Store};

//! Where commits are kept: the traits through which the rest of the library reads and appends them, and an
//! implementation each for a folder, PostgreSQL, memory and an export file.

mod cache;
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
mod store;
mod traits;
mod trimmed;

pub(crate) use self::cache::CommitCache;
pub(crate) use self::entries::{CommitStream, ProgressCallback};
pub use self::entries::{Entries, Entry};
pub(crate) use self::memory::MemoryStore;
pub(crate) use self::page::Page;
pub(crate) use self::rewrite::{Purge, Rewrite};
#[cfg(feature = "postgres")]
pub(crate) use self::store::SharedStore;
pub(crate) use self::store::Store;
pub use self::traits::SecondCopy;
pub(crate) use self::traits::{Audit, CheckpointStore, Chunk, Log, SPACING, StoredFile};
pub(crate) use self::trimmed::TrimmedLog;
pub(crate) use crate::error::Fault;

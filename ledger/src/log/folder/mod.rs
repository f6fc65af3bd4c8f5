//! A ledger in a folder. The journal is the source of truth. sled and a file of texts are a second copy, and
//! checkpoints speed up opening.

mod boot;
mod checkpoints;
pub(crate) mod disk;
pub(crate) mod in_use;
mod inspect;
pub(crate) mod journal;
pub(crate) mod layout;
pub(crate) mod liveness;
#[cfg(target_os = "linux")]
mod lock_watch;
pub(crate) mod mend;
mod open;
mod private;
mod reading;
mod rewrite;
mod second_copy;
mod shared_file;
mod stamp;
mod store;
mod upgrade;
mod zeroing;

pub(crate) use self::reading::FolderLog;
pub(crate) use self::store::FolderStore;

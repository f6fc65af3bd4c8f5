//! The handoff as one call, and its recovery, for a host that also keeps a store of its own.

mod commit;
mod recovery;
mod results;
mod store;
mod transaction;

pub use self::results::{ExecutionContext, HandedOff, HandoffError};
pub use self::store::{Delegation, HostStore, TaskRecord};

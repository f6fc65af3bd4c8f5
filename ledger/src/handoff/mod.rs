//! The handoff as one call, and its recovery, for a host that also keeps a store of its own.

mod parents;
mod recovery;
mod results;
mod store;
mod transaction;

pub(crate) use self::parents::Parents;
pub use self::results::{ExecutionContext, HandedOff, HandoffError};
pub(crate) use self::store::observe;
pub use self::store::{Delegation, HostStore, TaskRecord};

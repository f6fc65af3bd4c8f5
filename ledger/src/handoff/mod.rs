//! The handoff as one call, and its recovery, for a host that also keeps a store of its own.

mod closing;
mod landing;
mod parents;
mod recovery;
mod results;
mod store;
mod stranded;
mod transaction;

pub(crate) use self::parents::Parents;
pub use self::results::{ExecutionContext, HandedOff, HandoffError};
pub(crate) use self::store::observe;
pub use self::store::{Delegation, HostStore, TaskRecord};

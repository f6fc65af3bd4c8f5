//! The handoff transaction and its recovery.

mod interrupted;
pub mod store;
mod sweep;
mod transaction;

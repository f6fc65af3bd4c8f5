//! The handoff transaction and its recovery.

pub mod store;
mod sweep;
mod transaction;

//! Folds events into the state that the rules read, and answers queries about it. No I/O, clock or randomness.
//!
//! Hosts depend on the `batonlog` crate, which re-exports the stable part of this one.

mod checkpoint;
mod fold;
mod glance;
mod queries;
mod state;
mod table;
mod wake;
mod why;

pub use checkpoint::{Archive, Checkpoint, FINISHED_SHELVES, FOLD_VERSION, Rows};
pub use glance::Glance;
pub use queries::{HandoffInfo, TaskInfo};
pub use state::State;
pub use wake::{Waiting, Wake};
pub use why::{Remedy, Why};

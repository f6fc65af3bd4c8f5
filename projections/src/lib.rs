//! Folds events into the state that the rules read, and answers queries about it. No I/O, clock or randomness.
//!
//! Hosts depend on the `batonlog` crate, which re-exports the stable part of this one.

mod archive;
mod charges;
mod checkpoint;
mod cuts;
mod fold;
mod glance;
mod ids;
mod indexes;
mod lists;
mod queries;
mod rows;
mod schedule;
mod state;
mod survey;
mod table;
mod task_row;
mod totals;
mod trees;
mod wake;
mod why;

pub use archive::{Archive, Commits, Visit, VisitRow};
pub use checkpoint::{CHECKPOINT_VERSION, Checkpoint, erasures_in, mentions_in};
pub use cuts::Cut;
pub use glance::Glance;
pub use queries::{HandoffInfo, TaskInfo};
pub use rows::Rows;
pub use schedule::{Boundary, Due, Schedule};
pub use state::State;
pub use survey::{By, Find, Found, HostInfo, Problem, ProblemKind, Spend, SpendRow, Stuck, TaskSummary};
pub use task_row::TaskRow;
pub use trees::Fates;
pub use wake::{Waiting, Wake};
pub use why::{Remedy, Why};

//! Rebuilds the projections, classifies ambiguous commits, and plans recovery. No I/O, clock or randomness.
//!
//! Hosts depend on the `batonlog` crate, which re-exports the stable part of this one.

mod appends;
mod changes;
mod commits;
mod cursor;
mod recovery;
mod steps;
mod trim_plan;

pub use appends::{AppendClassifier, AppendFinding};
pub use batonlog_core::rules::decide;
pub use changes::{Change, replay, replay_with_changes};
pub use commits::{commit_of, end_of, expiry_of};
pub use cursor::{Cursor, ReplaySource};
pub use recovery::{DeadChain, Recovery, Unacknowledged, plan_recovery};
pub use steps::StepInDoubt;
pub use trim_plan::{TrimPlan, TrimPlanner, changes_trimmable_tree};

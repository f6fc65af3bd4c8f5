//! Rebuilds the projections, classifies ambiguous commits, and plans recovery. No I/O, clock or randomness.
//!
//! Hosts depend on the `batonlog` crate, which re-exports the stable part of this one.

mod appends;
mod recovery;
mod replay;
mod steps;
mod verdicts;

pub use appends::{AppendClassifier, AppendFinding};
pub use recovery::{DeadChain, Recovery, Unacknowledged, plan_recovery};
pub use replay::{Change, replay, replay_with_changes};
pub use steps::{commit_of, decide, end_of};
pub use verdicts::classify;

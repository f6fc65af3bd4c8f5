//! Folds events into the state that the rules read, and answers queries about it. No I/O, clock or randomness.
//!
//! Hosts depend on the `batonlog` crate, which re-exports the stable part of this one.

mod archive;
mod capture;
mod charges;
mod checkpoint;
mod checkpoint_data;
mod fold;
mod glance;
mod globals;
mod ids;
mod indexes;
mod lists;
mod queries;
mod rows;
mod schedule;
mod search;
mod state;
mod steps;
mod table;
mod task_info;
mod task_row;
mod totals;
mod trim_selection;
mod wake;
mod why;

pub use archive::{Archive, Commits, Visit, VisitRow};
pub use checkpoint::{CHECKPOINT_VERSION, Checkpoint, erasures_in, mentions_in};
pub use checkpoint_data::CheckpointData;
pub use glance::Glance;
pub use queries::HandoffInfo;
pub use rows::Rows;
pub use schedule::{Boundary, Due, Schedule};
pub use search::{By, Find, Found, HostInfo, Problem, ProblemKind, Spend, SpendRow, Stuck};
pub use state::State;
pub use steps::{StepInfo, StepPage, Steps};
pub use task_info::{Question, TaskInfo, TaskSummary};
pub use task_row::TaskRow;
pub use trim_selection::TrimSelection;
pub use wake::{Topic, WaitFor, Waiting, Wake, WakeOn};
pub use why::{AskedBy, Remedy, Why};

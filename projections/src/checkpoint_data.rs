//! The contents of a checkpoint before they are encoded, and what a state collects in order to provide them.

use std::sync::Arc;

use batonlog_core::{Handoff, Name, Position, Task, TaskId, Time};

use crate::globals::Globals;
use crate::rows::Rows;
use crate::schedule::{Boundary, Due, Schedule};

/// The changes that a range of the log made. The rows are shared with the state, so capturing them is quick, and
/// another thread can encode the [checkpoint](Self::checkpoint).
#[derive(Clone)]
pub struct CheckpointData {
    /// Where the range ends.
    pub end: Boundary,
    /// The time of each commit in the range.
    pub times: Vec<Time>,
    pub(crate) globals: Globals,
    /// The tasks that are unfinished, and those that changed in the range.
    pub(crate) tasks: Vec<(TaskId, Arc<Task>)>,
    pub(crate) handoffs: Vec<(TaskId, Arc<Handoff>)>,
    pub(crate) keys: Vec<(Name, Position)>,
    pub(crate) mentions: Vec<(Position, TaskId)>,
    /// The entries that were added to each list in the range, and the questions and steps that changed in it.
    pub(crate) lists: Rows,
}

/// What a state collects only for checkpoints: each commit's time and the tasks that it names, and the checkpoints that
/// have been captured and not yet taken.
#[derive(Clone, Default)]
pub(crate) struct CheckpointTracker {
    pub times: Vec<(Position, Time)>,
    pub mentions: Vec<(Position, TaskId)>,
    pub schedule: Option<Schedule>,
    pub captured: Vec<(Due, CheckpointData)>,
}

impl CheckpointTracker {
    pub fn evict_through(&mut self, position: Position) {
        self.times.retain(|(at, _)| *at > position);
        self.mentions.retain(|(at, _)| *at > position);
    }
}

//! The rows that a host's state has collected for checkpoints that are not yet written.

use std::sync::Mutex;

use batonlog_core::{Head, Position};
use batonlog_projections::{CheckpointData, Due};

use crate::Result;
use crate::log::Log;
use crate::threads::lock;

/// The pending checkpoints, oldest first, each with a head that the state had reached when it was added.
#[derive(Default)]
pub(super) struct PendingCheckpoints(Mutex<Vec<(Due, CheckpointData, Head)>>);

impl PendingCheckpoints {
    pub fn add(&self, pending: Vec<(Due, CheckpointData)>, reached: Head) {
        lock(&self.0).extend(pending.into_iter().map(|(due, data)| (due, data, reached)));
    }

    /// Drops the checkpoints that end by `position`, since some host has written them.
    pub fn forget_through(&self, position: Position) {
        let stale: Vec<_> =
            lock(&self.0).extract_if(.., |(_, data, _)| data.end.position <= position).collect();
        // Free the rows outside the lock, so that the host does not wait.
        drop(stale);
    }

    /// Takes the rows for this checkpoint, and its last commit. `None` if the checkpoint must be replayed from the log.
    pub fn take(&self, due: Due, log: &dyn Log) -> Result<Option<(CheckpointData, Head)>> {
        let Some((_, data, reached)) = lock(&self.0).extract_if(.., |(other, ..)| *other == due).next()
        else {
            return Ok(None);
        };
        let through = log.head_at(data.end.position);
        // A database that has failed over may have other commits than the state had.
        let is_same_history = log.head_at(reached.position)? == Some(reached);
        Ok(through?.filter(|_| is_same_history).map(|through| (data, through)))
    }
}

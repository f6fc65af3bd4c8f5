//! The cuts that a host's state has taken, until their checkpoints are written.

use std::sync::Mutex;

use batonlog_core::{Head, Position};
use batonlog_projections::{CheckpointData, Due};

use crate::Result;
use crate::log::Log;
use crate::threads::lock;

/// Oldest first, each with a head that its state had reached.
#[derive(Default)]
pub(super) struct Cuts(Mutex<Vec<(Due, CheckpointData, Head)>>);

impl Cuts {
    pub fn add(&self, cuts: Vec<(Due, CheckpointData)>, reached: Head) {
        lock(&self.0).extend(cuts.into_iter().map(|(due, cut)| (due, cut, reached)));
    }

    /// The log has checkpoints up to here, whoever wrote them.
    pub fn forget_through(&self, position: Position) {
        let stale: Vec<_> =
            lock(&self.0).extract_if(.., |(_, cut, _)| cut.end.position <= position).collect();
        // The host does not wait for this.
        drop(stale);
    }

    /// The cut for this checkpoint and its last commit, unless it must be folded from the log.
    pub fn take(&self, due: Due, log: &dyn Log) -> Result<Option<(CheckpointData, Head)>> {
        let Some((_, cut, reached)) = lock(&self.0).extract_if(.., |(its, ..)| *its == due).next() else {
            return Ok(None);
        };
        let through = log.head_at(cut.end.position);
        // A database that has failed over may have other commits than the state had.
        let is_its_log = log.head_at(reached.position)? == Some(reached);
        Ok(through?.filter(|_| is_its_log).map(|through| (cut, through)))
    }
}

//! Decides where checkpoints end. The choice depends only on the log, so any host can write the next checkpoint.

use batonlog_core::Position;

/// Frequent short checkpoints keep replays brief. A long one replaces this many, so that a lookup reads few files.
const SHORT_PER_LONG: u64 = 16;

/// The end of a checkpoint. The default is the start of a log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Boundary {
    /// The position of the checkpoint's last commit.
    pub position: Position,
    /// The [replay cost](crate::State::replay_cost) of the whole log up to that position.
    pub replay_cost: u64,
    /// How many rows are unfinished at that position.
    pub unfinished: u64,
}

/// Tells when the next checkpoints are due. Each ends with the commit that brings the log's replay cost to its
/// threshold.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// The least replay cost between two checkpoints.
    pub spacing: u64,
    /// The end of the last checkpoint, short or long.
    pub last: Boundary,
    /// The end of the last long checkpoint.
    pub last_long: Boundary,
}

impl Schedule {
    /// The replay cost at which the next short checkpoint is due. Every checkpoint stores all unfinished rows, so the
    /// spacing grows with their number, which keeps the cost for each commit constant.
    pub fn short_due(&self) -> u64 {
        self.last.replay_cost + self.spacing.max(self.last.unfinished)
    }

    /// The replay cost at which the next long checkpoint is due.
    pub fn long_due(&self) -> u64 {
        self.last_long.replay_cost + self.long_spacing(self.last_long)
    }

    /// The replay cost that a long checkpoint would cover if it started at this boundary.
    pub fn long_spacing(&self, after: Boundary) -> u64 {
        (SHORT_PER_LONG * self.spacing).max(4 * after.unfinished)
    }

    /// The checkpoint to write next in a log that has reached this replay cost, if any is due.
    pub fn next(&self, reached: u64) -> Option<Due> {
        let long = Due { after: self.last_long.position, replay_cost: self.long_due(), long: true };
        let short = Due { after: self.last.position, replay_cost: self.short_due(), long: false };
        [long, short].into_iter().find(|due| reached >= due.replay_cost)
    }
}

/// A checkpoint that is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    /// The last position of the checkpoint that this one follows.
    pub after: Position,
    /// The replay cost at which the checkpoint fell due.
    pub replay_cost: u64,
    /// Whether the checkpoint is a long one, which replaces the short ones that it covers.
    pub long: bool,
}

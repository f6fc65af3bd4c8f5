//! Where checkpoints end. The log alone decides that, so any host can write the next.

use batonlog_core::Position;

/// Short checkpoints keep the present near. A long one takes the place of this many, so that lookups have few to ask.
const SHORT_FOR_A_LONG: u64 = 16;

/// The end of a checkpoint. The default is the start of a log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Boundary {
    /// Its last commit.
    pub position: Position,
    /// The work of all the log up to there.
    pub work: u64,
    /// How many rows are unfinished there.
    pub unfinished: u64,
}

/// What the next checkpoints follow. Each ends with the commit that brings the log's work to its due.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// The least work between two.
    pub spacing: u64,
    /// The last of either length.
    pub last: Boundary,
    /// The last long one.
    pub last_long: Boundary,
}

impl Schedule {
    /// The unfinished rows are written whole, so a checkpoint waits for as much work to pay for them.
    pub fn short_due(&self) -> u64 {
        self.last.work + self.spacing.max(self.last.unfinished)
    }

    /// The same for a long one.
    pub fn long_due(&self) -> u64 {
        self.last_long.work + self.long_work(self.last_long)
    }

    /// The work in a long one that would follow this.
    pub fn long_work(&self, after: Boundary) -> u64 {
        (SHORT_FOR_A_LONG * self.spacing).max(4 * after.unfinished)
    }

    /// The one to write next in a log that has reached this work, if any is due.
    pub fn next(&self, reached: u64) -> Option<Due> {
        let long = Due { after: self.last_long.position, work: self.long_due(), long: true };
        let short = Due { after: self.last.position, work: self.short_due(), long: false };
        [long, short].into_iter().find(|due| reached >= due.work)
    }
}

/// A checkpoint that is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    /// The end of the one that it follows.
    pub after: Position,
    /// The work at which it fell due.
    pub work: u64,
    /// Whether it replaces the short ones that it covers.
    pub long: bool,
}

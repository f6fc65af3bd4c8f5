//! Turns a time, or a count back from the end, into a position.

use batonlog_core::{Position, Time};

use super::{Commits, Source};
use crate::failure::Failure;
use crate::point::Point;

impl Source<'_> {
    /// The last commit that is no later than this point.
    pub fn last_by(&self, point: Point) -> Result<Position, Failure> {
        match point {
            Point::Position(position) => Ok(position),
            Point::Time { last, .. } => self.last_while(|time| time <= last),
            Point::Back(back) => {
                let last = self.last_while(|_| true)?;
                last.checked_sub(back).ok_or_else(|| {
                    Failure::problem(format!(
                        "-{back} is before the start of the ledger (the last position is {last})"
                    ))
                    .hint("Position 0 is the empty ledger.")
                })
            }
        }
    }

    /// The first commit that is no earlier than this point.
    pub fn first_from(&self, point: Point) -> Result<Position, Failure> {
        match point {
            Point::Position(position) => Ok(position),
            Point::Time { first, .. } => Ok(self.last_while(|time| time < first)? + 1),
            Point::Back(back) => Ok(self.last_while(|_| true)?.saturating_sub(back)),
        }
    }

    /// Clocks can step back, so this stops at the first commit that fails the test, rather than search.
    fn last_while(&self, is_early: impl Fn(Time) -> bool) -> Result<Position, Failure> {
        let mut last = 0;
        for commit in Commits::new(self) {
            match commit? {
                commit if is_early(commit.time) => last = commit.position,
                _ => break,
            }
        }
        Ok(last)
    }
}

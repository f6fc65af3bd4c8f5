//! Finds a commit by its time. Clocks can step either way, so no commit is left out for the sake of another's time.

use batonlog_core::{Head, Position, Time};

use super::reader::History;
use crate::Result;
use crate::checkpoint::Reel;
use crate::log::Entries;

impl History {
    /// The last commit whose time is no later than this, or 0 if there is none.
    pub fn last_by(&self, time: Time) -> Result<Position> {
        let reel = self.reel()?;
        let spans = reel.stack.files().iter().map(|file| file.span);
        let span = spans.rev().find(|span| span.times.is_some_and(|(least, _)| least <= time));
        let last_in = |after, through| {
            times(&reel, after, through)
                .try_fold(None, |last, next| next.map(|(at, when)| (when <= time).then_some(at).or(last)))
        };
        Ok(match (last_in(reel.stack.end().through, Position::MAX)?, span) {
            (Some(last), _) => last,
            (None, Some(span)) => last_in(span.after, span.through.position)?.unwrap_or(0),
            (None, None) => 0,
        })
    }

    /// The first commit whose time is no earlier than this, or the position after the last if there is none.
    pub fn first_from(&self, time: Time) -> Result<Position> {
        let reel = self.reel()?;
        let mut spans = reel.stack.files().iter().map(|file| file.span);
        let span = spans.find(|span| span.times.is_some_and(|(_, most)| most >= time));
        let after = span.map_or(reel.stack.end().through, |span| span.after);
        let mut last = after.position.max(reel.base);
        for next in times(&reel, after, Position::MAX) {
            match next? {
                (at, when) if when >= time => return Ok(at),
                (at, _) => last = at,
            }
        }
        Ok(last + 1)
    }
}

fn times(reel: &Reel, after: Head, through: Position) -> impl Iterator<Item = Result<(Position, Time)>> {
    let entries = Entries::new(Ok(reel.log.clone()), after, reel.watch.clone());
    let (base, mut at) = (reel.base, after.position);
    let times = entries.map(|entry| entry.map(|entry| (entry.commit.position, entry.commit.time)));
    times
        .take_while(move |next| std::mem::replace(&mut at, next.as_ref().map_or(0, |next| next.0)) < through)
        .filter(move |next| next.as_ref().map_or(true, |(position, _)| *position > base))
}

//! Finds a commit by its time. Clocks can step either way, so no commit is left out for the sake of another's time.

use batonlog_core::{Head, Position, Time};

use super::reader::History;
use crate::Result;
use crate::checkpoint::{Reel, Span};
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
            (None, Some(span)) => {
                let (after, through) = narrow(&reel, span, |when| when <= time)?;
                last_in(after, through)?.unwrap_or(0)
            }
            (None, None) => 0,
        })
    }

    /// The first commit whose time is no earlier than this, or the position after the last if there is none.
    pub fn first_from(&self, time: Time) -> Result<Position> {
        let reel = self.reel()?;
        let mut spans = reel.stack.files().iter().map(|file| file.span);
        let span = spans.find(|span| span.times.is_some_and(|(_, most)| most >= time));
        let after = match span {
            Some(span) => narrow(&reel, span, |when| when < time)?.0,
            None => reel.stack.end().through,
        };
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

/// The part of a span that has the last of its `early` commits. It is found by halving, unless the clock stepped back.
fn narrow(reel: &Reel, span: Span, early: impl Fn(Time) -> bool) -> Result<(Head, Position)> {
    /// Reading this many in order costs about as much as one more look.
    const NEAR: Position = 256;
    let (mut start, mut end) = (span.after, span.through.position);
    while !span.steps_back && start.position >= reel.base && end - start.position > NEAR {
        let position = start.position.midpoint(end);
        let stretch = reel.log.read(position, 0)?;
        let Some((hash, next)) = stretch.there.zip(stretch.records.first()) else { break };
        let head = Head { position, hash };
        if early(next.commit_after(head)?.time) { start = head } else { end = position }
    }
    Ok((start, end))
}

fn times(reel: &Reel, after: Head, through: Position) -> impl Iterator<Item = Result<(Position, Time)>> {
    let entries = Entries::new(Ok(reel.log.clone()), after, reel.watch.clone());
    let (base, mut at) = (reel.base, after.position);
    let times = entries.map(|entry| entry.map(|entry| (entry.commit.position, entry.commit.time)));
    times
        .take_while(move |next| std::mem::replace(&mut at, next.as_ref().map_or(0, |next| next.0)) < through)
        .filter(move |next| next.as_ref().map_or(true, |(position, _)| *position > base))
}

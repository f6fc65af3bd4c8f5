//! Finds a commit by its time. Clocks can step back, so the searches never assume that times are in order.

use batonlog_core::{Head, Position, Time};

use super::reader::History;
use crate::Result;
use crate::checkpoint::{LogWithCheckpoints, Span};
use crate::log::Entries;

/// Clocks that differ by less than this many microseconds are not taken to be wrong.
const SKEW_MAX: i64 = 60_000_000;

impl History {
    /// The first commit to keep, if all that is older than `time` is to go. The position after the last if all is older.
    ///
    /// Unlike [`first_from`](Self::first_from), this looks past a wrong clock: past commits that are dated in the future,
    /// and past one recent date among old ones. A commit whose date steps back is never taken to show that it, or any before
    /// it, is old.
    pub fn first_recent(&self, time: Time) -> Result<Position> {
        self.across_trims(|| self.search_first_recent(time))
    }

    fn search_first_recent(&self, time: Time) -> Result<Position> {
        let source = self.source()?;
        let (now, mut first) = (source.log.now()?, source.base + 1);
        // `reached` is the latest time that two old commits in a row agree on, so one wrong date does not move it.
        let (mut previous, mut reached, mut may_pass_one) =
            (Time::from_micros(0), Time::from_micros(0), false);
        for next in times(&source, Head::default(), Position::MAX) {
            let (position, when) = next?;
            if when < time {
                if when.micros().saturating_add(SKEW_MAX) >= previous.max(reached).micros() {
                    (first, may_pass_one) = (position + 1, true);
                }
                if previous < time {
                    reached = reached.max(previous.min(when));
                }
            } else if when <= now && !std::mem::take(&mut may_pass_one) {
                break;
            } else if previous < time {
                // The old dates must go on from where they were, or it is they that are wrong.
                reached = reached.max(previous);
            }
            previous = when;
        }
        Ok(first)
    }

    /// The last commit whose time is no later than this, or 0 if there is none.
    pub fn last_by(&self, time: Time) -> Result<Position> {
        self.across_trims(|| self.search_last_by(time))
    }

    /// The first commit whose time is no earlier than this, or the position after the last if there is none.
    pub fn first_from(&self, time: Time) -> Result<Position> {
        self.across_trims(|| self.search_first_from(time))
    }

    fn search_last_by(&self, time: Time) -> Result<Position> {
        let source = self.source()?;
        let spans = source.stack.files().iter().map(|file| file.span);
        let span = spans.rev().find(|span| span.times.is_some_and(|(least, _)| least <= time));
        let last_in = |after, through| {
            times(&source, after, through)
                .try_fold(None, |last, next| next.map(|(at, when)| (when <= time).then_some(at).or(last)))
        };
        Ok(match (last_in(source.stack.end().through, Position::MAX)?, span) {
            (Some(last), _) => last,
            (None, Some(span)) => {
                let (after, through) = narrow(&source, span, |when| when <= time)?;
                last_in(after, through)?.unwrap_or(0)
            }
            (None, None) => 0,
        })
    }

    fn search_first_from(&self, time: Time) -> Result<Position> {
        let source = self.source()?;
        let mut spans = source.stack.files().iter().map(|file| file.span);
        let span = spans.find(|span| span.times.is_some_and(|(_, most)| most >= time));
        let after = match span {
            Some(span) => narrow(&source, span, |when| when < time)?.0,
            None => source.stack.end().through,
        };
        let mut last = after.position.max(source.base);
        for next in times(&source, after, Position::MAX) {
            match next? {
                (at, when) if when >= time => return Ok(at),
                (at, _) => last = at,
            }
        }
        Ok(last + 1)
    }
}

/// Narrows a span to the part that has its last `early` commit, by binary search. A span in which the clock stepped
/// back is not narrowed.
fn narrow(source: &LogWithCheckpoints, span: Span, early: impl Fn(Time) -> bool) -> Result<(Head, Position)> {
    /// Reading this many commits in order costs about as much as one more probe.
    const NEAR: Position = 256;
    let (mut start, mut end) = (span.after, span.through.position);
    while !span.steps_back && start.position >= source.base && end - start.position > NEAR {
        let position = start.position.midpoint(end);
        let chunk = source.log.read(position, 0)?;
        let Some((hash, next)) = chunk.previous_hash.zip(chunk.records.first()) else { break };
        let head = Head { position, hash };
        if early(next.commit_after(head)?.time) { start = head } else { end = position }
    }
    Ok((start, end))
}

fn times(
    source: &LogWithCheckpoints,
    after: Head,
    through: Position,
) -> impl Iterator<Item = Result<(Position, Time)>> {
    let entries = Entries::new(Ok(source.log.clone()), after, source.watch.clone());
    let (base, mut at) = (source.base, after.position);
    let times = entries.map(|entry| entry.map(|entry| (entry.commit.position, entry.commit.time)));
    times
        .take_while(move |next| std::mem::replace(&mut at, next.as_ref().map_or(0, |next| next.0)) < through)
        .filter(move |next| next.as_ref().map_or(true, |(position, _)| *position > base))
}

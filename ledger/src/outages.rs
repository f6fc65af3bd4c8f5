//! The times in which a keeper could not listen: it was paused, its machine slept, or it died unnoticed.
//!
//! An owner cannot show a sign of life then, so that time is not idleness. A task that would stall because of it has
//! its `idle_ms` set again, which starts the count anew. That is a commit, so readers and later keepers agree.

use std::collections::VecDeque;
use std::time::Duration;

use batonlog_core::rules::renew_idle_ms;
use batonlog_core::{Commit, HostId, Lookup, Moment, Time, View};

/// How often an engine looks at the clock while a task has a time limit.
pub(crate) const TICK: Duration = Duration::from_secs(1);
/// How late that look may be, before the time since the last one counts as an outage.
const LATE_MS: u64 = 100;
const OUTAGES_KEPT: usize = 64;

#[derive(Default)]
pub(crate) struct Outages {
    /// The start and the end of each outage, oldest first.
    spans: VecDeque<(Time, Time)>,
    /// The last look at the clock, and when the next is expected.
    looked: Option<(Time, Time)>,
    /// Whether the first look counts all the time since the last commit as an outage.
    doubts_the_past: bool,
}

impl Outages {
    /// For one who cannot tell whether the keeper has listened since the last commit.
    pub fn since_the_last_commit() -> Self {
        Self { doubts_the_past: true, ..Self::default() }
    }

    /// Notes that the engine runs at `now`. The next call is expected within a [`TICK`], and no later than `due`.
    pub fn look(&mut self, now: Time, last_commit: Time, due: Option<Time>) {
        // A test's clock jumps in order to make tasks stall.
        if crate::clock::of_a_test().is_some() {
            return;
        }
        let start = match self.looked {
            Some((last, expected)) => (now > expected.plus_ms(LATE_MS)).then_some(last),
            None => self.doubts_the_past.then_some(last_commit),
        };
        self.spans.extend(start.map(|start| (start, now)));
        self.spans.drain(..self.spans.len().saturating_sub(OUTAGES_KEPT));
        let tick = now.plus_ms(TICK.as_millis() as u64);
        self.looked = Some((now, due.map_or(tick, |due| due.clamp(now, tick))));
    }

    /// The commit for the first limit that is due: its expiry, or the renewal of an `idle_ms` that outages used up.
    pub fn expiry_of(&self, view: &impl View, at: Moment) -> Lookup<Option<Commit>> {
        if let Some((due, task)) = view.first_due().filter(|(due, _)| *due <= at.time) {
            let task = view.linked(task)?;
            let allowance = task.allowance();
            let idle_ms = allowance.idle.map(|(ms, _)| ms).filter(|_| allowance.deadline != Some(due));
            if idle_ms.is_some_and(|idle_ms| self.excuse(due, idle_ms)) {
                return Ok(Some(Commit::new(at, HostId::default(), vec![renew_idle_ms(&task)])));
            }
        }
        batonlog_replay::expiry_of(view, at)
    }

    /// Whether outages took the end of the count that ran out at `due`, or a tenth of it. A busy machine has short
    /// outages all the time, and if each were an excuse, no task would stall there.
    fn excuse(&self, due: Time, idle_ms: u64) -> bool {
        let began = Time::from_micros(due.micros() - 1000 * idle_ms as i64);
        let during = self.spans.iter().filter(|(start, end)| *start <= due && *end > began);
        let lost: Duration = during.clone().map(|(start, end)| end.since(began.max(*start))).sum();
        during.into_iter().any(|(_, end)| *end >= due || lost >= Duration::from_millis(idle_ms) / 10)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a count from second 100 to second 200 is excused, if the engine looks each second but for a gap.
    fn excused(gap: std::ops::Range<i64>) -> bool {
        let (mut outages, at) = (Outages::default(), |second| Time::from_micros(second * 1_000_000));
        for second in (0..300).filter(|second| !gap.contains(second)) {
            outages.look(at(second), at(0), None);
        }
        outages.excuse(at(200), 100_000)
    }

    #[test]
    fn only_an_outage_that_took_the_end_or_much_of_the_count_excuses_it() {
        assert_eq!([0..0, 10..100, 150..153, 202..290].map(excused), [false; 4]);
        assert_eq!([199..201, 150..165, 50..120, 50..250].map(excused), [true; 4]);
    }
}

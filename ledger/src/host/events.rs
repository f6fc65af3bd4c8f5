//! The `events` query, which lists events from the log and can wait for the first one that matches.

use std::ops::ControlFlow;
use std::time::Duration;

use batonlog_core::{Event, HostId, Position, TaskId, Time};
use batonlog_projections::Topic;
use serde::Serialize;

use super::Ledger;
use super::wait::Polled;
use super::waiters::Passed;
use crate::Result;
use crate::history::past_the_end;

batonlog_core::query_fields! {
    /// Which events to list. The default is all of them, with no wait.
    EventFilter {
        /// Keeps only the events of this [kind](Event::kind).
        kind: into String,
        /// Keeps only the events that affect this [task](Event::task).
        task: into TaskId,
        /// Keeps only the events after this position.
        after: just Position,
        /// Keeps only the events up to this position.
        at: just Position,
        /// Stops at the end of the commit that reaches this many, so that paging by position skips nothing.
        limit: just usize,
    } + { wait_ms: Option<u64> }
}

impl EventFilter {
    /// If no event matches yet, waits this long for the first.
    pub fn wait(self, wait: Duration) -> Self {
        Self { wait_ms: Some(wait.as_millis().try_into().unwrap_or(u64::MAX)), ..self }
    }

    /// How long the query may wait. A query with `at` never waits, because the past cannot change.
    pub(crate) fn max_wait(&self) -> Duration {
        Duration::from_millis(self.wait_ms.filter(|_| self.at.is_none()).unwrap_or(0))
    }

    fn admits(&self, event: &Event) -> bool {
        self.kind.as_ref().is_none_or(|kind| kind == event.kind())
            && self.task.as_ref().is_none_or(|task| Some(task) == event.task())
    }
}

/// An event, and the commit that it is in.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Logged {
    /// The commit's position.
    pub position: Position,
    /// The commit's time.
    pub time: Time,
    /// The host that made the commit.
    pub host: HostId,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
}

/// Some events, and the way to the rest.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EventPage {
    /// In the order of the log.
    pub events: Vec<Logged>,
    /// The `after` that continues them, and skips nothing.
    pub next: Position,
}

impl Ledger {
    /// Lists events in the order of the log.
    ///
    /// ```
    /// # use batonlog::{EventFilter, Ledger, command::{Kill, Start}};
    /// # let ledger = Ledger::in_memory();
    /// ledger.send(Start::new().task("P"))?;
    /// let killed = ledger.send(Kill::new("P"))?;
    /// assert_eq!(ledger.events(EventFilter::new().kind("killed"))?[0].position, killed.position);
    /// # Ok::<(), batonlog::Error>(())
    /// ```
    pub fn events(&self, mut filter: EventFilter) -> Result<Vec<Logged>> {
        let passed = Passed::default();
        self.poll_until(filter.max_wait(), || self.poll_events(&mut filter, &passed))?;
        Ok(self.list_events(&filter)?.0.events)
    }

    /// Lists events with no wait, and also gives the position that the list is as of.
    pub(crate) fn list_events(&self, filter: &EventFilter) -> Result<(EventPage, Position)> {
        let mut events = Vec::new();
        let (position, next) = self.each_event(filter, |event| {
            events.push(event);
            ControlFlow::Continue(())
        })?;
        Ok((EventPage { events, next }, position))
    }

    /// Checks whether any event matches yet, if the filter waits. Advances `after` past the commits with no match.
    pub(crate) fn poll_events(&self, filter: &mut EventFilter, passed: &Passed) -> Result<Polled<()>> {
        if filter.max_wait().is_zero() {
            return Ok(Polled::done(()));
        }
        filter.after = filter.after.map(|after| after.max(passed.get()));
        let mut first = None;
        let (position, _) = self.each_event(filter, |event| {
            first = Some(event.position);
            ControlFlow::Break(())
        })?;
        let over = first.is_some() || filter.limit == Some(0);
        if filter.limit != Some(0) {
            filter.after = Some(first.map_or(position, |first| first - 1));
        }
        let topic = filter.task.clone().map(Topic::Task).or(filter.kind.clone().map(Topic::Kind));
        let topics = if over { Vec::new() } else { vec![topic.unwrap_or(Topic::AnyCommit)] };
        Ok(Polled { value: (), position, topics, passed: Some(passed.clone()) })
    }

    /// Gives `take` each matching event as it is read, with no wait.
    ///
    /// Returns the position that the list is as of, and the `after` that continues the list. A limit can make the
    /// second lower than the first.
    pub(crate) fn each_event(
        &self,
        filter: &EventFilter,
        mut take: impl FnMut(Logged) -> ControlFlow<()>,
    ) -> Result<(Position, Position)> {
        let (mut room, mut after) = (filter.limit.unwrap_or(usize::MAX), filter.after.unwrap_or(0));
        // The first page fixes where the list ends, so that busy writers cannot keep it going for ever.
        let mut last = filter.at;
        loop {
            let (page, head) = self.read(after, filter.task.as_ref())?;
            let end = *last.get_or_insert(head.position);
            // With no `after`, the list starts at the first commit that is kept.
            after = if after == 0 && filter.after.is_none() { page.base } else { after };
            page.has_all_after(after.min(end.saturating_sub(1)))?;
            past_the_end(after.max(end), head.position)?;
            for record in page.records.iter().take_while(|record| record.position() <= end) {
                if room == 0 {
                    return Ok((end, after));
                }
                let commit = record.commit()?;
                let (position, time, host) = (commit.position, commit.time, commit.host);
                for event in commit.events.into_iter().filter(|event| filter.admits(event)) {
                    room = room.saturating_sub(1);
                    if take(Logged { position, time, host, event }).is_break() {
                        return Ok((end, after));
                    }
                }
                after = position;
            }
            after = after.max(page.through.min(end));
            if room == 0 || after >= end {
                return Ok((end, after));
            }
        }
    }
}

//! The `events` query.

use std::time::{Duration, Instant};

use batonlog_core::{Event, HostId, Position, TaskId, Time};
use serde::{Deserialize, Serialize};

use super::Ledger;
use super::snapshot::past_the_end;
use crate::Result;

/// Which events to list. The default is all of them, with no wait.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct EventFilter {
    kind: Option<String>,
    task: Option<TaskId>,
    after: Option<Position>,
    at: Option<Position>,
    limit: Option<usize>,
    wait_ms: Option<u64>,
}

impl EventFilter {
    /// All events.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only those of this [kind](Event::kind).
    pub fn kind(self, kind: impl Into<String>) -> Self {
        Self { kind: Some(kind.into()), ..self }
    }

    /// Only those that affect this [task](Event::task).
    pub fn task(self, task: impl Into<TaskId>) -> Self {
        Self { task: Some(task.into()), ..self }
    }

    /// Only those after this position.
    pub fn after(self, position: Position) -> Self {
        Self { after: Some(position), ..self }
    }

    /// Only those up to this position.
    pub fn at(self, position: Position) -> Self {
        Self { at: Some(position), ..self }
    }

    /// Stops at the end of the commit that reaches this many, so that paging by position skips nothing.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// If there is none yet, waits this long for the first.
    pub fn wait(self, wait: Duration) -> Self {
        Self { wait_ms: Some(wait.as_millis().try_into().unwrap_or(u64::MAX)), ..self }
    }

    /// The past cannot change, so there is no waiting for it.
    pub(crate) fn patience(&self) -> Duration {
        Duration::from_millis(self.wait_ms.filter(|_| self.at.is_none()).unwrap_or(0))
    }

    fn admits(&self, event: &Event) -> bool {
        self.kind.as_ref().is_none_or(|kind| kind == event.kind())
            && self.task.as_ref().is_none_or(|task| Some(task) == event.task())
    }
}

/// An event, and the commit that it is in.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Logged {
    /// The commit's position.
    pub position: Position,
    /// Its time.
    pub time: Time,
    /// Its host.
    pub host: HostId,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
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
    pub fn events(&self, filter: EventFilter) -> Result<Vec<Logged>> {
        Ok(self.events_through(&filter, &|| true)?.0)
    }

    /// Also gives the position that the answer is as of. A wait ends early once it is no longer `wanted`.
    pub(crate) fn events_through(
        &self,
        filter: &EventFilter,
        wanted: &dyn Fn() -> bool,
    ) -> Result<(Vec<Logged>, Position)> {
        let (began, limit) = (Instant::now(), filter.limit.unwrap_or(usize::MAX));
        let (mut events, mut after) = (Vec::new(), filter.after.unwrap_or(0));
        // Fixed by the first page, so that busy writers cannot keep the list from ending.
        let (mut last, mut wait) = (filter.at, Duration::ZERO);
        loop {
            let (page, head) = self.read(after, filter.task.as_ref(), wait)?;
            let end = *last.get_or_insert(head.position);
            past_the_end(after.max(end), head.position)?;
            for record in page.records.iter().take_while(|record| record.position() <= end) {
                if events.len() >= limit {
                    break;
                }
                let commit = record.commit()?;
                let (position, time, host) = (commit.position, commit.time, commit.host);
                let admitted = commit.events.into_iter().filter(|event| filter.admits(event));
                events.extend(admitted.map(|event| Logged { position, time, host, event }));
            }
            (after, wait) = (after.max(page.through.min(end)), Duration::ZERO);
            if events.len() >= limit {
                return Ok((events, end));
            }
            if after >= end {
                (last, wait) = (None, filter.patience().saturating_sub(began.elapsed()));
                if !events.is_empty() || wait.is_zero() || !wanted() {
                    return Ok((events, end));
                }
            }
        }
    }
}

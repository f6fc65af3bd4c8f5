//! Follows the log. A subscriber pulls commits at its own pace, so a slow one holds nobody up.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use batonlog_core::{Cause, Commit, Delivery, Outcome, Position, Status, TaskId};
use serde::Serialize;

use super::Ledger;
use super::snapshot::past_the_end;
use crate::Result;
use crate::keeper::request::mismatch;
use crate::query::{Answer, Query};
use crate::record::Record;

/// Whole commits, in order and with no gap, whichever host made them.
///
/// As an iterator it waits for each, and ends when its host closes. It is a clone of that host's handle.
#[derive(Debug)]
pub struct Subscription {
    ledger: Ledger,
    position: Position,
    ready: VecDeque<Record>,
    ended: bool,
}

/// Why a wait on a task ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "wake", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Wake {
    /// It is active, and has deliveries that it has not acknowledged.
    #[non_exhaustive]
    Woken {
        /// Those deliveries.
        inbox: Vec<Delivery>,
    },
    /// That run of it is over: stop the work.
    #[non_exhaustive]
    Interrupted {
        /// Why it has no owner; none if it has been taken again.
        cause: Option<Cause>,
    },
    /// It was cancelled.
    Cancelled,
    /// It ended in some other way.
    Completed,
}

impl Ledger {
    /// Follows the commits after a position. From 0 it starts with the first.
    ///
    /// ```
    /// # use batonlog::{Ledger, command::Start};
    /// # let ledger = Ledger::in_memory();
    /// let mut commits = ledger.subscribe(ledger.head()?.position);
    /// let started = ledger.another_host("second window")?.send(Start::new())?;
    /// assert_eq!(commits.next().unwrap()?.position, started.position);
    /// # Ok::<(), batonlog::Error>(())
    /// ```
    pub fn subscribe(&self, after: Position) -> Subscription {
        Subscription { ledger: self.clone(), position: after, ready: VecDeque::new(), ended: false }
    }

    /// Waits until this run of a task wakes, is interrupted or ends. None if the time is up first.
    ///
    /// It looks at where the task stands, so what happened before the call counts too.
    ///
    /// ```
    /// # use batonlog::{Ledger, Wake, command::{Complete, Delegate, Start}};
    /// # use std::time::Duration;
    /// # let ledger = Ledger::in_memory();
    /// let parent = ledger.send(Start::new())?;
    /// let child = ledger.send(Delegate::new(&parent.task))?.reply.task;
    /// let worker = ledger.clone();
    /// std::thread::spawn(move || worker.send(Complete::new(child).result("42")));
    ///
    /// let Some(Wake::Woken { inbox, .. }) = ledger.wait(&parent.task, parent.run, Duration::MAX)? else {
    ///     panic!("the parent was stopped");
    /// };
    /// assert_eq!(inbox[0].result.as_deref(), Some("42"));
    /// # Ok::<(), batonlog::Error>(())
    /// ```
    pub fn wait(&self, task: impl Into<TaskId>, run: u64, timeout: Duration) -> Result<Option<Wake>> {
        let (task, began) = (task.into(), Instant::now());
        loop {
            let (Answer::Task(info), position) = self.ask_at_head(Query::Task(task.clone()))? else {
                return Err(mismatch());
            };
            match (info.outcome, info.status) {
                (Some(Outcome::Cancelled), _) => return Ok(Some(Wake::Cancelled)),
                (Some(_), _) => return Ok(Some(Wake::Completed)),
                _ if info.owner.is_none() || info.run != run => {
                    return Ok(Some(Wake::Interrupted { cause: info.cause }));
                }
                (_, Status::Active) if !info.inbox.is_empty() => {
                    return Ok(Some(Wake::Woken { inbox: info.inbox }));
                }
                _ if began.elapsed() >= timeout => return Ok(None),
                _ => self.read(position, Some(&task), timeout.saturating_sub(began.elapsed()))?,
            };
        }
    }
}

impl Subscription {
    /// The last commit that it has given, or the position that it started after.
    pub fn position(&self) -> Position {
        self.position
    }

    /// The next commit, or none if the time is up first. After an error it may be asked again.
    pub fn next_within(&mut self, timeout: Duration) -> Result<Option<Commit>> {
        let began = Instant::now();
        while self.ready.is_empty() {
            let (page, head) =
                self.ledger.read(self.position, None, timeout.saturating_sub(began.elapsed()))?;
            past_the_end(self.position, head.position)?;
            self.ready = page.records.into();
            if began.elapsed() >= timeout {
                break;
            }
        }
        let commit = self.ready.front().map(Record::commit).transpose()?;
        self.position = self.ready.pop_front().map_or(self.position, |record| record.position());
        Ok(commit)
    }
}

impl Iterator for Subscription {
    type Item = Result<Commit>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let next = self.next_within(Duration::MAX).transpose()?;
        self.ended = matches!(next, Err(crate::Error::HostEnded(_) | crate::Error::Refused(_)));
        (next != Err(crate::keeper::courier::closed())).then_some(next)
    }
}

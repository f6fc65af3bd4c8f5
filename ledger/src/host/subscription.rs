//! Follows the log. A subscriber pulls commits at its own pace, so a slow one holds nobody up.

use std::collections::VecDeque;
use std::time::Duration;

use batonlog_core::{Commit, Head, Position};
use batonlog_projections::Topic;

use super::Ledger;
use super::wait::Polled;
use crate::engine::request::{Body, Request, Response, mismatch};
use crate::history::past_the_end;
use crate::log::Page;
use crate::log::record::Record;
use crate::origin::Origin;
use crate::{Error, Result};

/// Whole commits, in order and with no gap, whichever host made them.
///
/// As an iterator, a subscription waits for each commit, and ends when its host closes. The subscription holds a
/// clone of that host's handle. It outlives the host's connection to a database: it waits while the server is out of
/// reach, and then reads on.
#[derive(Debug)]
pub struct Subscription {
    ledger: Ledger,
    position: Position,
    ready: VecDeque<Record>,
    ended: bool,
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
}

impl Subscription {
    /// The position of the last commit returned, or the position that the subscription started after.
    pub fn position(&self) -> Position {
        self.position
    }

    /// The next commit, or `None` if the time is up first. The call may be repeated after an error.
    pub fn next_within(&mut self, timeout: Duration) -> Result<Option<Commit>> {
        if self.ready.is_empty() {
            self.ledger.clone().poll_until(timeout, || self.poll())?;
        }
        let commit = self.ready.front().map(Record::commit).transpose()?;
        self.position = self.ready.pop_front().map_or(self.position, |record| record.position());
        Ok(commit)
    }

    /// Fetches the next page of the log. The polled value is the number of commits that are ready.
    pub(crate) fn poll(&mut self) -> Result<Polled<usize>> {
        let Some((page, head)) = self.read()? else {
            let (position, topics) = (self.position, vec![Topic::AnyCommit]);
            return Ok(Polled { value: 0, position, topics, passed: None });
        };
        past_the_end(self.position, head.position)?;
        page.has_all_after(self.position)?;
        self.ready = page.records.into();
        let topics = Vec::from_iter(self.ready.is_empty().then_some(Topic::AnyCommit));
        Ok(Polled { value: self.ready.len(), position: head.position, topics, passed: None })
    }

    /// The next page, or None while a database is out of reach.
    fn read(&self) -> Result<Option<(Page, Head)>> {
        let host = &self.ledger.0;
        let is_database = !matches!(host.origin, Origin::Folder(_) | Origin::Memory(..));
        match self.ledger.read(self.position, None) {
            Err(Error::HostEnded(_)) if is_database && !host.reader.is_closed() => {}
            read => return read.map(Some),
        }
        match host.connection.ask_the_log(&Request::Read { after: self.position, task: None }) {
            Ok(Response { head, body: Body::Page(page) }) => Ok(Some((page, head))),
            Ok(_) => Err(mismatch()),
            Err(Error::Storage(why)) => {
                tracing::warn!(%why, "a subscription waits for the database");
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

impl Iterator for Subscription {
    type Item = Result<Commit>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let next = self.next_within(Duration::MAX).transpose()?;
        self.ended = matches!(next, Err(Error::HostEnded(_) | Error::Refused(_)));
        (next != Err(crate::connection::closed())).then_some(next)
    }
}

//! Answers a host's reads from the log, when its engine cannot: the keeper is silent, or the database has restarted.
//!
//! A commit is in the log before it is acknowledged, so such an answer is never older than any reply.

use std::time::Duration;

use batonlog_core::{Head, Host, Position, Verdict};

use super::reader::History;
use crate::engine::request::{Body, Changes, Request, Response, mismatch};
use crate::log::{Entries, Log, Page};
use crate::{Error, Result};

/// How long a watch waits, since nothing tells a reader of new commits.
const POLL: Duration = Duration::from_millis(100);

impl History {
    /// Answers a request that changes nothing. `seen` is the last commit that the caller has heard of.
    pub(crate) fn stand_in(&self, caller: &Host, seen: Head, request: &Request) -> Result<Response> {
        self.across_trims(|| {
            self.expect_commit(seen)?;
            match request {
                Request::Ask(query) | Request::Insist(query) => {
                    let snapshot = self.clone().unpinned().snapshot()?;
                    let answer = snapshot.read_state(|state| query.answer(state, caller, snapshot.now()))?;
                    Ok(Response { head: snapshot.end, body: Body::Answer(answer) })
                }
                Request::Read { after, .. } => self.page(*after),
                Request::Watch { after, .. } => {
                    std::thread::sleep(POLL);
                    let head = self.head()?;
                    // With no topics to go by, any new commit wakes every wait.
                    let overtaken = head.position > *after;
                    let changes = Changes { through: head.position, overtaken, ..Changes::default() };
                    Ok(Response { head, body: Body::Changes(changes) })
                }
                Request::Settle { requests, .. } if requests.is_empty() => {
                    Ok(Response { head: self.head()?, body: Body::Settled(Vec::new()) })
                }
                _ => Err(mismatch()),
            }
        })
    }

    fn expect_commit(&self, seen: Head) -> Result<()> {
        let log = self.log()?;
        if seen.position <= log.base() {
            return Ok(());
        }
        match log.head_at(seen.position)? {
            Some(head) if head == seen => Ok(()),
            Some(_) => Err(Error::broken_history(Verdict::Drifted, seen.position)),
            None => Err(Error::broken_history(Verdict::Missing, seen.position)),
        }
    }

    fn page(&self, after: Position) -> Result<Response> {
        let (head, (log, _)) = (self.head()?, self.redacted()?);
        let (base, mut records) = (log.base(), Vec::new());
        let after = after.max(base);
        if after < head.position {
            let hash = log.read(after, 0)?.previous_hash.unwrap_or_default();
            let mut entries =
                Entries::new(Ok(std::sync::Arc::new(log)), Head { position: after, hash }, None);
            let mut bytes = 0;
            while bytes < Page::BYTES_MAX
                && entries.head().position < head.position
                && let Some((record, _)) = entries.next_record()?
            {
                bytes += record.bytes().len();
                records.push(record);
            }
        }
        let through = after + records.len() as u64;
        Ok(Response { head, body: Body::Page(Page { records, through, base }) })
    }
}

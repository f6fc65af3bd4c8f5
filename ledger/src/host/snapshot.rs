//! The ledger as it was at one position.

use batonlog_core::{Head, Host, HostId, Position, Refusal};
use batonlog_projections::State;

use super::Ledger;
use crate::query::{Answer, Query};
use crate::{Error, Result};

/// The projections at one position. It answers the same queries as a [`Ledger`], and never changes.
#[derive(Clone)]
pub struct Snapshot {
    state: State,
    position: Position,
}

impl Snapshot {
    /// The state may have unrecorded deaths folded in after `position`.
    pub(crate) fn new(state: State, position: Position) -> Self {
        Self { state, position }
    }

    /// The last commit that it knows.
    pub fn position(&self) -> Position {
        self.position
    }

    /// The projections themselves, for this project's own tools.
    #[doc(hidden)]
    pub fn state(&self) -> &State {
        &self.state
    }

    pub(crate) fn ask(&self, query: Query) -> Result<Answer> {
        Ok(query.answer(&self.state, &Host::new(HostId::default(), "reader".into(), 0))?)
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").field("position", &self.position).finish_non_exhaustive()
    }
}

impl Ledger {
    /// Replays the log from its first commit up to a position. Other hosts are not held up meanwhile.
    ///
    /// ```
    /// # use batonlog::{Ledger, Status, command::{Complete, Start}};
    /// # let ledger = Ledger::in_memory();
    /// let started = ledger.send(Start::new().task("P"))?;
    /// ledger.send(Complete::new("P"))?;
    /// assert_eq!(ledger.at(started.position)?.task("P")?.status, Status::Active);
    /// # Ok::<(), batonlog::Error>(())
    /// ```
    pub fn at(&self, position: Position) -> Result<Snapshot> {
        self.has_reached(position)?;
        let (mut state, mut head) = (State::for_queries(), Head::default());
        while head.position < position {
            let (page, _) = self.read(head.position, None)?;
            if page.records.is_empty() {
                return Err(Error::damaged(head.position + 1, "the log ends too soon"));
            }
            for record in page.records.iter().take_while(|record| record.position() <= position) {
                state.apply(&record.commit_after(head)?)?;
                head = record.head();
            }
        }
        Ok(Snapshot::new(state, position))
    }

    pub(crate) fn has_reached(&self, position: Position) -> Result<()> {
        past_the_end(position, self.head()?.position)
    }
}

pub(super) fn past_the_end(position: Position, last: Position) -> Result<()> {
    if position <= last {
        return Ok(());
    }
    let message = format!("position {position} is past the end of the ledger (the last is {last})");
    Err(Refusal::bad_request(message, "Use a position from one of this ledger's replies.").into())
}

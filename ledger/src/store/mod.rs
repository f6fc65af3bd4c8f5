//! The seam between the engine and wherever commits are kept: storage, order and liveness.

mod memory;
mod page;

use batonlog_core::{Head, HostId, Position, TaskId, Unavailable};
use batonlog_projections::State;

pub(crate) use self::memory::MemoryStore;
pub(crate) use self::page::Page;
use crate::record::Record;
use crate::{Error, Result};

/// One ordered, durable log.
pub(crate) trait Store: Send {
    /// The projections, as of a durable commit. With `thorough`, nothing derived from the log is trusted.
    ///
    /// Any state that an earlier call gave has been dropped.
    fn load(&mut self, thorough: bool) -> Result<(State, Head)>;

    /// The next durable commits after `head`: those of other writers, and those of an append that was in doubt.
    ///
    /// Once this gives none, no append that was in doubt can still land. After [`Error::Storage`], queries go
    /// on from `head`.
    fn news(&mut self, head: Head) -> Result<Vec<Record>, Fault>;

    /// Those of these hosts that are no longer alive.
    fn dead(&mut self, hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>>;

    /// Makes all of these durable, or none.
    fn append(&mut self, records: Vec<Record>) -> Result<(), Fault>;

    /// The next commits. With a `task`, those that are not about it may be left out.
    fn read(&mut self, after: Position, task: Option<&TaskId>) -> Result<Page, Fault>;

    /// Stands in for an append where there is nothing to write.
    ///
    /// A store that others write to may give `news` and `dead` from memory. This and `append` then check them.
    fn confirm(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    /// Fails if its host must not be answered: the state may be stale, or the host has ended.
    fn vouch(&self) -> Result<()> {
        Ok(())
    }

    /// Several commits are about to be drafted, so a conflict would cost a reload.
    fn reserve(&mut self) {}

    /// A caller is about to wait for the bell.
    fn listen(&mut self) {}

    /// The request is over.
    fn rest(&mut self) {}

    /// The most commands for one append.
    fn commands_max(&self) -> usize {
        usize::MAX
    }

    /// Offers the state after each append, and again when things go quiet.
    fn checkpoint(&mut self, _state: &mut State, _quiet: bool) {}

    /// Ends cleanly. The state has been offered, and dropped.
    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}

/// How a store fails.
#[derive(Debug)]
pub(crate) enum Fault {
    /// Nothing was written.
    Failed(Error),
    /// The append may be durable. `news` will tell.
    InDoubt(String),
    /// Another writer took the position. Catch up, and decide again.
    #[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "only a database has other writers"))]
    Conflict,
    /// Something derived from the log cannot be trusted. Load thoroughly, and try again.
    Unsound(String),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Unavailable> for Fault {
    fn from(unavailable: Unavailable) -> Self {
        Self::Unsound(unavailable.0)
    }
}

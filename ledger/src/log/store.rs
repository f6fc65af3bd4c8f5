//! What the engine needs, beyond reading, of wherever commits are kept: storage, order and liveness.

use std::sync::Arc;

use batonlog_core::{Head, HostId, Time, Unavailable};

use super::rewrite::Rewrite;
use super::traits::Log;
use crate::log::record::Record;
use crate::{Error, Result};

/// One ordered, durable log.
pub(crate) trait Store: Send {
    /// The log, to be read. With `thorough`, all of it is checked first, and mended if it can be.
    fn open(&mut self, thorough: bool) -> Result<Arc<dyn Log>>;

    /// The engine has read that log up to `head`.
    fn loaded(&mut self, _head: Head) {}

    /// The next durable commits after `head`: those of other writers, and those of an append that was in doubt.
    ///
    /// Once this gives none, no append that was in doubt can still land. After [`Error::Storage`], queries go
    /// on from `head`.
    fn news(&mut self, head: Head) -> Result<Vec<Record>, Fault>;

    /// Those of these hosts that are no longer alive.
    fn dead(&mut self, hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>>;

    /// The clock that dates commits and decides expiries.
    fn now(&self) -> Time {
        crate::clock::now()
    }

    /// Makes all of these durable, or none.
    fn append(&mut self, records: Vec<Record>) -> Result<(), Fault>;

    /// Fails if this host lacks the right to erase or trim.
    fn may_rewrite(&self) -> Result<()> {
        Ok(())
    }

    /// A rewrite that has not begun. Once it is finished or dropped, the log must be opened again.
    fn rewrite(&mut self) -> Result<Box<dyn Rewrite>, Fault>;

    /// What a failed read of its log comes to.
    fn blame(&mut self, error: Error) -> Fault {
        match error {
            Error::Damaged { .. } => Fault::Unsound(error.to_string()),
            error => error.into(),
        }
    }

    /// Fails if the engine may lack commits. The classifier must not take such a log for the whole.
    fn is_current(&self) -> Result<()> {
        Ok(())
    }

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

    /// It has failed to vouch, and is closing. These hosts had joined, and must not go on with what is in its place.
    fn dismiss(&mut self, _hosts: &mut dyn Iterator<Item = HostId>) {}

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

    /// Ends cleanly.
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
    Conflict,
    /// Something derived from the log cannot be trusted. Load it again, and if need be thoroughly.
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

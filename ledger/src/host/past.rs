//! The ledger as it was, for a host.

use batonlog_core::Position;

use super::Ledger;
use crate::history::past_the_end;
use crate::threads::lock;
use crate::{History, Result, Snapshot};

impl Ledger {
    /// The ledger as it was at a position, replayed from the nearest checkpoint. Other hosts are not held up.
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
        self.history_to(position)?.at(position)
    }

    /// The same for one question, which need not outlast a trim.
    pub(crate) fn glance_at(&self, position: Position) -> Result<Snapshot> {
        self.history_to(position)?.glance_at(position)
    }

    fn history_to(&self, position: Position) -> Result<History> {
        self.has_reached(position)?;
        let mut kept = lock(&self.0.history);
        Ok(match &*kept {
            Some(history) => history.clone(),
            None => kept.insert(self.0.origin.history()?).clone(),
        })
    }

    pub(crate) fn has_reached(&self, position: Position) -> Result<()> {
        past_the_end(position, self.head()?.position)
    }
}

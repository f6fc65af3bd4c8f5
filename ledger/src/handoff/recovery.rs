//! Settles handoffs that are in doubt. Each step is a commit and may be repeated, so a kill here loses nothing.

use batonlog_core::command::{CommitFailed, Discarded};
use batonlog_core::limits::TEXT_BYTES_MAX;
use batonlog_core::{HandoffState, TaskId};
use batonlog_replay::Recovery;

use super::{HostStore, observe};
use crate::threads::lock;
use crate::{Error, Ledger, Result};

impl Ledger {
    /// Settles every handoff that is in doubt against the host's store, and says what is left to do.
    ///
    /// Call it at start-up. It starts no work: resume what you want to go on with. A child that could not be
    /// discarded is reported with `needs_discarding`, and the next recovery tries again.
    pub fn recover(&self, store: &impl HostStore) -> Result<Recovery> {
        let _span = tracing::info_span!("recovery").entered();
        let stranded: Vec<_> = lock(&self.parents().stranded).keys().cloned().collect();
        stranded.iter().try_for_each(|parent| self.serialized(parent, || self.report_stranded(parent)))?;
        let mut handoffs = self.recovery()?.handoffs;
        for handoff in &mut handoffs {
            let cleanup =
                self.serialized(&handoff.parent, || self.settle(store, &handoff.parent, &handoff.child))?;
            if cleanup.is_some() {
                tracing::warn!(child = %handoff.child, "the store could not discard a rolled-back child");
            }
            *handoff = self.handoff(&handoff.child)?;
        }
        let mut report = self.recovery()?;
        report.handoffs = handoffs;
        Ok(report)
    }

    /// Reconciles one handoff, and discards its child if it rolls back. Gives the store's error if that fails.
    pub(super) fn settle<S: HostStore>(
        &self,
        store: &S,
        parent: &TaskId,
        child: &TaskId,
    ) -> Result<Option<S::Error>> {
        if self.send(observe(store, &self.handoff(child)?))?.state != HandoffState::RolledBack {
            return Ok(None);
        }
        match store.discard_child(parent, child) {
            // If this is not recorded, the next recovery only discards again.
            Ok(()) => drop(self.send(Discarded::new(child))),
            Err(error) => return Ok(Some(error)),
        }
        Ok(None)
    }

    /// Says whether the parent had a handoff in doubt.
    pub(super) fn settle_open_handoff(&self, store: &impl HostStore, parent: &TaskId) -> Result<bool> {
        match self.task(parent)?.handoff {
            Some(child) if self.handoff(&child)?.state == HandoffState::InDoubt => {
                self.settle(store, parent, &child).map(|_| true)
            }
            _ => Ok(false),
        }
    }

    /// Tells the ledger that this host's write can no longer land, or remembers to.
    pub(super) fn write_has_ended(&self, parent: &TaskId, child: &TaskId, reason: &str) -> Result<()> {
        let end =
            (0..=reason.len().min(TEXT_BYTES_MAX)).rfind(|end| reason.is_char_boundary(*end)).unwrap_or(0);
        match self.send(CommitFailed::new(child, &reason[..end])) {
            // Refused, it is settled already.
            Ok(_) | Err(Error::Refused(_)) => Ok(()),
            Err(error) => {
                self.strand(parent, &reason[..end]);
                Err(error)
            }
        }
    }

    pub(super) fn strand(&self, parent: &TaskId, reason: &str) {
        lock(&self.parents().stranded).insert(parent.clone(), reason.into());
    }

    /// Call it in the parent's turn, when no write of this host's can be under way.
    pub(super) fn report_stranded(&self, parent: &TaskId) -> Result<()> {
        let Some(reason) = lock(&self.parents().stranded).get(parent).cloned() else { return Ok(()) };
        match self.task(parent).map(|parent| parent.handoff) {
            Ok(Some(child)) => self.write_has_ended(parent, &child, &reason)?,
            Ok(None) | Err(Error::Refused(_)) => {}
            Err(error) => return Err(error),
        }
        lock(&self.parents().stranded).remove(parent);
        Ok(())
    }
}

//! Settles handoffs that are in doubt. Each step is a commit and may be repeated, so a kill here loses nothing.

use batonlog_core::command::{Discarded, Reconcile};
use batonlog_core::{HandoffState, TaskId};
use batonlog_replay::Recovery;

use super::stranded::unless_refused;
use super::{HostStore, TaskRecord, observe};
use crate::threads::lock;
use crate::{Ledger, Result};

/// What settling a handoff did beside giving it its state.
pub(super) struct Settled<E> {
    pub severed: Vec<TaskId>,
    /// Why a rolled-back child could not be discarded.
    pub cleanup: Option<E>,
}

impl Ledger {
    /// Settles every handoff that is in doubt against the host's store, and says what is left to do.
    ///
    /// Call it at start-up. It starts no work: resume what you want to go on with. A child that could not be
    /// discarded is reported with `needs_discarding`, and the next recovery tries again.
    pub fn recover(&self, store: &impl HostStore) -> Result<Recovery> {
        let _span = tracing::info_span!("recovery").entered();
        let stranded: Vec<_> = lock(&self.parents().stranded).keys().cloned().collect();
        stranded.iter().try_for_each(|parent| self.report_stranded(parent).map(drop))?;
        let mut handoffs = self.recovery()?.handoffs;
        for handoff in &mut handoffs {
            if self.serialized(&handoff.parent, || self.settle(store, &handoff.child))?.cleanup.is_some() {
                tracing::warn!(child = %handoff.child, "the store could not discard a rolled-back child");
            }
            *handoff = self.handoff(&handoff.child)?;
        }
        let mut report = self.recovery()?;
        report.handoffs = handoffs;
        Ok(report)
    }

    /// Settles a handoff whose child nobody is waiting to start.
    pub(super) fn settle<S: HostStore>(&self, store: &S, child: &TaskId) -> Result<Settled<S::Error>> {
        let handoff = self.handoff(child)?;
        self.reconcile(store, &handoff.parent, observe(store, &handoff))
    }

    /// Sends the command, and discards the child if its handoff is rolled back.
    pub(super) fn reconcile<S: HostStore>(
        &self,
        store: &S,
        parent: &TaskId,
        reconcile: Reconcile,
    ) -> Result<Settled<S::Error>> {
        let child = reconcile.child.clone();
        let reply = self.send(reconcile)?.reply;
        let mut settled = Settled { severed: reply.severed, cleanup: None };
        if reply.state == HandoffState::RolledBack {
            match store.discard_child(parent, &child) {
                // If this is not recorded, the next recovery only discards again.
                Ok(()) => drop(self.send(Discarded::new(child))),
                Err(error) => settled.cleanup = Some(error),
            }
        }
        Ok(settled)
    }

    /// Says whether the parent had a handoff in doubt.
    pub(super) fn settle_open_handoff(&self, store: &impl HostStore, parent: &TaskId) -> Result<bool> {
        match self.task(parent)?.handoff {
            Some(child) if self.handoff(&child)?.state == HandoffState::InDoubt => {
                self.settle(store, &child).map(|_| true)
            }
            _ => Ok(false),
        }
    }

    /// A record that awaits a rolled-back child shows a late write, whose host did not live to report it.
    pub(super) fn amend_rollback(&self, store: &impl HostStore, record: &TaskRecord) -> Result<()> {
        let Some(child) = &record.awaiting else { return Ok(()) };
        match unless_refused(self.handoff(child.as_str()))? {
            Some(handoff) if handoff.state == HandoffState::RolledBack => {
                self.send(observe(store, &handoff)).map(drop)
            }
            _ => Ok(()),
        }
    }
}

//! Settles handoffs that are in doubt. Every step is a commit and may be repeated, so a kill here loses nothing.

use batonlog_core::command::{Discarded, Reconcile};
use batonlog_core::{HandoffState, TaskId};
use batonlog_replay::Recovery;

use super::store::{HostStore, TaskRecord, observe};
use crate::host::unless_refused;
use crate::{Ledger, Result, Snapshot};

/// The side effects of settling a handoff.
pub(super) struct Settled<E> {
    pub severed: Vec<TaskId>,
    /// Why a rolled-back child could not be discarded.
    pub cleanup: Option<E>,
}

/// Reads the store for each handoff that is in doubt, and gives the commands that would settle them.
fn observe_in_doubt(store: &impl HostStore, report: Recovery) -> Vec<Reconcile> {
    let in_doubt = report.handoffs.iter().filter(|handoff| handoff.state == HandoffState::InDoubt);
    in_doubt.map(|handoff| observe(store, handoff)).collect()
}

impl Snapshot {
    /// What [`Ledger::recover`] would report at this position. The store is only read.
    pub fn recover_dry_run(&self, store: &impl HostStore) -> Result<Recovery> {
        self.recovery_assuming(observe_in_doubt(store, self.recovery()?))
    }
}

impl Ledger {
    /// What [`recover`](Self::recover) would report. The store is only read, and the ledger does not change.
    pub fn recover_dry_run(&self, store: &impl HostStore) -> Result<Recovery> {
        self.recovery_assuming(observe_in_doubt(store, self.recovery()?))
    }

    /// Settles every handoff that is in doubt against the host's store, and says what is left to do.
    ///
    /// Call this at start-up. Recovery starts no work: resume what you want to go on with. A child that could not be
    /// discarded is reported with `needs_discarding`, and the next recovery tries again.
    pub fn recover(&self, store: &impl HostStore) -> Result<Recovery> {
        let _span = tracing::info_span!("recovery").entered();
        self.report_all()?;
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

    /// Settles the parent's handoff if it is in doubt. Returns whether there was such a handoff.
    pub(super) fn settle_open_handoff(&self, store: &impl HostStore, parent: &TaskId) -> Result<bool> {
        match self.task(parent)?.handoff {
            Some(child) if self.handoff(&child)?.state == HandoffState::InDoubt => {
                self.settle(store, &child).map(|_| true)
            }
            _ => Ok(false),
        }
    }

    /// Reports a write that landed after its handoff was rolled back, and whose host did not live to report it. A
    /// parent's record that awaits a rolled-back child is the sign of such a write.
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

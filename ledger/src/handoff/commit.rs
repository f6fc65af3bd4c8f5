//! The second half of a handoff: write to the host's store, commit or reconcile, and work out what to tell the
//! caller.

use batonlog_core::command::{CommitHandoff, Resume};
use batonlog_core::{Cause, HandoffState, TaskId, Verdict};
use batonlog_projections::HandoffInfo;

use super::recovery::Settled;
use super::store::observe;
use super::{Delegation, HandoffError, HostStore};
use crate::host::unless_refused;
use crate::{Error, Ledger, Result};

pub(super) type HandoffResult<T, S> = Result<T, HandoffError<<S as HostStore>::Error>>;

/// A handoff that is committed.
pub(super) struct Committed {
    pub run: Option<u64>,
    pub verdict: Option<Verdict>,
    pub severed: Vec<TaskId>,
}

/// A handoff's final state, the child's run if this host owns the child, and what settling the handoff did.
type Settlement<E> = (HandoffInfo, Option<u64>, Settled<E>);

impl Ledger {
    pub(super) fn write_and_commit<S: HostStore>(
        &self,
        store: &S,
        delegation: &Delegation,
    ) -> HandoffResult<Committed, S> {
        let Delegation { parent, child, .. } = delegation;
        let (reason, error) = match store.write_delegation(delegation) {
            Ok(()) => match self.send(CommitHandoff::new(child)) {
                Ok(done) => {
                    return Ok(Committed { run: Some(1), verdict: None, severed: done.reply.severed });
                }
                Err(error) => (format!("the write reported success, and then {error}"), None),
            },
            Err(error) => (error.to_string(), Some(error)),
        };
        let settlement = self.settle_own(store, child, &reason).or_else(|cause| match cause {
            Error::HostEnded(_) => self.settle_as_another(store, child).map_err(|_| cause),
            _ => {
                self.report_later(parent, Some(child), &reason);
                Err(cause)
            }
        });
        to_result::<S>(child, settlement, error)
    }

    /// Returns the result of an earlier call with the same key. If nobody has started the child, the parent's owner
    /// takes it.
    pub(super) fn replay<S: HostStore>(&self, child: &TaskId) -> HandoffResult<Committed, S> {
        let settlement = self.handoff(child).and_then(|handoff| {
            let run = if handoff.state == HandoffState::Committed { self.claim(&handoff)? } else { None };
            Ok((handoff, run, Settled { severed: Vec::new(), cleanup: None }))
        });
        to_result::<S>(child, settlement, None)
    }

    fn claim(&self, HandoffInfo { parent, child, .. }: &HandoffInfo) -> Result<Option<u64>> {
        let task = self.task(child)?;
        let unstarted = task.cause == Some(Cause::NotStarted) && self.task(parent)?.awaiting.contains(child);
        if !unstarted || self.run_if_owned(parent)?.is_none() {
            return Ok((task.owner_id == Some(self.host().id)).then_some(task.run));
        }
        let resumed = unless_refused(self.send(Resume::new(child)));
        Ok(resumed.inspect_err(|_| self.report_later(parent, Some(child), ""))?.map(|resumed| resumed.run))
    }

    fn settle_own<S: HostStore>(
        &self,
        store: &S,
        child: &TaskId,
        reason: &str,
    ) -> Result<Settlement<S::Error>> {
        self.write_has_ended(child, reason)?;
        let handoff = self.handoff(child)?;
        let settled = self.reconcile(store, &handoff.parent, observe(store, &handoff).own(true))?;
        let handoff = self.handoff(child)?;
        let run = if handoff.state == HandoffState::Committed { self.run_if_owned(child)? } else { None };
        Ok((handoff, run, settled))
    }

    /// This host was taken for dead while it wrote, so another may have rolled back a write that has landed since.
    /// An ended host can send nothing more, so it opens a new host to report what the store holds.
    fn settle_as_another<S: HostStore>(&self, store: &S, child: &TaskId) -> Result<Settlement<S::Error>> {
        let other_host = self.another_host(self.host().name.clone())?;
        let settled = other_host.settle(store, child)?;
        Ok((other_host.handoff(child)?, None, settled))
    }
}

/// Turns the handoff's final state into the caller's result.
fn to_result<S: HostStore>(
    child: &TaskId,
    settlement: Result<Settlement<S::Error>>,
    error: Option<S::Error>,
) -> HandoffResult<Committed, S> {
    let (handoff, run, Settled { severed, cleanup }) = match settlement {
        Ok(settlement) => settlement,
        Err(cause) => {
            return Err(HandoffError::Unsettled { child: child.clone(), error, cause: cause.into() });
        }
    };
    match handoff.state {
        HandoffState::Committed => Ok(Committed { run, verdict: handoff.verdict, severed }),
        HandoffState::RolledBack => Err(HandoffError::RolledBack { child: handoff.child, error, cleanup }),
        // Another host is running a handoff with the same key right now.
        state if state.is_open() => {
            Err(Error::OutcomeUnknown(format!("the handoff to {} is {state}", handoff.child)).into())
        }
        _ => Err(HandoffError::Degraded { handoff: handoff.into(), error }),
    }
}

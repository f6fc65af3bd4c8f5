//! The second half of a handoff: from the store's write to what its caller is told.

use batonlog_core::command::{CommitHandoff, Resume};
use batonlog_core::{Cause, HandoffState, TaskId, Verdict};
use batonlog_projections::HandoffInfo;

use super::recovery::Settled;
use super::stranded::unless_refused;
use super::{Delegation, HandoffError, HostStore, observe};
use crate::{Error, Ledger, Result};

pub(super) type Ending<T, S> = Result<T, HandoffError<<S as HostStore>::Error>>;

/// A handoff that is committed.
pub(super) struct Landed {
    pub run: Option<u64>,
    pub verdict: Option<Verdict>,
    pub severed: Vec<TaskId>,
}

/// A handoff as it was left, the child's run if that is this host's, and what settling it did.
type Found<E> = (HandoffInfo, Option<u64>, Settled<E>);

impl Ledger {
    pub(super) fn write_and_commit<S: HostStore>(
        &self,
        store: &S,
        delegation: &Delegation,
    ) -> Ending<Landed, S> {
        let Delegation { parent, child, .. } = delegation;
        let (reason, error) = match store.write_delegation(delegation) {
            Ok(()) => match self.send(CommitHandoff::new(child)) {
                Ok(done) => return Ok(Landed { run: Some(1), verdict: None, severed: done.reply.severed }),
                Err(error) => (format!("the write reported success, and then {error}"), None),
            },
            Err(error) => (error.to_string(), Some(error)),
        };
        let found = self.settle_own(store, child, &reason).or_else(|cause| match cause {
            Error::HostEnded(_) => self.settle_as_another(store, child).map_err(|_| cause),
            _ => {
                self.strand(parent, Some(child), &reason);
                Err(cause)
            }
        });
        match found {
            Ok(found) => ending::<S>(found, error),
            Err(cause) => Err(unsettled(child, error, cause)),
        }
    }

    /// What an earlier call with the same key came to. A child that nobody has started goes to the parent's owner.
    pub(super) fn replay<S: HostStore>(&self, child: &TaskId) -> Ending<Landed, S> {
        let found = self.handoff(child).and_then(|handoff| {
            let run = if handoff.state == HandoffState::Committed { self.claim(&handoff)? } else { None };
            Ok((handoff, run, Settled { severed: Vec::new(), cleanup: None }))
        });
        ending::<S>(found.map_err(|cause| unsettled(child, None, cause))?, None)
    }

    fn claim(&self, HandoffInfo { parent, child, .. }: &HandoffInfo) -> Result<Option<u64>> {
        let task = self.task(child)?;
        let unstarted = task.cause == Some(Cause::NotStarted) && self.task(parent)?.awaiting.contains(child);
        if !unstarted || self.run_if_owned(parent)?.is_none() {
            return Ok((task.owner_id == Some(self.host().id)).then_some(task.run));
        }
        let resumed = unless_refused(self.send(Resume::new(child)));
        Ok(resumed.inspect_err(|_| self.strand(parent, Some(child), ""))?.map(|resumed| resumed.run))
    }

    fn settle_own<S: HostStore>(&self, store: &S, child: &TaskId, reason: &str) -> Result<Found<S::Error>> {
        self.write_has_ended(child, reason)?;
        let handoff = self.handoff(child)?;
        let settled = self.reconcile(store, &handoff.parent, observe(store, &handoff).own(true))?;
        let handoff = self.handoff(child)?;
        let run = if handoff.state == HandoffState::Committed { self.run_if_owned(child)? } else { None };
        Ok((handoff, run, settled))
    }

    /// This host was taken for dead while it wrote, so another may have rolled back a write that has landed since.
    /// It can send nothing more, and says what the store holds through a new host.
    fn settle_as_another<S: HostStore>(&self, store: &S, child: &TaskId) -> Result<Found<S::Error>> {
        let witness = self.another_host(self.host().name.clone())?;
        let settled = witness.settle(store, child)?;
        Ok((witness.handoff(child)?, None, settled))
    }
}

/// What the handoff's state means to the caller.
fn ending<S: HostStore>(found: Found<S::Error>, error: Option<S::Error>) -> Ending<Landed, S> {
    let (handoff, run, Settled { severed, cleanup }) = found;
    match handoff.state {
        HandoffState::Committed => Ok(Landed { run, verdict: handoff.verdict, severed }),
        HandoffState::RolledBack => Err(HandoffError::RolledBack { child: handoff.child, error, cleanup }),
        // The same key is in another host's hands right now.
        state if state.is_open() => {
            Err(Error::OutcomeUnknown(format!("the handoff to {} is {state}", handoff.child)).into())
        }
        _ => Err(HandoffError::Degraded { handoff: handoff.into(), error }),
    }
}

fn unsettled<E: std::fmt::Display>(child: &TaskId, error: Option<E>, cause: Error) -> HandoffError<E> {
    HandoffError::Unsettled { child: child.clone(), error, cause: cause.into() }
}

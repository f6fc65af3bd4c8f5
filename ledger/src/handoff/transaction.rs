//! Orders the steps of a handoff: read, prepare, write once, and commit or reconcile.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use batonlog_core::command::{Delegate, Prepare};
use batonlog_core::reply::Prepared;
use batonlog_core::{Catalog, Code, Join, Name, Observed, Refusal};
use serde::Serialize;

use super::commit::{Committed, HandoffResult};
use super::{Delegation, ExecutionContext, HandedOff, HandoffError, HostStore, TaskRecord};
use crate::{Done, Error, Ledger};

impl Ledger {
    /// Delegates in the host's own store and in the ledger, so that the two agree even after a crash.
    ///
    /// If the write reports failure, the store is read again and the classifier says what happened. A panic in
    /// the store leaves the handoff in doubt, for [`recover`](Self::recover), and then goes on unwinding.
    ///
    /// ```
    /// use std::collections::HashMap;
    /// use std::convert::Infallible;
    /// use std::sync::Mutex;
    ///
    /// use batonlog::command::{Delegate, Start};
    /// use batonlog::{Delegation, HostStore, Ledger, Observed, TaskId, TaskRecord};
    ///
    /// struct Records(Mutex<HashMap<TaskId, TaskRecord>>);
    ///
    /// impl HostStore for Records {
    ///     type Error = Infallible;
    ///
    ///     fn read(&self, task: &TaskId) -> Observed<TaskRecord> {
    ///         self.0.lock().unwrap().get(task).cloned().map_or(Observed::Missing, Observed::Record)
    ///     }
    ///
    ///     fn write_delegation(&self, delegation: &Delegation) -> Result<(), Infallible> {
    ///         let mut parent = delegation.before.clone();
    ///         parent.status = Some("delegated".into());
    ///         parent.awaiting = Some(delegation.child.to_string());
    ///         self.0.lock().unwrap().insert(delegation.parent.clone(), parent);
    ///         Ok(())
    ///     }
    ///
    ///     fn discard_child(&self, _parent: &TaskId, child: &TaskId) -> Result<(), Infallible> {
    ///         self.0.lock().unwrap().remove(child);
    ///         Ok(())
    ///     }
    /// }
    ///
    /// let store = Records(Mutex::new([("P".into(), TaskRecord::with_status("active"))].into()));
    /// let ledger = Ledger::in_memory();
    /// ledger.recover(&store)?;
    /// ledger.send(Start::new().task("P"))?;
    /// let child = ledger.hand_off(&store, Delegate::new("P").mode("code"))?;
    /// assert_eq!(ledger.task("P")?.awaiting, [child.task]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn hand_off<S: HostStore>(&self, store: &S, delegate: Delegate) -> HandoffResult<HandedOff, S> {
        self.transaction(store, delegate, |_| None)
    }

    /// Like [`hand_off`](Self::hand_off), choosing among the host's profiles, such as a `&HashMap<String, C>`.
    ///
    /// The ledger gets only a digest of each configuration. The child gets its own copy of the chosen one.
    pub fn hand_off_with<'a, S: HostStore, C: Clone + Serialize + 'a>(
        &self,
        store: &S,
        delegate: Delegate,
        profiles: impl IntoIterator<Item = (impl Into<Name>, &'a C)>,
    ) -> HandoffResult<HandedOff<C>, S> {
        let profiles: Vec<(Name, &C)> =
            profiles.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let catalog = Catalog::new(profiles.iter().cloned()).map_err(|name| {
            let message = format!("the configuration of profile {name} has no JSON form");
            Error::from(Refusal::bad_request(message, "Give its maps string keys."))
        })?;
        self.transaction(store, delegate.catalog(catalog), |Prepared { context, .. }| {
            let given = |(name, value): &&(Name, &C)| {
                Some(name) == context.profile.as_ref() && context.was_given(value)
            };
            let (profile, configuration) = profiles.iter().find(given)?;
            let (mode, profile, configuration) =
                (context.mode.clone(), profile.clone(), (*configuration).clone());
            Some(ExecutionContext { mode, profile, configuration })
        })
    }

    fn transaction<S: HostStore, C>(
        &self,
        store: &S,
        delegate: Delegate,
        copy: impl FnOnce(&Prepared) -> Option<ExecutionContext<C>>,
    ) -> HandoffResult<HandedOff<C>, S> {
        let _span = tracing::info_span!("handoff", parent = %delegate.parent).entered();
        if delegate.join.is_some_and(|join| join != Join::Exclusive) {
            let refusal = Refusal::bad_request(
                "a handoff is always exclusive",
                "Leave `join` out, or send `delegate`.",
            );
            return Err(Error::from(refusal).into());
        }
        let parent = delegate.parent.clone();
        self.serialized(&parent, || {
            let running = self.begin_handoff()?;
            let (prepared, before) = self.prepare(store, &delegate)?;
            let child = &prepared.task;
            // From here on, neither an error nor a panic may leave the handoff in the prepared state.
            let steps = catch_unwind(AssertUnwindSafe(|| {
                let execution = copy(&prepared);
                if prepared.replayed {
                    return Ok((execution, self.replay::<S>(child)?));
                }
                let Delegate { parent, title, data, .. } = delegate;
                let Prepared { task: child, severs, context, .. } = prepared.reply.clone();
                let delegation = Delegation { parent, child, title, data, context, before, severs };
                self.write_and_commit(store, &delegation).map(|committed| (execution, committed))
            }));
            let (execution, Committed { run, verdict, severed }) = steps.unwrap_or_else(|panic| {
                let reason = "the host's code broke off";
                if !prepared.replayed && self.write_has_ended(child, reason).is_err() {
                    self.report_later(&parent, Some(child), reason);
                }
                resume_unwind(panic)
            })?;
            let run = run.filter(|_| !running.is_closed());
            let Done { reply: Prepared { task, context, source, intent, .. }, replayed, .. } = prepared;
            Ok(HandedOff { task, run, severed, context, source, intent, execution, verdict, replayed })
        })
    }

    /// Reads the parent's record and sends `prepare`. An earlier handoff from this parent that is in doubt is
    /// settled first, so that it cannot block this one.
    fn prepare<S: HostStore>(
        &self,
        store: &S,
        delegate: &Delegate,
    ) -> HandoffResult<(Done<Prepared>, TaskRecord), S> {
        let parent = &delegate.parent;
        let mut cleared = false;
        loop {
            self.report_if_owed(parent)?;
            let before = match store.read(parent) {
                Observed::Record(record) => record,
                observed => {
                    return Err(HandoffError::NoRecord {
                        parent: parent.clone(),
                        observed: observed.map(|_| ()),
                    });
                }
            };
            self.amend_rollback(store, &before)?;
            let prepared = self.send(Prepare::of(delegate.clone(), before.as_parent()));
            let may_be_blocked = match &prepared {
                Ok(prepared) => prepared.replayed,
                Err(error) => error
                    .refusal()
                    .is_some_and(|refusal| matches!(refusal.code, Code::HandoffOpen | Code::TaskExists)),
            };
            if let Err(Error::OutcomeUnknown(_)) = &prepared {
                self.report_later(parent, None, "nothing was written");
            }
            if may_be_blocked
                && !std::mem::replace(&mut cleared, true)
                && self.settle_open_handoff(store, parent)?
            {
                continue;
            }
            return Ok((prepared?, before));
        }
    }
}

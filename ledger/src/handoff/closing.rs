//! A host leaves only once its handoffs have ended, since others then take it that its writes cannot land.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::threads::lock;
use crate::{Error, Ledger, Result};

#[derive(Default)]
pub(super) struct Gate {
    state: Mutex<State>,
    emptied: Condvar,
}

#[derive(Default)]
struct State {
    under_way: usize,
    closer: Option<Closer>,
}

/// Who is to record that the host has left.
#[derive(Clone, Copy, PartialEq)]
enum Closer {
    Caller,
    LastHandoff,
}

/// Keeps the host from leaving.
pub(super) struct UnderWay<'a>(&'a Ledger);

impl UnderWay<'_> {
    /// Whether the host has been closed already, as far as its caller knows.
    pub fn is_closed(&self) -> bool {
        lock(&self.0.parents().gate.state).closer == Some(Closer::LastHandoff)
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        let gate = &self.0.parents().gate;
        let mut state = lock(&gate.state);
        state.under_way -= 1;
        let closer = state.closer.filter(|_| state.under_way == 0);
        drop(state);
        match closer {
            Some(Closer::Caller) => gate.emptied.notify_all(),
            Some(Closer::LastHandoff) => {
                if let Err(error) = self.0.close() {
                    tracing::warn!(%error, "this host could not leave cleanly, and will be taken for dead");
                }
            }
            None => {}
        }
    }
}

impl Ledger {
    pub(super) fn begin_handoff(&self) -> Result<UnderWay<'_>> {
        let mut state = lock(&self.parents().gate.state);
        if state.closer.is_some() {
            return Err(Error::HostEnded("it closed the ledger".into()));
        }
        state.under_way += 1;
        Ok(UnderWay(self))
    }

    /// Lets no handoff begin, and runs `leave` once those under way have ended.
    ///
    /// A thread that has a parent's turn may be what they wait for, so the last of them closes in its place.
    pub(crate) fn after_handoffs(&self, leave: impl FnOnce() -> Result<()>) -> Result<()> {
        let (gate, in_a_turn) = (&self.parents().gate, self.parents().has_a_turn());
        let mut state = lock(&gate.state);
        if in_a_turn && state.under_way > 0 {
            state.closer.get_or_insert(Closer::LastHandoff);
            return Ok(());
        }
        state.closer = Some(Closer::Caller);
        drop(
            gate.emptied
                .wait_while(state, |state| state.under_way > 0)
                .unwrap_or_else(PoisonError::into_inner),
        );
        leave()
    }
}

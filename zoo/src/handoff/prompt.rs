//! A handoff whose prompt may be longer than a ledger's titles.

use batonlog::command::Delegate;
use batonlog::limits::TEXT_BYTES_MAX;
use batonlog::{Delegation, HandedOff, HandoffError, HostStore, Ledger, Observed, TaskId, TaskRecord, Text};

use crate::truncate::truncate;
use crate::{Error, Store};

impl Store {
    /// [`Ledger::hand_off`] over this store, for a `title` of any length. The child's record gets the whole prompt,
    /// and the ledger as much of its start as a title holds.
    #[allow(clippy::result_large_err, reason = "it is the error of `Ledger::hand_off`")]
    pub fn hand_off(
        &self,
        ledger: &Ledger,
        mut delegate: Delegate,
    ) -> Result<HandedOff, HandoffError<Error>> {
        let prompt = delegate.title.take();
        delegate.title = prompt.as_deref().map(|prompt| truncate(prompt, TEXT_BYTES_MAX).into());
        ledger.hand_off(&Prompted { store: self, prompt }, delegate)
    }
}

/// Wraps a store, and puts the full prompt back into the delegation in place of the ledger's truncated title.
struct Prompted<'a> {
    store: &'a Store,
    prompt: Option<Text>,
}

impl HostStore for Prompted<'_> {
    type Error = Error;

    fn read(&self, task: &TaskId) -> Observed<TaskRecord> {
        HostStore::read(self.store, task)
    }

    fn write_delegation(&self, delegation: &Delegation) -> Result<(), Error> {
        let mut whole = delegation.clone();
        whole.title = self.prompt.clone();
        self.store.write_delegation(&whole)
    }

    fn discard_child(&self, parent: &TaskId, child: &TaskId) -> Result<(), Error> {
        self.store.discard_child(parent, child)
    }
}

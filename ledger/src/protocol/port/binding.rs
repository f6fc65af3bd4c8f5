//! What the library needs from a language's binding, in order to deliver replies and callbacks.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use batonlog_core::reply::ClaimedTask;
use serde_json::Value;

use crate::Ledger;
use crate::protocol::unseen;
use crate::threads::lock;

/// What differs between bindings.
pub trait Language: Send + Sync {
    /// The name of a host that gives none.
    fn name(&self) -> &'static str;

    /// Delivers a message, from any thread. Returns false once there is nobody to take it.
    ///
    /// A message is a reply, `{call, value}` or `{call, error}`, or a callback, `{call, question, name, input}`.
    fn deliver(&self, message: Value) -> bool;

    /// The protocol's name for a field of a request, if the language spells it otherwise.
    fn rename(&self, _field: &str) -> Option<String> {
        None
    }
}

pub struct Binding {
    pub language: Arc<dyn Language>,
    /// The ids of the calls whose replies the host still waits for.
    pub pending: Mutex<HashSet<i64>>,
    /// What each `claim` took, until the host confirms that the caller has the reply.
    pub unconfirmed: Mutex<HashMap<i64, Vec<ClaimedTask>>>,
}

impl Binding {
    /// Gives back whatever this call has claimed, because its caller has stopped waiting.
    pub fn give_back(&self, ledger: &Ledger, call: i64) {
        let taken = lock(&self.unconfirmed).remove(&call);
        unseen::give_back(ledger, taken.unwrap_or_default());
    }
}

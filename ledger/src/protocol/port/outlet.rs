//! The way back to a binding's language, for replies and for questions to the host's own functions.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};

use crate::threads::lock;

/// What differs between bindings.
pub trait Language: Send + Sync {
    /// The name of a host that gives none.
    fn name(&self) -> &'static str;

    /// Delivers a message, from any thread. False once there is nobody to take it.
    ///
    /// It is `{call, value}`, `{call, error}`, or `{call, question, name, input}`.
    fn tell(&self, message: Value) -> bool;

    /// Gives a request's fields the protocol's names.
    fn rename(&self, fields: Map<String, Value>) -> Map<String, Value> {
        fields
    }
}

pub struct Outlet {
    pub language: Arc<dyn Language>,
    /// Calls that the host still waits for.
    wanted: Mutex<HashSet<i64>>,
}

impl Outlet {
    pub fn new(language: Arc<dyn Language>) -> Self {
        Self { language, wanted: Mutex::default() }
    }

    pub fn expect(&self, call: i64) {
        lock(&self.wanted).insert(call);
    }

    pub fn is_wanted(&self, call: i64) -> bool {
        lock(&self.wanted).contains(&call)
    }

    /// Says whether the call was still wanted.
    pub fn forget(&self, call: i64) -> bool {
        lock(&self.wanted).remove(&call)
    }

    pub fn forget_all(&self) {
        lock(&self.wanted).clear();
    }
}

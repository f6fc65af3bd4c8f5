//! What the library needs from a language's binding, in order to deliver replies and callbacks.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use serde_json::Value;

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
}

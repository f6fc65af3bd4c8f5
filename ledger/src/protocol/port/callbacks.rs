//! Callbacks to the host's own functions. A library thread blocks on each callback while the binding runs it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{Sender, channel};

use batonlog_core::json::mend_surrogates;
use serde_json::Value;

use super::call::Call;
use crate::threads::lock;

/// The error of every callback once the host's program is no longer there to run it.
pub const GONE: &str = "the host's program has ended";

#[derive(Default)]
pub struct Callbacks {
    open: Mutex<HashMap<i64, Sender<CallbackEvent>>>,
    last: AtomicI64,
}

enum CallbackEvent {
    Call(Call),
    Returned(String),
}

impl Callbacks {
    /// Has `deliver` send a new callback's id to the binding, and blocks until the callback returns. Calls that the
    /// host makes from inside the callback go to `run`.
    pub fn invoke(&self, deliver: impl FnOnce(i64) -> bool, run: impl Fn(Call)) -> Result<Value, String> {
        let (callback, (sender, events)) = (self.last.fetch_add(1, Ordering::Relaxed), channel());
        lock(&self.open).insert(callback, sender);
        if !deliver(callback) {
            lock(&self.open).remove(&callback);
        }
        for event in events {
            match event {
                CallbackEvent::Call(call) => run(call),
                CallbackEvent::Returned(result) => {
                    return serde_json::from_str(&mend_surrogates(&result))
                        .unwrap_or_else(|error| Err(error.to_string()));
                }
            }
        }
        Err(GONE.into())
    }

    pub fn finish(&self, callback: i64, result: String) {
        let sender = lock(&self.open).remove(&callback);
        let _ = sender.map(|sender| sender.send(CallbackEvent::Returned(result)));
    }

    /// Hands a call to the thread that waits for a callback. Returns the call if no thread does.
    pub fn divert(&self, callback: Option<i64>, call: Call) -> Option<Call> {
        let Some(sender) = callback.and_then(|callback| lock(&self.open).get(&callback).cloned()) else {
            return Some(call);
        };
        let _ = sender.send(CallbackEvent::Call(call));
        None
    }

    pub fn fail_all(&self) {
        lock(&self.open).clear();
    }
}

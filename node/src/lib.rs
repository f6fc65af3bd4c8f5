//! The native half of the npm package: JSON goes in and out through a [`Port`], and threads do the work.
//!
//! Nothing here waits on JavaScript's thread, or uses libuv's pool, which a host's own writes need.

mod call;
mod failure;
mod lane;
mod names;
mod ops;
mod outlet;
mod queue;
mod store;
mod zoo;

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use batonlog::{Context, Ledger};
use batonlog_core::json::mend_surrogates;
use napi::Env;
use napi::bindgen_prelude::Function;
use napi_derive::napi;
use serde_json::Value;

use crate::call::Call;
use crate::outlet::Outlet;

/// One host's way to its ledger. The first call that it is sent opens the ledger.
#[napi]
pub struct Port {
    outlet: Arc<Outlet>,
    lane: Option<Sender<Call>>,
    ledger: Arc<OnceLock<Ledger>>,
}

#[napi]
impl Port {
    /// Every reply and question goes to `receive`. With `beside`, it opens the ledger that that port has.
    #[napi(constructor, catch_unwind)]
    pub fn new(receive: Function<'_, String, ()>, beside: Option<&Port>) -> napi::Result<Self> {
        let outlet = Arc::new(Outlet::new(&receive)?);
        let (ledger, (lane, calls)) = (Arc::new(OnceLock::new()), channel());
        let (opened, beside) = (ledger.clone(), beside.and_then(|port| port.ledger.get().cloned()));
        thread().spawn(move || lane::serve(&calls, &opened, beside))?;
        Ok(Self { outlet, lane: Some(lane), ledger })
    }

    /// Sends a call. One made `within` the answering of a question runs on the thread that asked.
    #[napi(catch_unwind)]
    pub fn send(&self, id: i64, op: String, fields: String, within: Option<i64>) {
        let call = Call::new(self.outlet.clone(), id, op, fields);
        if let (Some(call), Some(lane)) = (self.outlet.divert(within, call), &self.lane) {
            // Dropped, a call answers that it broke off.
            let _ = lane.send(call);
        }
    }

    /// Answers a question.
    #[napi(catch_unwind)]
    pub fn answer(&self, question: i64, answer: String) {
        self.outlet.answer(question, answer);
    }

    /// Ends a call's wait.
    #[napi(catch_unwind)]
    pub fn cancel(&self, id: i64) {
        self.outlet.forget(id);
    }

    /// Whether this port keeps the process alive.
    #[napi(catch_unwind)]
    pub fn hold(&self, env: &Env, held: bool) -> napi::Result<()> {
        self.outlet.hold(env, held)
    }

    /// Lets the threads and the callback go.
    #[napi(catch_unwind)]
    pub fn release(&mut self) {
        self.lane = None;
        self.outlet.shut();
    }
}

/// A ledger is still open here only when its process or worker is ending.
impl Drop for Port {
    fn drop(&mut self) {
        // First, since closing waits for handoffs, and they may be waiting for JavaScript.
        self.release();
        guarded(|| drop(self.ledger.get().map(Ledger::close)));
    }
}

/// Whether a configuration is the one that a context was given. Both are JSON.
#[napi(catch_unwind)]
pub fn was_given(context: String, configuration: String) -> napi::Result<bool> {
    let invalid = |error: serde_json::Error| napi::Error::new(napi::Status::InvalidArg, error);
    let context: Context = serde_json::from_str(&context).map_err(invalid)?;
    let configuration: Value = serde_json::from_str(&mend_surrogates(&configuration)).map_err(invalid)?;
    Ok(context.was_given(&configuration))
}

fn thread() -> std::thread::Builder {
    std::thread::Builder::new().name("batonlog-node".into())
}

/// Stops a panic here. The calls that it drops on its way answer for themselves.
fn guarded(work: impl FnOnce()) {
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
}

/// Nothing behind these locks is left half changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

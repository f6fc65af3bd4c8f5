//! The native half of the npm package: JSON goes in and out through a [`Port`], and threads do the work.
//!
//! Nothing here waits on JavaScript's thread, or uses libuv's pool, which a host's own writes need.

mod call;
mod failure;
mod host;
mod lane;
mod names;
mod ops;
mod outlet;
mod questions;
mod queue;
mod store;
mod threads;
mod zoo;

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};

use batonlog::{Context, Ledger};
use batonlog_core::json::mend_surrogates;
use napi::Env;
use napi::bindgen_prelude::Function;
use napi_derive::napi;
use serde_json::Value;

use crate::call::Call;
use crate::lane::Sent;
use crate::outlet::Outlet;
use crate::questions::Questions;
use crate::threads::{guarded, thread};

/// One host's way to its ledger. The first call that it is sent opens the ledger.
#[napi]
pub struct Port {
    outlet: Arc<Outlet>,
    questions: Arc<Questions>,
    lane: Option<Sender<Sent>>,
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
        let questions = Arc::new(Questions::new(outlet.clone()));
        let asked = questions.clone();
        thread().spawn(move || lane::serve(&calls, asked, &opened, beside))?;
        Ok(Self { outlet, questions, lane: Some(lane), ledger })
    }

    /// Sends a call. One made `within` the answering of a question runs on the thread that asked.
    #[napi(catch_unwind)]
    pub fn send(&self, id: i64, op: String, fields: String, within: Option<i64>) {
        let call = Call::new(self.outlet.clone(), id, op, fields);
        if let (Some(call), Some(lane)) = (self.questions.divert(within, call), &self.lane) {
            // Dropped, a call answers that it broke off.
            let _ = lane.send(Sent::Call(call));
        }
    }

    /// Answers a question.
    #[napi(catch_unwind)]
    pub fn answer(&self, question: i64, answer: String) {
        self.questions.answer(question, answer);
    }

    /// Ends a call's wait.
    #[napi(catch_unwind)]
    pub fn cancel(&self, id: i64) {
        self.outlet.forget(id);
        let _ = self.lane.as_ref().map(|lane| lane.send(Sent::Cancel(id)));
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
        self.questions.fail_all();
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

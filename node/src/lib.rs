//! The native half of the npm package: the library's port, with JavaScript's names and a way back to its thread.
//!
//! Nothing here waits on JavaScript's thread, or uses libuv's pool, which a host's own writes need.

mod names;
mod outlet;
mod zoo;

use std::sync::Arc;

use batonlog::Context;
use batonlog::protocol::port;
use batonlog_core::json::mend_surrogates;
use napi::Env;
use napi::bindgen_prelude::Function;
use napi_derive::napi;
use serde_json::Value;

use crate::outlet::Outlet;

/// One host's way to its ledger. See [`port::Port`].
#[napi]
pub struct Port {
    outlet: Arc<Outlet>,
    port: port::Port,
}

#[napi]
impl Port {
    /// Every reply and question goes to `receive`. With `beside`, it opens the ledger that that port has.
    #[napi(constructor, catch_unwind)]
    pub fn new(receive: Function<'_, String, ()>, beside: Option<&Port>) -> napi::Result<Self> {
        let outlet = Arc::new(Outlet::new(&receive)?);
        let port = port::Port::new(outlet.clone(), beside.map(|beside| &beside.port), zoo::calls())?;
        Ok(Self { outlet, port })
    }

    /// Sends a call.
    #[napi(catch_unwind)]
    pub fn send(&self, id: i64, op: String, fields: String, within: Option<i64>) {
        self.port.send(id, op, fields, within);
    }

    /// Answers a question.
    #[napi(catch_unwind)]
    pub fn answer(&self, question: i64, answer: String) {
        self.port.answer(question, answer);
    }

    /// Ends a call's wait.
    #[napi(catch_unwind)]
    pub fn cancel(&self, id: i64) {
        self.port.cancel(id);
    }

    /// Whether this port keeps the process alive.
    #[napi(catch_unwind)]
    pub fn hold(&self, env: &Env, held: bool) -> napi::Result<()> {
        self.outlet.hold(env, held)
    }

    /// Lets the threads and the callback go.
    #[napi(catch_unwind)]
    pub fn release(&self) {
        self.outlet.shut();
        self.port.release();
    }
}

/// Before the library's port closes the ledger, which must not wait for JavaScript.
impl Drop for Port {
    fn drop(&mut self) {
        self.outlet.shut();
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

/// Where the ledger of a Zoo Code storage folder is.
#[napi(catch_unwind)]
pub fn zoo_ledger_in(storage: String) -> String {
    batonlog_zoo::Window::ledger_in(storage).display().to_string()
}

//! The native half of the npm package: the library's port, with JavaScript's names and a way back to its thread.
//!
//! Nothing here waits on JavaScript's thread, or uses libuv's pool, which a host's own writes need.

mod channel;
mod names;
mod zoo;

use std::sync::Arc;

use batonlog::Context;
use batonlog::protocol::port;
use batonlog_core::json::mend_surrogates;
use napi::Env;
use napi::bindgen_prelude::Function;
use napi_derive::napi;
use serde_json::Value;

use crate::channel::JsChannel;

/// Connects one JavaScript host to its ledger. See [`port::Port`].
#[napi]
pub struct Port {
    channel: Arc<JsChannel>,
    port: port::Port,
}

#[napi]
impl Port {
    /// Every reply and callback goes to `receive`. With `beside`, the port opens the same ledger as that other port.
    #[napi(constructor, catch_unwind)]
    pub fn new(receive: Function<'_, String, ()>, beside: Option<&Port>) -> napi::Result<Self> {
        let channel = Arc::new(JsChannel::new(&receive)?);
        let port = port::Port::new(channel.clone(), beside.map(|beside| &beside.port), zoo::calls())?;
        Ok(Self { channel, port })
    }

    /// Sends a call.
    #[napi(catch_unwind)]
    pub fn send(&self, id: i64, op: String, fields: String, within: Option<i64>) {
        self.port.send(id, op, fields, within);
    }

    /// Gives a callback's result.
    #[napi(catch_unwind)]
    pub fn answer(&self, callback: i64, result: String) {
        self.port.finish_callback(callback, result);
    }

    /// Says that the caller of a `claim` has its reply.
    #[napi(catch_unwind)]
    pub fn confirm(&self, id: i64) {
        self.port.confirm(id);
    }

    /// Ends a call's wait.
    #[napi(catch_unwind)]
    pub fn cancel(&self, id: i64) {
        self.port.cancel(id);
    }

    /// Sets whether this port keeps the process alive.
    #[napi(catch_unwind)]
    pub fn hold(&self, env: &Env, held: bool) -> napi::Result<()> {
        self.channel.hold(env, held)
    }

    /// Releases the port's threads and its `receive` function.
    #[napi(catch_unwind)]
    pub fn release(&self) {
        self.channel.shut();
        self.port.release();
    }
}

/// Shuts the channel before the library's port closes the ledger, because closing must not wait for JavaScript.
impl Drop for Port {
    fn drop(&mut self) {
        self.channel.shut();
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

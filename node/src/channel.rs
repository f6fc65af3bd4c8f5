//! Delivers replies and callbacks from the library's threads to JavaScript's thread.

use std::sync::{Mutex, MutexGuard, PoisonError};

use batonlog::protocol::port::Language;
use napi::bindgen_prelude::Function;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi::{Env, Status};
use serde_json::Value;

use crate::names;

/// JavaScript's `receive` function. It takes no error argument, and at first does not keep the process alive.
type Receive = ThreadsafeFunction<String, (), String, Status, false, true>;

pub struct JsChannel(Mutex<Option<Receive>>);

impl JsChannel {
    pub fn new(receive: &Function<'_, String, ()>) -> napi::Result<Self> {
        Ok(Self(Mutex::new(Some(receive.build_threadsafe_function().weak::<true>().build()?))))
    }

    #[expect(deprecated, reason = "cloning, which napi suggests instead, does not hold the event loop")]
    pub fn hold(&self, env: &Env, held: bool) -> napi::Result<()> {
        let hold = |receive: &mut Receive| if held { receive.refer(env) } else { receive.unref(env) };
        self.receive().as_mut().map_or(Ok(()), hold)
    }

    /// Drops the `receive` function, so that nothing more reaches JavaScript.
    pub fn shut(&self) {
        self.receive().take();
    }

    fn receive(&self) -> MutexGuard<'_, Option<Receive>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Language for JsChannel {
    fn name(&self) -> &'static str {
        "node"
    }

    fn deliver(&self, message: Value) -> bool {
        let message = names::to_camel_case(&message);
        let call = |receive: &Receive| receive.call(message, ThreadsafeFunctionCallMode::NonBlocking);
        self.receive().as_ref().map(call) == Some(Status::Ok)
    }

    fn rename(&self, field: &str) -> Option<String> {
        names::to_snake_case(field)
    }
}

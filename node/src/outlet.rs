//! The way back to JavaScript, for replies and for questions to the host's own functions.

use std::collections::HashSet;
use std::sync::Mutex;

use napi::bindgen_prelude::Function;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi::{Env, Status};
use serde_json::Value;

use crate::names;
use crate::threads::lock;

/// Takes no error argument, and at first does not keep the process alive.
type Receive = ThreadsafeFunction<String, (), String, Status, false, true>;

/// The error of every question once there is nobody to answer it.
pub const GONE: &str = "the host's JavaScript has ended";

pub struct Outlet {
    receive: Mutex<Option<Receive>>,
    /// Calls that JavaScript still waits for.
    wanted: Mutex<HashSet<i64>>,
}

impl Outlet {
    pub fn new(receive: &Function<'_, String, ()>) -> napi::Result<Self> {
        let receive = receive.build_threadsafe_function().weak::<true>().build()?;
        Ok(Self { receive: Mutex::new(Some(receive)), wanted: Mutex::default() })
    }

    /// False once JavaScript has gone.
    pub fn tell(&self, message: Value) -> bool {
        let message = names::to_camel_case(message).to_string();
        let call = |receive: &Receive| receive.call(message, ThreadsafeFunctionCallMode::NonBlocking);
        lock(&self.receive).as_ref().map(call) == Some(Status::Ok)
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

    #[expect(deprecated, reason = "cloning, which napi suggests instead, does not hold the event loop")]
    pub fn hold(&self, env: &Env, held: bool) -> napi::Result<()> {
        let hold = |receive: &mut Receive| if held { receive.refer(env) } else { receive.unref(env) };
        lock(&self.receive).as_mut().map_or(Ok(()), hold)
    }

    /// Nothing more reaches JavaScript.
    pub fn shut(&self) {
        lock(&self.receive).take();
        lock(&self.wanted).clear();
    }
}

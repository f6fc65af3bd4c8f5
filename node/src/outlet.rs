//! The way back to JavaScript, for replies and for questions to the host's own functions.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{Sender, channel};

use batonlog_core::json::mend_surrogates;
use napi::bindgen_prelude::Function;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi::{Env, Status};
use serde_json::{Value, json};

use crate::call::Call;
use crate::{lock, names};

/// Takes no error argument, and at first does not keep the process alive.
type Receive = ThreadsafeFunction<String, (), String, Status, false, true>;

/// The error of every question once there is nobody to answer it.
pub const GONE: &str = "the host's JavaScript has ended";

pub struct Outlet {
    receive: Mutex<Option<Receive>>,
    /// Calls that JavaScript still waits for.
    wanted: Mutex<HashSet<i64>>,
    questions: Mutex<HashMap<i64, Sender<Heard>>>,
    last_question: AtomicI64,
}

enum Heard {
    Call(Call),
    Answer(String),
}

impl Outlet {
    pub fn new(receive: &Function<'_, String, ()>) -> napi::Result<Self> {
        let receive = receive.build_threadsafe_function().weak::<true>().build()?;
        Ok(Self {
            receive: Mutex::new(Some(receive)),
            wanted: Mutex::default(),
            questions: Mutex::default(),
            last_question: AtomicI64::new(0),
        })
    }

    /// False once JavaScript has gone.
    pub fn tell(&self, message: Value) -> bool {
        let message = names::to_camel_case(message).to_string();
        let call = |receive: &Receive| receive.call(message, ThreadsafeFunctionCallMode::NonBlocking);
        lock(&self.receive).as_ref().map(call) == Some(Status::Ok)
    }

    /// Runs one of a call's functions, and gives its result or the text of its error.
    ///
    /// The calls that it makes meanwhile go to `run`, on this thread, which may hold a parent's turn.
    pub fn ask(&self, call: i64, name: &str, input: Value, run: impl Fn(Call)) -> Result<Value, String> {
        let (question, (ear, heard)) = (self.last_question.fetch_add(1, Ordering::Relaxed), channel());
        lock(&self.questions).insert(question, ear);
        if !self.tell(json!({"call": call, "question": question, "name": name, "input": input})) {
            lock(&self.questions).remove(&question);
        }
        for heard in heard {
            match heard {
                Heard::Call(call) => run(call),
                Heard::Answer(answer) => {
                    return serde_json::from_str(&mend_surrogates(&answer))
                        .unwrap_or_else(|error| Err(error.to_string()));
                }
            }
        }
        Err(GONE.into())
    }

    pub fn answer(&self, question: i64, answer: String) {
        let ear = lock(&self.questions).remove(&question);
        let _ = ear.map(|ear| ear.send(Heard::Answer(answer)));
    }

    /// Hands a call to the thread that asked a question. Gives it back if there is none.
    pub fn divert(&self, question: Option<i64>, call: Call) -> Option<Call> {
        let Some(ear) = question.and_then(|question| lock(&self.questions).get(&question).cloned()) else {
            return Some(call);
        };
        let _ = ear.send(Heard::Call(call));
        None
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

    /// Ends every wait and fails every question, now and later.
    pub fn shut(&self) {
        lock(&self.receive).take();
        lock(&self.wanted).clear();
        lock(&self.questions).clear();
    }
}

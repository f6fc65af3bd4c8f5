//! Questions to the host's own functions, which a thread here waits on while the binding runs them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use batonlog_core::json::mend_surrogates;
use serde_json::{Value, json};

use super::call::Call;
use super::outlet::Outlet;
use crate::threads::lock;

/// The error of every question once there is nobody to answer it.
pub const GONE: &str = "the host's program has ended";

pub struct Questions {
    outlet: Arc<Outlet>,
    open: Mutex<HashMap<i64, Sender<Heard>>>,
    last: AtomicI64,
}

enum Heard {
    Call(Call),
    Answer(String),
}

impl Questions {
    pub fn new(outlet: Arc<Outlet>) -> Self {
        Self { outlet, open: Mutex::default(), last: AtomicI64::new(0) }
    }

    /// The calls that are made before the answer comes go to `run`.
    pub fn ask(&self, call: i64, name: &str, input: Value, run: impl Fn(Call)) -> Result<Value, String> {
        let (question, (ear, heard)) = (self.last.fetch_add(1, Ordering::Relaxed), channel());
        lock(&self.open).insert(question, ear);
        if !self
            .outlet
            .language
            .tell(json!({"call": call, "question": question, "name": name, "input": input}))
        {
            lock(&self.open).remove(&question);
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
        let ear = lock(&self.open).remove(&question);
        let _ = ear.map(|ear| ear.send(Heard::Answer(answer)));
    }

    /// Hands a call to the thread that asked a question. Gives it back if there is none.
    pub fn divert(&self, question: Option<i64>, call: Call) -> Option<Call> {
        let Some(ear) = question.and_then(|question| lock(&self.open).get(&question).cloned()) else {
            return Some(call);
        };
        let _ = ear.send(Heard::Call(call));
        None
    }

    pub fn fail_all(&self) {
        lock(&self.open).clear();
    }
}

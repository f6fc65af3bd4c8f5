//! Runs a host's calls in the order in which they were made. Commands that wait together share a sync.
//!
//! What needs a parent's turn goes to a side lane for that parent, so that a slow store holds up nothing else.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, OnceLock};

use batonlog::{Command, Ledger, TaskId};
use serde_json::Value;

use crate::call::Call;
use crate::ops::{self, Host};
use crate::{guarded, lock, thread};

/// So that a flood of calls gets its first replies early.
const BATCH_MAX: usize = 256;

pub fn serve(calls: &Receiver<Call>, opened: &OnceLock<Ledger>, beside: Option<Ledger>) {
    let Ok(call) = calls.recv() else { return };
    let host = match Host::open(&call, beside) {
        Ok(host) => host,
        Err(failure) => return call.reply(Err(failure)),
    };
    opened.get_or_init(|| host.ledger.clone());
    call.reply(Ok(serde_json::json!(host.ledger.host())));
    let mut lane = Lane { host, batch: Vec::new(), sides: Arc::default() };
    while let Ok(first) = calls.recv() {
        for call in [first].into_iter().chain(calls.try_iter()).take(BATCH_MAX) {
            guarded(|| lane.take(call));
        }
        guarded(|| lane.flush());
    }
}

struct Lane {
    host: Host,
    batch: Vec<(Call, Command)>,
    /// A parent is here for as long as its side lane has a thread.
    sides: Arc<Mutex<HashMap<TaskId, VecDeque<Call>>>>,
}

impl Lane {
    fn take(&mut self, call: Call) {
        if Command::OPS.contains(&call.op.as_str()) {
            match ops::command(&call) {
                Ok(command) => match self.busy_parent(&command) {
                    Some(parent) => self.step_aside(parent, call),
                    None => self.batch.push((call, command)),
                },
                Err(refusal) => call.reply(Err(refusal.into())),
            }
            return;
        }
        self.flush();
        let fields = matches!(call.op.as_str(), "hand_off" | "serialized").then(|| call.fields());
        match fields.and_then(Result::ok).and_then(|mut fields| fields.remove("parent")) {
            Some(Value::String(parent)) => self.step_aside(parent.into(), call),
            _ if call.op == "recover" => self.host.apart(call, Host::run),
            _ => self.host.run(call),
        }
    }

    fn flush(&mut self) {
        if !self.batch.is_empty() {
            let (calls, commands): (Vec<_>, Vec<_>) = self.batch.drain(..).unzip();
            let results = self.host.ledger.send_all(commands);
            calls.iter().zip(results).for_each(|(call, done)| call.reply(ops::accepted(done)));
        }
    }

    /// The parent whose turn this command would have to wait for. The library does the waiting.
    fn busy_parent(&mut self, command: &Command) -> Option<TaskId> {
        if !matches!(command, Command::Complete(_) | Command::Abandon(_)) || lock(&self.sides).is_empty() {
            return None;
        }
        self.flush();
        let task = command.task()?;
        let parent = self.host.ledger.task(task).ok().and_then(|task| task.parent);
        [task.clone()].into_iter().chain(parent).find(|task| lock(&self.sides).contains_key(task))
    }

    fn step_aside(&self, parent: TaskId, call: Call) {
        let mut sides = lock(&self.sides);
        match sides.entry(parent.clone()) {
            Entry::Occupied(mut side) => side.get_mut().push_back(call),
            Entry::Vacant(side) => {
                let (host, sides) = (self.host.clone(), self.sides.clone());
                let next = move || {
                    let mut sides = lock(&sides);
                    let call = sides.get_mut(&parent)?.pop_front();
                    call.or_else(|| sides.remove(&parent)?.pop_front())
                };
                let work = move || std::iter::from_fn(next).for_each(|call| guarded(|| host.run(call)));
                if thread().spawn(work).is_ok() {
                    side.insert([call].into());
                }
            }
        }
    }
}

//! Keeps a front end's calls in the order in which they were made. Commands that wait together share a sync.
//!
//! What needs a parent's turn goes to a side lane for that parent, so that a slow store holds up nothing else.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use batonlog_core::{Command, TaskId};

use super::fields::Fields;
use super::op::{Kind, Op};
use super::runner::{Call, Runner};
use crate::engine::request::BATCH_MAX;
use crate::threads::{catch_panic, lock};
use crate::{Done, Ledger, Reply, Result};

type Job = Box<dyn FnOnce() + Send>;

/// The side lane for what waits on a rewrite of the log. No task has this id.
const REWRITES: &str = "";

/// Takes calls on one thread. [`flush`](Self::flush) it before waiting for more.
pub struct Lane<C> {
    runner: Runner<C>,
    /// The commands that have gathered, and the call and the op of each.
    commands: Vec<Command>,
    calls: Vec<(C, &'static str)>,
    /// A parent is here for as long as its side lane has a thread.
    sides: Arc<Mutex<HashMap<TaskId, VecDeque<Job>>>>,
}

impl<C: Call> Lane<C> {
    pub fn new(runner: Runner<C>) -> Self {
        Self { runner, commands: Vec::new(), calls: Vec::new(), sides: Arc::default() }
    }

    /// Runs an op after all that came before it.
    pub fn take(&mut self, op: Op, call: C) {
        let Op(Kind::Command(command)) = op else {
            self.flush();
            return self.runner.run(op, call);
        };
        let is_slow = matches!(*command, Command::Trim(_)) && call.may_be_overtaken();
        if let Some(parent) = self.busy_parent(&command).or(is_slow.then(|| REWRITES.into())) {
            let runner = self.runner.clone();
            return self.step_aside(parent, move || runner.run(Op(Kind::Command(command)), call));
        }
        self.calls.push((call, command.op()));
        self.commands.push(*command);
        // So that a flood of calls gets its first replies early.
        if self.calls.len() == BATCH_MAX {
            self.flush();
        }
    }

    /// Sends the commands that have gathered.
    pub fn flush(&mut self) {
        if self.calls.is_empty() {
            return;
        }
        let (ledger, mut erasures) = (self.runner.ledger(), Vec::new());
        // If that panics, no call is left to be given a later command's reply.
        for ((call, op), done) in self.calls.drain(..).zip(ledger.commit_all(&mut self.commands)) {
            match done {
                Ok(done) if done.erases() && call.may_be_overtaken() => erasures.push((call, done)),
                done => reply(ledger, call, op, done),
            }
        }
        if !erasures.is_empty() {
            let ledger = ledger.clone();
            self.step_aside(REWRITES.into(), move || {
                erasures.into_iter().for_each(|(call, done)| reply(&ledger, call, "erase", Ok(done)));
            });
        }
    }

    /// Runs work that takes a parent's turn, after this parent's earlier work. With no thread to be had, it is dropped.
    pub fn step_aside(&mut self, parent: TaskId, work: impl FnOnce() + Send + 'static) {
        self.flush();
        match lock(&self.sides).entry(parent.clone()) {
            Entry::Occupied(mut side) => side.get_mut().push_back(Box::new(work)),
            Entry::Vacant(side) => {
                let sides = self.sides.clone();
                let next = move || {
                    let mut sides = lock(&sides);
                    let job = sides.get_mut(&parent)?.pop_front();
                    job.or_else(|| sides.remove(&parent)?.pop_front())
                };
                let serve = move || std::iter::from_fn(next).for_each(|job| drop(catch_panic(job)));
                if std::thread::Builder::new().name("batonlog-turn".into()).spawn(serve).is_ok() {
                    side.insert(VecDeque::new()).push_back(Box::new(work));
                }
            }
        }
    }

    /// The parent whose turn this command would have to wait for. The ledger does the waiting.
    fn busy_parent(&mut self, command: &Command) -> Option<TaskId> {
        if !matches!(command, Command::Complete(_) | Command::Abandon(_)) || lock(&self.sides).is_empty() {
            return None;
        }
        self.flush();
        let task = command.task()?;
        let parent = self.runner.ledger().task(task).ok().and_then(|task| task.parent);
        [task.clone()].into_iter().chain(parent).find(|task| lock(&self.sides).contains_key(task))
    }
}

fn reply(ledger: &Ledger, call: impl Call, op: &'static str, done: Result<Done<Reply>>) {
    call.reply(done.and_then(|done| {
        if done.erases() {
            ledger.await_purge(done.position)?;
        }
        Ok(Fields::accepted(op, done))
    }));
}

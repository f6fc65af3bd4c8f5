//! Keeps a front end's calls in the order in which they were made. Commands that wait together share a sync.
//!
//! Work that needs a parent's turn goes to a side queue for that parent, which has its own thread, so that a slow
//! store holds up nothing else.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use batonlog_core::{Command, TaskId};

use super::op::Op;
use super::reply::ReplyBody;
use super::runner::{Responder, Runner};
use crate::engine::request::BATCH_MAX;
use crate::threads::{self, catch_panic, lock};
use crate::{Done, Ledger, Reply, Result};

type Job = Box<dyn FnOnce() + Send>;

/// The key of the side queue for calls that wait on a rewrite of the log. No task has this id.
const REWRITES: &str = "";

/// Takes calls on one thread, and batches their commands. Call [`flush`](Self::flush) before waiting for more calls.
pub(super) struct Dispatcher {
    runner: Runner,
    /// The commands that have gathered, and the call of each.
    commands: Vec<Command>,
    calls: Vec<Responder>,
    /// The side queues, by parent. A queue is in the map for as long as it has a thread.
    side_queues: Arc<Mutex<HashMap<TaskId, VecDeque<Job>>>>,
}

impl Dispatcher {
    pub fn new(runner: Runner) -> Self {
        Self { runner, commands: Vec::new(), calls: Vec::new(), side_queues: Arc::default() }
    }

    /// Runs an op after all that came before it.
    pub fn take(&mut self, op: Op, call: Responder) {
        let command = match op {
            Op::Command(command) if op.is_batched() => command,
            op => {
                self.flush();
                return self.runner.run(op, call);
            }
        };
        let is_slow = matches!(*command, Command::Trim(_)) && call.may_be_overtaken;
        if let Some(parent) = self.busy_parent(&command).or(is_slow.then(|| REWRITES.into())) {
            let runner = self.runner.clone();
            return self.run_on_side_queue(parent, move || runner.run(Op::Command(command), call));
        }
        self.calls.push(call);
        self.commands.push(*command);
        // Send a full batch now, so that a flood of calls gets its first replies early.
        if self.calls.len() == BATCH_MAX {
            self.flush();
        }
    }

    /// Sends the commands that have gathered.
    pub fn flush(&mut self) {
        if self.calls.is_empty() {
            return;
        }
        let (ledger, mut erasures) = (&self.runner.ledger, Vec::new());
        // The calls are drained before the commit, so that after a panic no call can get a later command's reply.
        for (call, done) in self.calls.drain(..).zip(ledger.commit_all(&mut self.commands)) {
            match done {
                Ok(done) if done.erases() && call.may_be_overtaken => erasures.push((call, done)),
                done => reply(ledger, call, done),
            }
        }
        if !erasures.is_empty() {
            let ledger = ledger.clone();
            self.run_on_side_queue(REWRITES.into(), move || {
                erasures.into_iter().for_each(|(call, done)| reply(&ledger, call, Ok(done)));
            });
        }
    }

    /// Runs work that takes a parent's turn, after this parent's earlier work. The work is dropped if no thread can
    /// be started.
    pub fn run_on_side_queue(&mut self, parent: TaskId, work: impl FnOnce() + Send + 'static) {
        self.flush();
        match lock(&self.side_queues).entry(parent.clone()) {
            Entry::Occupied(mut queue) => queue.get_mut().push_back(Box::new(work)),
            Entry::Vacant(queue) => {
                let side_queues = self.side_queues.clone();
                let next = move || {
                    let mut side_queues = lock(&side_queues);
                    let job = side_queues.get_mut(&parent)?.pop_front();
                    job.or_else(|| side_queues.remove(&parent)?.pop_front())
                };
                let serve = move || std::iter::from_fn(next).for_each(|job| drop(catch_panic(job)));
                if threads::spawn("turn", serve).is_ok() {
                    queue.insert(VecDeque::new()).push_back(Box::new(work));
                }
            }
        }
    }

    /// The parent with a side queue whose turn this command would have to wait for. The ledger itself does the
    /// waiting.
    fn busy_parent(&mut self, command: &Command) -> Option<TaskId> {
        if !matches!(command, Command::Complete(_) | Command::Abandon(_))
            || lock(&self.side_queues).is_empty()
        {
            return None;
        }
        self.flush();
        self.runner.ledger.turns_for(command.task()?).find(|task| lock(&self.side_queues).contains_key(task))
    }
}

fn reply(ledger: &Ledger, call: Responder, done: Result<Done<Reply>>) {
    call.reply(done.and_then(|done| {
        if done.erases() {
            ledger.await_purge(done.position)?;
        }
        Ok(ReplyBody::Accepted(done))
    }));
}

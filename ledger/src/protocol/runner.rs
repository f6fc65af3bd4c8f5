//! Runs a front end's calls. All the calls that wait share one thread, which polls a call again only when a commit
//! concerns it or its time is up.

use std::collections::{BTreeSet, HashMap};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Instant;

use batonlog_core::Refusal;

use super::op::Op;
use super::reply::ReplyBody;
use crate::host::WaitGuard;
use crate::threads::{self, catch_panic, lock};
use crate::{Ledger, Result};

/// The most calls that wait at once.
const WAITS_MAX: usize = 100_000;

/// Sends the reply to one call back to its caller.
pub(super) struct Responder {
    /// Tells this call from the front end's other calls.
    pub number: u64,
    /// Whether the reply may come after the replies to later calls.
    pub may_be_overtaken: bool,
    /// The function that delivers the reply. It is called once, on any thread, unless the call is cancelled.
    pub reply: Box<dyn FnOnce(Result<ReplyBody>) + Send>,
}

impl Responder {
    pub fn reply(self, body: Result<ReplyBody>) {
        (self.reply)(body);
    }
}

/// Runs ops for one host. Clones share the waiting calls, which end early when the last clone is dropped.
#[derive(Clone)]
pub(super) struct Runner {
    pub ledger: Ledger,
    /// The thread for waiting calls, which the first such call starts.
    thread: Arc<Mutex<Option<WaitsThread>>>,
}

struct WaitsThread(Sender<WaitsMessage>, Option<JoinHandle<()>>);

enum WaitsMessage {
    Begin(Op, Responder),
    WakeUp(u64, Result<()>),
    Cancel(u64),
    End,
}

impl Runner {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, thread: Arc::default() }
    }

    /// Runs an op on this thread. An op that may wait goes to the waits thread instead, and holds up nothing.
    pub fn run(&self, mut op: Op, call: Responder) {
        if op.max_wait().is_zero() {
            return call.reply(op.run_once(&self.ledger));
        }
        match self.waits() {
            Ok(waits) => drop(waits.send(WaitsMessage::Begin(op, call))),
            Err(error) => call.reply(Err(error)),
        }
    }

    /// Drops a call that waits, with no reply.
    pub fn cancel(&self, number: u64) {
        lock(&self.thread).iter().for_each(|thread| drop(thread.0.send(WaitsMessage::Cancel(number))));
    }

    /// Replies to every waiting call with its result so far, and returns when all have their replies.
    pub(super) fn end_waits(&self) {
        let thread = lock(&self.thread).take();
        let _ = thread.and_then(|mut thread| thread.1.take()).map(JoinHandle::join);
    }

    fn waits(&self) -> Result<Sender<WaitsMessage>> {
        let mut thread = lock(&self.thread);
        if let Some(thread) = &*thread {
            return Ok(thread.0.clone());
        }
        let (sender, messages) = channel();
        let (ledger, calls, deadlines) = (self.ledger.clone(), HashMap::new(), BTreeSet::new());
        let waits = Waits { ledger, sender: sender.clone(), calls, deadlines };
        let handle = threads::spawn("waits", move || waits.serve(&messages))?;
        Ok(thread.insert(WaitsThread(sender, Some(handle))).0.clone())
    }
}

impl Drop for WaitsThread {
    fn drop(&mut self) {
        let _ = self.0.send(WaitsMessage::End);
    }
}

struct Waits {
    ledger: Ledger,
    sender: Sender<WaitsMessage>,
    calls: HashMap<u64, (WaitingCall, WaitGuard)>,
    deadlines: BTreeSet<(Instant, u64)>,
}

struct WaitingCall {
    op: Op,
    call: Responder,
    deadline: Option<Instant>,
}

impl Waits {
    fn serve(mut self, messages: &Receiver<WaitsMessage>) {
        loop {
            let message = match self.deadlines.first() {
                Some(&(at, number)) => at
                    .checked_duration_since(Instant::now())
                    .and_then(|left| messages.recv_timeout(left).ok())
                    .unwrap_or(WaitsMessage::WakeUp(number, Ok(()))),
                None => messages.recv().unwrap_or(WaitsMessage::End),
            };
            if let WaitsMessage::End = message {
                break;
            }
            // A panic costs only the call that it drops.
            drop(catch_panic(|| self.take(message)));
        }
        for (WaitingCall { mut op, call, .. }, _) in self.calls.into_values() {
            call.reply(op.give_up(&self.ledger));
        }
    }

    fn take(&mut self, message: WaitsMessage) {
        match message {
            WaitsMessage::Begin(_, call) if self.calls.len() >= WAITS_MAX => {
                let message = format!("too many calls are waiting; the limit is {WAITS_MAX}");
                let refusal = Refusal::bad_request(message, "Wait once, for all tasks, and sort the events.");
                call.reply(Err(refusal.into()));
            }
            WaitsMessage::Begin(op, call) => {
                self.poll(WaitingCall { deadline: Instant::now().checked_add(op.max_wait()), op, call });
            }
            WaitsMessage::WakeUp(number, followed) => match (self.remove(number), followed) {
                (Some(waiting), Ok(())) => self.poll(waiting),
                (Some(waiting), Err(error)) => waiting.call.reply(Err(error)),
                (None, _) => {}
            },
            WaitsMessage::Cancel(number) => drop(self.remove(number)),
            WaitsMessage::End => {}
        }
    }

    fn poll(&mut self, mut waiting: WaitingCall) {
        let has_time = waiting.deadline.is_none_or(|deadline| Instant::now() < deadline);
        let polled = match waiting.op.poll(&self.ledger) {
            Ok(polled) if has_time && !polled.topics.is_empty() => polled,
            last => return waiting.call.reply(last.map(|polled| polled.value)),
        };
        let (number, sender) = (waiting.call.number, self.sender.clone());
        let wake = Box::new(move |followed| drop(sender.send(WaitsMessage::WakeUp(number, followed))));
        match self.ledger.park(polled, wake) {
            Ok(guard) => {
                self.deadlines.extend(waiting.deadline.map(|deadline| (deadline, number)));
                self.calls.insert(number, (waiting, guard));
            }
            Err(error) => waiting.call.reply(Err(error)),
        }
    }

    fn remove(&mut self, number: u64) -> Option<WaitingCall> {
        let (waiting, _) = self.calls.remove(&number)?;
        waiting.deadline.map(|deadline| self.deadlines.remove(&(deadline, number)));
        Some(waiting)
    }
}

//! Runs a front end's calls. All those that wait share one thread, which looks again only at those that are woken.

use std::collections::{BTreeSet, HashMap};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use batonlog_core::Refusal;

use super::fields::Fields;
use super::op::Op;
use crate::host::Ticket;
use crate::threads::{catch_panic, lock};
use crate::{Error, Ledger, Result};

/// The most calls that wait at once.
const WAITS_MAX: usize = 100_000;

/// A front end's way back to one caller.
pub trait Call: Send + 'static {
    /// Tells it from the front end's other calls.
    fn number(&self) -> u64;

    /// Whether its reply may come after those of later calls.
    fn may_be_overtaken(&self) -> bool {
        true
    }

    /// It is called once, on any thread, unless the call is cancelled.
    fn reply(self, fields: Result<Fields>);
}

/// Runs ops for one host. Its clones share their waits, which are cut short when the last is dropped.
pub struct Runner<C> {
    ledger: Ledger,
    /// None until a call waits.
    thread: Arc<Mutex<Option<WaitsThread<C>>>>,
}

struct WaitsThread<C>(Sender<Message<C>>, Option<JoinHandle<()>>);

enum Message<C> {
    Begin(Op, C),
    WakeUp(u64, Result<()>),
    Cancel(u64),
    End,
}

impl<C> Clone for Runner<C> {
    fn clone(&self) -> Self {
        Self { ledger: self.ledger.clone(), thread: self.thread.clone() }
    }
}

impl<C: Call> Runner<C> {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, thread: Arc::default() }
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Runs an op on this thread. One that may wait is only begun, and holds up nothing.
    pub fn run(&self, mut op: Op, call: C) {
        if op.patience().is_zero() {
            return call.reply(op.look(&self.ledger).map(|look| look.found));
        }
        match self.waits() {
            Ok(waits) => drop(waits.send(Message::Begin(op, call))),
            Err(error) => call.reply(Err(error)),
        }
    }

    /// Drops a call that waits, with no reply.
    pub fn cancel(&self, number: u64) {
        let _ = lock(&self.thread).as_ref().map(|thread| thread.0.send(Message::Cancel(number)));
    }

    /// Gives each call that waits what there is, and returns when all have it.
    pub(super) fn cut_waits_short(&self) {
        let thread = lock(&self.thread).take();
        let _ = thread.and_then(|mut thread| thread.1.take()).map(JoinHandle::join);
    }

    fn waits(&self) -> Result<Sender<Message<C>>> {
        let mut thread = lock(&self.thread);
        if let Some(thread) = &*thread {
            return Ok(thread.0.clone());
        }
        let (sender, messages) = channel();
        let (ledger, calls, deadlines) = (self.ledger.clone(), HashMap::new(), BTreeSet::new());
        let waits = Waits { ledger, sender: sender.clone(), calls, deadlines };
        let spawned = Builder::new().name("batonlog-waits".into()).spawn(move || waits.serve(&messages));
        let handle =
            spawned.map_err(|error| Error::Storage(format!("cannot start a thread to wait on: {error}")))?;
        Ok(thread.insert(WaitsThread(sender, Some(handle))).0.clone())
    }
}

impl<C> Drop for WaitsThread<C> {
    fn drop(&mut self) {
        let _ = self.0.send(Message::End);
    }
}

struct Waits<C> {
    ledger: Ledger,
    sender: Sender<Message<C>>,
    calls: HashMap<u64, (Waiting<C>, Ticket)>,
    deadlines: BTreeSet<(Instant, u64)>,
}

struct Waiting<C> {
    op: Op,
    call: C,
    deadline: Option<Instant>,
}

impl<C: Call> Waits<C> {
    fn serve(mut self, messages: &Receiver<Message<C>>) {
        loop {
            let next = self
                .deadlines
                .first()
                .map(|(at, number)| (at.saturating_duration_since(Instant::now()), *number));
            let message = match next {
                Some((Duration::ZERO, number)) => Ok(Message::WakeUp(number, Ok(()))),
                next => messages.recv_timeout(next.map_or(Duration::MAX, |(left, _)| left)),
            };
            match message {
                Ok(Message::End) | Err(RecvTimeoutError::Disconnected) => break,
                // A panic costs only the call that it drops.
                Ok(message) => drop(catch_panic(|| self.take(message))),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        for (Waiting { mut op, call, .. }, _) in self.calls.into_values() {
            call.reply(op.look(&self.ledger).map(|look| look.found));
        }
    }

    fn take(&mut self, message: Message<C>) {
        match message {
            Message::Begin(_, call) if self.calls.len() >= WAITS_MAX => {
                let message = format!("too many calls are waiting; the limit is {WAITS_MAX}");
                let refusal = Refusal::bad_request(message, "Wait once, for all tasks, and sort the events.");
                call.reply(Err(refusal.into()));
            }
            Message::Begin(op, call) => {
                self.look(Waiting { deadline: Instant::now().checked_add(op.patience()), op, call });
            }
            Message::WakeUp(number, followed) => match (self.remove(number), followed) {
                (Some(waiting), Ok(())) => self.look(waiting),
                (Some(waiting), Err(error)) => waiting.call.reply(Err(error)),
                (None, _) => {}
            },
            Message::Cancel(number) => drop(self.remove(number)),
            Message::End => {}
        }
    }

    fn look(&mut self, mut waiting: Waiting<C>) {
        let has_time = waiting.deadline.is_none_or(|deadline| Instant::now() < deadline);
        let look = match waiting.op.look(&self.ledger) {
            Ok(look) if has_time && !look.topics.is_empty() => look,
            last => return waiting.call.reply(last.map(|look| look.found)),
        };
        let (number, sender) = (waiting.call.number(), self.sender.clone());
        match self.ledger.park(look, move |followed| drop(sender.send(Message::WakeUp(number, followed)))) {
            Ok(ticket) => {
                self.deadlines.extend(waiting.deadline.map(|deadline| (deadline, number)));
                self.calls.insert(number, (waiting, ticket));
            }
            Err(error) => waiting.call.reply(Err(error)),
        }
    }

    fn remove(&mut self, number: u64) -> Option<Waiting<C>> {
        let (waiting, _) = self.calls.remove(&number)?;
        waiting.deadline.map(|deadline| self.deadlines.remove(&(deadline, number)));
        Some(waiting)
    }
}

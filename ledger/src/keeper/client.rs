//! The client side of the keeper's socket. All of a host's threads share one connection.
//!
//! There is no reading thread: one of the waiting callers reads for all, so a lone caller switches no thread.
//!
//! A caller that can do without the keeper waits only briefly, and leaves the connection open when it gives up.

use std::collections::HashMap;
use std::io::{self, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use batonlog_core::{Head, Host, Refusal};

use super::patience::{Patient, Waited, has_news};
use super::socket::{self, Stream};
use super::wire::{self, Frame, PART_BYTES_MAX};
use crate::connection::Route;
use crate::engine::request::{Body, Request, Response, mismatch};
use crate::error::Fault;
use crate::log::folder::layout::Layout;
use crate::threads::lock;
use crate::{Error, Result};

/// How long a caller that can do without the keeper waits for it, at most.
const PATIENCE: Duration = Duration::from_millis(500);
/// The socket's own timeout: how often a caller that reads looks at the time.
const READ_STEP: Duration = Duration::from_millis(10);

pub(super) struct Client {
    layout: Layout,
    timeout: Duration,
    stream: Stream,
    /// Whether the keeper's greeting has come, and the host has been introduced.
    introduced: AtomicBool,
    /// Held while a frame is written.
    writing: Mutex<()>,
    next_call: AtomicU32,
    calls: Mutex<Calls>,
}

struct Calls {
    /// The socket's reading end. A caller takes it out while it reads.
    reader: Option<BufReader<Stream>>,
    unanswered: HashMap<u32, PendingCall>,
    /// Whether a caller has given up since the keeper last sent anything. Brief calls are then not sent, or they
    /// would fill the socket.
    overdue: bool,
    /// How many frames have come.
    frames: u64,
    end: Option<HangUp>,
}

#[derive(Default)]
struct PendingCall {
    answer: Vec<u8>,
    whole: bool,
    /// Notified when the answer is whole, or when it is this caller's turn to read. None until the caller waits.
    wakeup: Option<Arc<Condvar>>,
}

#[derive(Clone, Copy)]
enum HangUp {
    /// The keeper has hung up, and will do nothing more with what it was sent.
    Lost,
    /// This host has hung up, since the keeper said nothing for too long. The keeper may still act.
    Silent,
}

impl Client {
    /// Connects and greets. The first call reads the keeper's own greeting, so a paused keeper holds nothing up here.
    pub fn connect(layout: &Layout, timeout: Duration) -> Result<Self, Fault> {
        let unsent = |error| unsent(&error, layout, timeout);
        let stream = socket::connect(layout.folder()).map_err(unsent)?;
        stream
            .set_read_timeout(Some(READ_STEP))
            .and(stream.set_write_timeout(Some(timeout)))
            .map_err(unsent)?;
        wire::greet(&mut &stream).map_err(unsent)?;
        let reader = Some(BufReader::new(stream.try_clone().map_err(unsent)?));
        let calls =
            Mutex::new(Calls { reader, unanswered: HashMap::new(), overdue: false, frames: 0, end: None });
        let (layout, writing, next_call) = (layout.clone(), Mutex::default(), AtomicU32::new(1));
        Ok(Self { layout, timeout, stream, introduced: AtomicBool::new(false), writing, next_call, calls })
    }

    /// Reads the keeper's greeting, and says which host this is. Returns false if no greeting has come in time.
    fn introduce(&self, host: &Host, wait: Duration) -> Result<bool, Fault> {
        let mut waited = Waited::default();
        while !self.introduced.load(Ordering::Acquire) {
            if waited.so_far() > wait {
                return Ok(false);
            }
            let mut calls = lock(&self.calls);
            if calls.end.is_some() {
                return Err(Fault::keeper_left());
            }
            let Some(mut reader) = calls.reader.take_if(|_| !self.introduced.load(Ordering::Acquire)) else {
                drop(calls);
                std::thread::sleep(Duration::from_millis(1));
                continue;
            };
            drop(calls);
            let greeted = self.exchange_greetings(host, &mut reader);
            let mut calls = lock(&self.calls);
            calls.reader = Some(reader);
            if greeted.inspect_err(|_| self.hang_up(&mut calls, HangUp::Lost))? {
                calls.overdue = false;
                self.introduced.store(true, Ordering::Release);
            }
        }
        Ok(true)
    }

    fn exchange_greetings(&self, host: &Host, reader: &mut BufReader<Stream>) -> Result<bool, Fault> {
        let unsent = |error| unsent(&error, &self.layout, self.timeout);
        if !has_news(reader).map_err(unsent)? {
            return Ok(false);
        }
        if !wire::has_same_version(&mut Patient(reader, self.timeout)).map_err(unsent)? {
            return Err(incompatible(&self.layout).into());
        }
        let frame = wire::frame(0, host).ok_or_else(|| Error::from(too_large()))?;
        (&self.stream).write_all(&frame).map(|()| true).map_err(unsent)
    }

    /// Whether the keeper still owes the answer that a caller gave up on. Takes one step of reading to find out.
    fn is_overdue(&self) -> bool {
        let mut calls = lock(&self.calls);
        if calls.overdue && calls.end.is_none() && self.introduced.load(Ordering::Acquire) {
            calls = self.read_step(calls);
            calls.pass_the_reader_on();
        }
        calls.overdue && calls.end.is_none()
    }

    /// Reads a frame if one comes within a step, unless another caller is reading.
    fn read_step<'a>(&'a self, mut calls: MutexGuard<'a, Calls>) -> MutexGuard<'a, Calls> {
        let Some(mut reader) = calls.reader.take() else { return calls };
        drop(calls);
        let frame = has_news(&mut reader).and_then(|has_news| {
            has_news.then(|| Frame::read(&mut Patient(&mut reader, self.timeout), PART_BYTES_MAX)).transpose()
        });
        let mut calls = lock(&self.calls);
        calls.reader = Some(reader);
        match frame {
            Ok(None) => {}
            Ok(Some(frame)) => {
                (calls.overdue, calls.frames) = (false, calls.frames + 1);
                calls.unanswered.get_mut(&frame.call).into_iter().for_each(|call| call.take(&frame));
            }
            Err(error) => {
                self.hang_up(&mut calls, if is_gone(&error) { HangUp::Lost } else { HangUp::Silent })
            }
        }
        calls
    }

    /// The keeper acts only on a whole frame, so a failed write leaves no doubt.
    fn send(&self, number: u32, frame: &[u8]) -> Result<(), Fault> {
        let _writing = lock(&self.writing);
        match &mut *lock(&self.calls) {
            Calls { end: Some(_), .. } => return Err(Fault::keeper_left()),
            calls => calls.unanswered.insert(number, PendingCall::default()),
        };
        (&self.stream).write_all(frame).map_err(|error| {
            let mut calls = lock(&self.calls);
            calls.unanswered.remove(&number);
            // Nothing may follow half a frame. What was sent before it can still be answered.
            let _ = self.stream.shutdown(Shutdown::Write);
            unsent(&error, &self.layout, self.timeout)
        })
    }

    /// The answer to a call, or None once the keeper has sent nothing at all for as long as `wait`.
    fn answer_to(&self, number: u32, wait: Duration) -> Result<Option<Vec<u8>>, HangUp> {
        let mut calls = lock(&self.calls);
        let (mut waited, mut frames) = (Waited::default(), calls.frames);
        let answer = loop {
            if std::mem::replace(&mut frames, calls.frames) != frames {
                waited = Waited::default();
            }
            let Calls { reader, unanswered, end, .. } = &mut *calls;
            let call = unanswered.entry(number).or_default();
            match *end {
                _ if call.whole => break Ok(Some(std::mem::take(&mut call.answer))),
                Some(end) => break Err(end),
                None if waited.so_far() > wait => break Ok(None),
                None => {}
            }
            calls = if reader.is_some() {
                call.wakeup = None;
                self.read_step(calls)
            } else {
                let wakeup = call.wakeup.get_or_insert_default().clone();
                wakeup.wait_timeout(calls, Waited::STEP_MAX).unwrap_or_else(PoisonError::into_inner).0
            };
        };
        calls.unanswered.remove(&number);
        calls.pass_the_reader_on();
        answer
    }

    /// Sends a request, and waits for the answer. None if the keeper was silent for as long as `wait`.
    fn call_within(
        &self,
        caller: &Host,
        request: &Request,
        wait: Duration,
    ) -> Result<Option<Response>, Fault> {
        let number = self.next_call.fetch_add(1, Ordering::Relaxed);
        let Some(frame) = wire::frame(number, request) else {
            return self.send_first_half(caller, request).map(Some);
        };
        self.send(number, &frame)?;
        match self.answer_to(number, wait) {
            Ok(Some(answer)) => wire::decode::<Result<_, _>>(&answer)
                .unwrap_or_else(|_| Err(unanswered(request, mismatch())))
                .map(Some),
            Err(HangUp::Lost) => Err(Fault::InDoubt("the keeper ended before it replied".into())),
            Ok(None) | Err(HangUp::Silent) => Ok(None),
        }
    }

    fn hang_up(&self, calls: &mut Calls, end: HangUp) {
        calls.end.get_or_insert(end);
        calls.unanswered.values().for_each(PendingCall::wake);
        let _ = self.stream.shutdown(Shutdown::Both);
    }

    /// A batch that no frame holds is sent in halves.
    fn send_first_half(&self, caller: &Host, request: &Request) -> Result<Response, Fault> {
        let Request::Submit { first, commands } = request else {
            return Err(Error::from(too_large()).into());
        };
        if let [command] = &commands[..] {
            let refusal = command.check().err().unwrap_or_else(too_large);
            return Ok(Response { head: Head::default(), body: Body::Outcomes(vec![Err(refusal)]) });
        }
        self.call(caller, &Request::Submit { first: *first, commands: commands[..commands.len() / 2].into() })
    }
}

impl Calls {
    /// Wakes a caller that waits, to read in the place of one that has stopped.
    fn pass_the_reader_on(&self) {
        if self.reader.is_some() {
            let waiting = self.unanswered.values().find(|call| !call.whole && call.wakeup.is_some());
            waiting.inspect(|next| next.wake());
        }
    }
}

impl PendingCall {
    fn take(&mut self, frame: &Frame) {
        self.answer.extend_from_slice(&frame.bytes);
        self.whole = !frame.more;
        if self.whole {
            self.wake();
        }
    }

    fn wake(&self) {
        self.wakeup.iter().for_each(|wakeup| wakeup.notify_one());
    }
}

impl Route for Client {
    fn call(&self, caller: &Host, request: &Request) -> Result<Response, Fault> {
        let timed_out = || Error::Timeout(silence(&self.layout, self.timeout));
        if !self.introduce(caller, self.timeout)? {
            return Err(timed_out().into());
        }
        self.call_within(caller, request, self.timeout)?.ok_or_else(|| {
            self.hang_up(&mut lock(&self.calls), HangUp::Silent);
            unanswered(request, timed_out())
        })
    }

    fn call_briefly(&self, caller: &Host, request: &Request) -> Result<Option<Response>, Fault> {
        let patience = PATIENCE.min(self.timeout);
        let wait = if lock(&self.calls).overdue { READ_STEP / 2 } else { patience };
        let is_listening = self.introduce(caller, wait)?;
        if is_listening && self.is_overdue() {
            return Ok(None);
        }
        let response = if is_listening { self.call_within(caller, request, patience)? } else { None };
        lock(&self.calls).overdue |= response.is_none();
        Ok(response)
    }

    fn close(&self) -> Result<()> {
        self.hang_up(&mut lock(&self.calls), HangUp::Lost);
        Ok(())
    }
}

/// The fault for a request that was sent, and got no answer that can be used.
fn unanswered(request: &Request, error: Error) -> Fault {
    let commits = matches!(request, Request::Submit { .. });
    if commits { Error::OutcomeUnknown(error.to_string()) } else { error }.into()
}

fn is_gone(error: &io::Error) -> bool {
    use ErrorKind::{
        BrokenPipe, ConnectionAborted, ConnectionRefused, ConnectionReset, NotConnected, NotFound,
        UnexpectedEof,
    };
    matches!(
        error.kind(),
        NotFound
            | ConnectionRefused
            | ConnectionReset
            | ConnectionAborted
            | NotConnected
            | BrokenPipe
            | UnexpectedEof
    ) || socket::is_hang_up(error)
}

/// The fault for a request that did not reach the keeper.
fn unsent(error: &io::Error, layout: &Layout, timeout: Duration) -> Fault {
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => Error::Timeout(silence(layout, timeout)).into(),
        // The keeper is on its way in or out.
        _ if is_gone(error) => Fault::Gone(Error::Timeout(silence(layout, timeout))),
        _ => Error::Storage(format!("cannot reach {}: {error}", keeper(layout))).into(),
    }
}

fn incompatible(layout: &Layout) -> Error {
    let (keeper, ours) = (keeper(layout), env!("CARGO_PKG_VERSION"));
    Error::Incompatible(format!(
        "{keeper} runs another version of batonlog than this host's {ours}: close that process, or run its version here"
    ))
}

fn too_large() -> Refusal {
    Refusal::bad_request("the request is too large to send to the ledger's keeper", "Send a smaller one.")
}

fn keeper(layout: &Layout) -> String {
    let pid = std::fs::read_to_string(layout.keeper_pid()).ok().and_then(|pid| pid.parse::<u32>().ok());
    let process = pid.map(|pid| format!(", process {pid},")).unwrap_or_default();
    format!("the keeper of {}{process}", layout.folder().display())
}

fn silence(layout: &Layout, timeout: Duration) -> String {
    format!("{} has not answered in {timeout:?}", keeper(layout))
}

//! The client side of the keeper's socket. All of a host's threads share one connection.
//!
//! There is no reading thread: one of the waiting callers reads for all, so a lone caller switches no thread.

use std::collections::HashMap;
use std::io::{self, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use batonlog_core::{Head, Host, Refusal};

use super::socket::{self, Stream};
use super::wire::{self, Frame, PART_BYTES_MAX};
use crate::connection::Route;
use crate::engine::request::{Body, Request, Response, mismatch};
use crate::error::Fault;
use crate::log::folder::layout::Layout;
use crate::threads::lock;
use crate::{Error, Result};

pub(super) struct Client {
    layout: Layout,
    timeout: Duration,
    stream: Stream,
    /// Held while a frame is written.
    writing: Mutex<()>,
    next_call: AtomicU32,
    calls: Mutex<Calls>,
}

struct Calls {
    /// The socket's reading end. A caller takes it out while it reads.
    reader: Option<BufReader<Stream>>,
    unanswered: HashMap<u32, PendingCall>,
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
    /// Connects and greets, within the `time_left` of the caller's timeout.
    pub fn connect(
        layout: &Layout,
        host: &Host,
        time_left: Duration,
        timeout: Duration,
    ) -> Result<Self, Fault> {
        let unsent = |error| unsent(&error, layout, timeout);
        let stream = socket::connect(layout.folder()).map_err(unsent)?;
        stream
            .set_read_timeout(Some(time_left))
            .and(stream.set_write_timeout(Some(timeout)))
            .map_err(unsent)?;
        wire::greet(&mut &stream).map_err(unsent)?;
        let mut reader = BufReader::new(stream.try_clone().map_err(unsent)?);
        if !wire::has_same_version(&mut reader).map_err(unsent)? {
            return Err(incompatible(layout).into());
        }
        (&stream)
            .write_all(&wire::frame(0, host).ok_or_else(|| Error::from(too_large()))?)
            .map_err(unsent)?;
        stream.set_read_timeout(Some(timeout)).map_err(unsent)?;
        let calls = Mutex::new(Calls { reader: Some(reader), unanswered: HashMap::new(), end: None });
        let (layout, writing, next_call) = (layout.clone(), Mutex::default(), AtomicU32::new(1));
        Ok(Self { layout, timeout, stream, writing, next_call, calls })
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

    fn answer_to(&self, number: u32) -> Result<Vec<u8>, HangUp> {
        let mut calls = lock(&self.calls);
        let answer = loop {
            let Calls { reader, unanswered, end } = &mut *calls;
            let call = unanswered.entry(number).or_default();
            match *end {
                _ if call.whole => break Ok(std::mem::take(&mut call.answer)),
                Some(end) => break Err(end),
                None => {}
            }
            let Some(mut reader) = reader.take() else {
                let wakeup = call.wakeup.get_or_insert_default().clone();
                calls = wakeup.wait(calls).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            call.wakeup = None;
            drop(calls);
            let frame = Frame::read(&mut reader, PART_BYTES_MAX);
            calls = lock(&self.calls);
            calls.reader = Some(reader);
            match frame {
                Ok(frame) => {
                    calls.unanswered.get_mut(&frame.call).into_iter().for_each(|call| call.take(&frame))
                }
                Err(error) => {
                    self.hang_up(&mut calls, if is_gone(&error) { HangUp::Lost } else { HangUp::Silent })
                }
            }
        };
        calls.unanswered.remove(&number);
        if calls.reader.is_some() {
            calls
                .unanswered
                .values()
                .find(|call| !call.whole && call.wakeup.is_some())
                .inspect(|next| next.wake());
        }
        answer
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
        let number = self.next_call.fetch_add(1, Ordering::Relaxed);
        let Some(frame) = wire::frame(number, request) else { return self.send_first_half(caller, request) };
        self.send(number, &frame)?;
        let error = match self.answer_to(number).map(|answer| wire::decode(&answer)) {
            Ok(Ok(served)) => return served,
            Ok(Err(_)) => mismatch(),
            Err(HangUp::Lost) => return Err(Fault::InDoubt("the keeper ended before it replied".into())),
            Err(HangUp::Silent) => Error::Timeout(silence(&self.layout, self.timeout)),
        };
        let commits = matches!(request, Request::Submit { .. });
        Err(if commits { Error::OutcomeUnknown(error.to_string()) } else { error }.into())
    }

    fn close(&self) -> Result<()> {
        self.hang_up(&mut lock(&self.calls), HangUp::Lost);
        Ok(())
    }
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

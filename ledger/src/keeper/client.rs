//! A host that another keeps the folder for. All its threads share one connection.
//!
//! No thread stands between them and the socket: one of those that wait reads for all, so a lone caller switches none.

use std::collections::HashMap;
use std::io::{self, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use batonlog_core::{Head, Host, Refusal};

use super::socket::{self, Stream};
use super::wire::{self, Frame, PART_BYTES_MAX};
use crate::connection::Route;
use crate::engine::request::{Body, Request, Response, Served, Trouble};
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
    /// None while a caller is reading.
    reader: Option<BufReader<Stream>>,
    unanswered: HashMap<u32, Call>,
    end: Option<End>,
}

#[derive(Default)]
struct Call {
    answer: Vec<u8>,
    whole: bool,
    /// Rung when the answer is whole, or when it is this caller's turn to read. None until it waits.
    bell: Option<Arc<Condvar>>,
}

#[derive(Clone, Copy)]
enum End {
    /// The keeper has hung up, and will do nothing more with what it was sent.
    Lost,
    /// This host has, since the keeper said nothing for too long. It may still act.
    Silent,
}

impl Client {
    /// The greeting has only `patience`, which is what is left of its caller's timeout.
    pub fn connect(
        layout: &Layout,
        host: &Host,
        patience: Duration,
        timeout: Duration,
    ) -> Result<Self, Trouble> {
        let unsent = |error| unsent(&error, layout, timeout);
        let stream = socket::connect(layout.folder()).map_err(unsent)?;
        stream
            .set_read_timeout(Some(patience))
            .and(stream.set_write_timeout(Some(timeout)))
            .map_err(unsent)?;
        wire::greet(&mut &stream).map_err(unsent)?;
        let mut reader = BufReader::new(stream.try_clone().map_err(unsent)?);
        let versions = wire::hear_greeting(&mut reader).map_err(unsent)?;
        wire::agree(&versions).ok_or_else(|| incompatible(layout, &versions))?;
        (&stream)
            .write_all(&wire::frame(0, host).ok_or_else(|| Error::from(too_large()))?)
            .map_err(unsent)?;
        stream.set_read_timeout(Some(timeout)).map_err(unsent)?;
        let calls = Mutex::new(Calls { reader: Some(reader), unanswered: HashMap::new(), end: None });
        let (layout, writing, next_call) = (layout.clone(), Mutex::default(), AtomicU32::new(1));
        Ok(Self { layout, timeout, stream, writing, next_call, calls })
    }

    /// The keeper acts only on a whole frame, so a failed write leaves no doubt.
    fn send(&self, number: u32, frame: &[u8]) -> Result<(), Trouble> {
        let _writing = lock(&self.writing);
        match &mut *lock(&self.calls) {
            Calls { end: Some(_), .. } => return Err(Trouble::Gone),
            calls => calls.unanswered.insert(number, Call::default()),
        };
        (&self.stream).write_all(frame).map_err(|error| {
            let mut calls = lock(&self.calls);
            calls.unanswered.remove(&number);
            // Nothing may follow half a frame. What was sent before it can still be answered.
            let _ = self.stream.shutdown(Shutdown::Write);
            unsent(&error, &self.layout, self.timeout)
        })
    }

    fn answer_to(&self, number: u32) -> Result<Vec<u8>, End> {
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
                let bell = call.bell.get_or_insert_default().clone();
                calls = bell.wait(calls).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            call.bell = None;
            drop(calls);
            let frame = Frame::read(&mut reader, PART_BYTES_MAX);
            calls = lock(&self.calls);
            calls.reader = Some(reader);
            match frame {
                Ok(frame) => {
                    calls.unanswered.get_mut(&frame.call).into_iter().for_each(|call| call.take(&frame))
                }
                Err(error) => self.hang_up(&mut calls, if is_gone(&error) { End::Lost } else { End::Silent }),
            }
        };
        calls.unanswered.remove(&number);
        if calls.reader.is_some() {
            calls
                .unanswered
                .values()
                .find(|call| !call.whole && call.bell.is_some())
                .inspect(|next| next.ring());
        }
        answer
    }

    fn hang_up(&self, calls: &mut Calls, end: End) {
        calls.end.get_or_insert(end);
        calls.unanswered.values().for_each(Call::ring);
        let _ = self.stream.shutdown(Shutdown::Both);
    }

    /// A batch that no frame holds is sent in halves.
    fn call_with_less(&self, caller: &Host, request: &Request) -> Served {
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

impl Call {
    fn take(&mut self, frame: &Frame) {
        self.answer.extend_from_slice(&frame.bytes);
        self.whole = !frame.more;
        if self.whole {
            self.ring();
        }
    }

    fn ring(&self) {
        self.bell.iter().for_each(|bell| bell.notify_one());
    }
}

impl Route for Client {
    fn call(&self, caller: &Host, request: &Request) -> Served {
        let number = self.next_call.fetch_add(1, Ordering::Relaxed);
        let Some(frame) = wire::frame(number, request) else { return self.call_with_less(caller, request) };
        self.send(number, &frame)?;
        let error = match self.answer_to(number).map(|answer| wire::decode(&answer)) {
            Ok(Ok(served)) => return served,
            Ok(Err(why)) => unreadable(&why).into(),
            Err(End::Lost) => return Err(Trouble::InDoubt("the keeper ended before it replied".into())),
            Err(End::Silent) => Error::Timeout(silence(&self.layout, self.timeout)),
        };
        let commits = matches!(request, Request::Submit { .. });
        Err(if commits { Error::OutcomeUnknown(error.to_string()) } else { error }.into())
    }

    fn close(&self) -> Result<()> {
        self.hang_up(&mut lock(&self.calls), End::Lost);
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

fn unsent(error: &io::Error, layout: &Layout, timeout: Duration) -> Trouble {
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => Error::Timeout(silence(layout, timeout)).into(),
        _ if is_gone(error) => Trouble::Gone,
        _ => Error::Storage(format!("cannot reach {}: {error}", keeper(layout))).into(),
    }
}

fn incompatible(layout: &Layout, theirs: &RangeInclusive<u32>) -> Error {
    let (keeper, ours) = (keeper(layout), wire::VERSIONS);
    let (theirs, ours, way_out) = if theirs.end() < ours.start() {
        (theirs.end(), ours.start(), "it is of an older release, so close that release's hosts first")
    } else {
        (theirs.start(), ours.end(), "it is of a newer release, so update this program")
    };
    Error::Incompatible(format!(
        "{keeper} speaks version {theirs} of the hosts' protocol, and this host speaks {ours}: {way_out}"
    ))
}

fn too_large() -> Refusal {
    Refusal::bad_request("the request is too large to send to the ledger's keeper", "Send a smaller one.")
}

fn unreadable(why: &str) -> Refusal {
    let message = format!("the ledger's keeper is of a newer release, and its answer cannot be read: {why}");
    Refusal::bad_request(message, "Update this program.")
}

fn keeper(layout: &Layout) -> String {
    let pid = std::fs::read_to_string(layout.keeper_pid()).ok().and_then(|pid| pid.parse::<u32>().ok());
    let process = pid.map(|pid| format!(", process {pid},")).unwrap_or_default();
    format!("the keeper of {}{process}", layout.folder().display())
}

pub(super) fn silence(layout: &Layout, timeout: Duration) -> String {
    format!("{} has not answered in {timeout:?}", keeper(layout))
}

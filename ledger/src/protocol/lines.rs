//! Serves a stream of requests, a line each. Commands that have arrived together share a sync.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use batonlog_core::limits::LINE_BYTES_MAX;
use batonlog_core::{Command, Refusal};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use super::op::{Op, Parsed};
use super::{accepted, reply, run};
use crate::keeper::request::BATCH_MAX;
use crate::threads::lock;
use crate::{Error, Ledger};

/// The most waiting queries at once. Each has a thread.
const WAITERS_MAX: usize = 1024;

/// Answers until the input ends. Any query that is still waiting then gets what there is.
pub fn serve(ledger: &Ledger, input: impl Read, output: impl Write + Send) -> io::Result<()> {
    // A script saved with a byte order mark, or as UTF-16, reads as a clean one.
    let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let session = Session {
        ledger,
        output: Mutex::new(output),
        waiters: AtomicUsize::new(0),
        ended: AtomicBool::new(false),
    };
    thread::scope(|scope| {
        let served = session.serve(&mut BufReader::with_capacity(64 << 10, input), scope);
        session.ended.store(true, Ordering::Relaxed);
        served
    })
}

struct Session<'a, W> {
    ledger: &'a Ledger,
    output: Mutex<W>,
    waiters: AtomicUsize,
    ended: AtomicBool,
}

impl<W: Write + Send> Session<'_, W> {
    fn serve<'scope>(
        &'scope self,
        input: &mut BufReader<impl Read>,
        scope: &'scope thread::Scope<'scope, '_>,
    ) -> io::Result<()> {
        let (mut line, mut batch) = (Vec::new(), Vec::new());
        loop {
            // Never wait for input with a reply owed.
            if batch.len() == BATCH_MAX || !input.buffer().contains(&b'\n') {
                self.send(&mut batch)?;
            }
            match read(input, &mut line)? {
                Line::End => return Ok(()),
                Line::Blank => {}
                Line::Request((id, Ok(Op::Command(command)))) => batch.push((id, *command)),
                Line::Request((id, request)) => {
                    self.send(&mut batch)?;
                    match request {
                        Ok(Op::Events(filter)) if id.is_some() && !filter.patience().is_zero() => {
                            self.wait(id, Op::Events(filter), scope)?;
                        }
                        request => self.write([reply(
                            id,
                            request.and_then(|request| run(self.ledger, request, &|| true)),
                        )])?,
                    }
                }
            }
        }
    }

    fn send(&self, batch: &mut Vec<(Option<Value>, Command)>) -> io::Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let (ids, commands): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
        self.write(
            ids.into_iter()
                .zip(self.ledger.send_all(commands))
                .map(|(id, done)| reply(id, done.map(accepted))),
        )
    }

    fn wait<'scope>(
        &'scope self,
        id: Option<Value>,
        request: Op,
        scope: &'scope thread::Scope<'scope, '_>,
    ) -> io::Result<()> {
        let echo = id.clone();
        let waiter = move || {
            let answer = run(self.ledger, request, &|| !self.ended.load(Ordering::Relaxed));
            self.waiters.fetch_sub(1, Ordering::Relaxed);
            // If the output has closed, the next reply in order finds that out.
            let _ = self.write([reply(id, answer)]);
        };
        let room = self.waiters.fetch_add(1, Ordering::Relaxed) < WAITERS_MAX;
        if room && thread::Builder::new().spawn_scoped(scope, waiter).is_ok() {
            return Ok(());
        }
        self.waiters.fetch_sub(1, Ordering::Relaxed);
        let message = format!("too many queries are waiting; the limit is {WAITERS_MAX}");
        self.write([reply(
            echo,
            Err(Refusal::bad_request(message, "Wait once, for all tasks, and sort the events.").into()),
        )])
    }

    fn write(&self, replies: impl IntoIterator<Item = Value>) -> io::Result<()> {
        let mut bytes = Vec::new();
        for reply in replies {
            serde_json::to_writer(&mut bytes, &reply)?;
            bytes.push(b'\n');
        }
        let mut output = lock(&self.output);
        output.write_all(&bytes).and_then(|()| output.flush())
    }
}

enum Line {
    End,
    Blank,
    Request(Parsed),
}

fn read(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Line> {
    line.clear();
    if input.take(LINE_BYTES_MAX as u64 + 2).read_until(b'\n', line)? == 0 {
        return Ok(Line::End);
    }
    let text = line.strip_suffix(b"\n").map_or(&line[..], |text| text.strip_suffix(b"\r").unwrap_or(text));
    if text.len() > LINE_BYTES_MAX {
        if !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        let message = format!("the line is over the limit of {LINE_BYTES_MAX} bytes");
        let refusal = Refusal::bad_request(message, "Keep large text elsewhere, and send a reference.");
        return Ok(Line::Request((None, Err(Error::from(refusal)))));
    }
    Ok(if text.trim_ascii().is_empty() { Line::Blank } else { Line::Request(Op::from_line(text)) })
}

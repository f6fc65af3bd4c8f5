//! Serves a stream of requests, a line each.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use batonlog_core::Refusal;
use batonlog_core::limits::LINE_BYTES_MAX;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use super::fields::{self, Fields};
use super::lane::Lane;
use super::op::{Kind, Op, Parsed};
use super::runner::{Call, Runner};
use crate::threads::lock;
use crate::{Error, Ledger, Result};

const BUFFER_BYTES: usize = 64 << 10;
/// How often a wait that holds up the input asks whether anyone is still there for its reply.
const ASK_EVERY: Duration = Duration::from_millis(50);

/// Answers until `leave`, or the end of the input. A wait with an `id` then gets what there is.
pub fn serve(ledger: &Ledger, input: impl Read, output: impl Write + Send) -> io::Result<()> {
    serve_while(ledger, input, output, &|| true)
}

/// As [`serve`], and ends with a broken pipe once a wait finds that the output no longer `has_reader`.
pub(super) fn serve_while(
    ledger: &Ledger,
    input: impl Read,
    output: impl Write + Send,
    has_reader: &dyn Fn() -> bool,
) -> io::Result<()> {
    // A script saved with a byte order mark, or as UTF-16, reads as a clean one.
    let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let output = Mutex::new(BufWriter::with_capacity(BUFFER_BYTES, output));
    let (runner, (out_of_order, woken)) = (Runner::new(ledger.clone()), channel());
    let leaving = thread::scope(|scope| {
        let output = &output;
        // If the output has closed, the next reply in order finds that out.
        let write_woken = move || woken.iter().try_for_each(|reply| write(output, [reply]));
        thread::Builder::new().name("batonlog-replies".into()).spawn_scoped(scope, write_woken)?;
        let (lane, (in_order, owed)) = (Lane::new(runner.clone()), channel());
        let mut session = Session { ledger, lane, output, in_order, owed, out_of_order, has_reader };
        let leaving = session.serve(&mut BufReader::with_capacity(BUFFER_BYTES, input));
        runner.cut_waits_short();
        leaving
    })?;
    leaving
        .map_or(Ok(()), |(id, mut leave)| write(&output, [(id, leave.look(ledger).map(|look| look.found))]))
}

type Replied = (Option<Value>, Result<Fields>);

struct LineCall {
    number: u64,
    id: Option<Value>,
    replies: Sender<Replied>,
    is_out_of_order: bool,
}

impl Call for LineCall {
    fn number(&self) -> u64 {
        self.number
    }

    fn may_be_overtaken(&self) -> bool {
        self.is_out_of_order
    }

    fn reply(self, fields: Result<Fields>) {
        let _ = self.replies.send((self.id, fields));
    }
}

struct Session<'a, W> {
    ledger: &'a Ledger,
    lane: Lane<LineCall>,
    output: &'a Mutex<W>,
    in_order: Sender<Replied>,
    owed: Receiver<Replied>,
    out_of_order: Sender<Replied>,
    has_reader: &'a dyn Fn() -> bool,
}

impl<W: Write> Session<'_, W> {
    /// Gives back a `leave`, which must come after every other reply.
    fn serve(&mut self, input: &mut BufReader<impl Read>) -> io::Result<Option<(Option<Value>, Op)>> {
        let mut line = Vec::new();
        for number in 0.. {
            // Never wait for input with a reply owed.
            if memchr::memchr(b'\n', input.buffer()).is_none() {
                self.flush()?;
            }
            let (id, op) = match read(input, &mut line)? {
                Line::End => break,
                Line::Blank => continue,
                Line::Request((id, Ok(command @ Op(Kind::Command(_))))) => {
                    let call = self.call(number, id, command.rewrites());
                    self.lane.take(command, call);
                    continue;
                }
                Line::Request(request) => self.flush().map(|()| request)?,
            };
            match op {
                Ok(leave @ Op(Kind::Leave)) => return Ok(Some((id, leave))),
                Ok(op) if id.is_some() && !op.patience().is_zero() => {
                    let call = self.call(number, id, true);
                    self.lane.take(op, call);
                }
                Ok(op) => write(self.output, [(id, self.run(op)?)])?,
                Err(error) => write(self.output, [(id, Err(error))])?,
            }
        }
        Ok(None)
    }

    /// A call that may take long holds up no other, if it has an `id` to be known by.
    fn call(&self, number: u64, id: Option<Value>, is_slow: bool) -> LineCall {
        let is_out_of_order = is_slow && id.is_some();
        let replies = if is_out_of_order { &self.out_of_order } else { &self.in_order }.clone();
        LineCall { number, id, replies, is_out_of_order }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.lane.flush();
        write(self.output, self.owed.try_iter())
    }

    /// The end of the input does not end a wait here, since a script that was piped in still wants its replies.
    fn run(&self, mut op: Op) -> io::Result<Result<Fields>> {
        let (began, patience) = (Instant::now(), op.patience());
        loop {
            let left = patience.saturating_sub(began.elapsed());
            match self.ledger.until(left.min(ASK_EVERY), || op.look(self.ledger)) {
                Ok(look) if left > ASK_EVERY && !look.topics.is_empty() => {}
                last => return Ok(last.map(|look| look.found)),
            }
            if !(self.has_reader)() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
        }
    }
}

fn write(output: &Mutex<impl Write>, replies: impl IntoIterator<Item = Replied>) -> io::Result<()> {
    let mut replies = replies.into_iter().peekable();
    if replies.peek().is_none() {
        return Ok(());
    }
    let mut output = lock(output);
    replies.try_for_each(|(id, fields)| fields::write(&mut *output, id, fields)).and_then(|()| output.flush())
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

//! Serves the protocol over a stream, with one request or reply on each line.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use batonlog_core::Refusal;
use batonlog_core::limits::LINE_BYTES_MAX;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use super::dispatcher::Dispatcher;
use super::op::{Op, Parsed};
use super::reply::{self, ReplyBody};
use super::runner::{Responder, Runner};
use super::unseen;
use crate::threads::lock;
use crate::{Error, Ledger, Result};

const BUFFER_BYTES: usize = 64 << 10;
/// How often a wait that blocks the input checks whether the output still has a reader.
const READER_CHECK_INTERVAL: Duration = Duration::from_millis(50);

impl Ledger {
    /// Answers the requests of the JSON protocol, one a line, until `leave` or the end of the input.
    ///
    /// Serving ends with a broken pipe once a wait finds that the output no longer `has_reader`.
    pub fn serve(
        &self,
        input: impl Read,
        output: impl Write + Send,
        has_reader: impl Fn() -> bool,
    ) -> io::Result<()> {
        let (ledger, has_reader) = (self, &has_reader);
        // A script saved with a byte order mark, or as UTF-16, reads as a clean one.
        let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let output = Mutex::new(BufWriter::with_capacity(BUFFER_BYTES, output));
        let (runner, (out_of_order, woken)) = (Runner::new(ledger.clone()), channel::<ReplyWithId>());
        let leaving = thread::scope(|scope| {
            let output = &output;
            // If the output has closed, the next reply in order finds that out.
            let write_woken = move || {
                for (id, body) in woken {
                    let taken = unseen::taken_by(&body);
                    if write(output, [(id, body)]).is_err() {
                        unseen::give_back(ledger, taken);
                    }
                }
            };
            thread::Builder::new().name("batonlog-replies".into()).spawn_scoped(scope, write_woken)?;
            let (dispatcher, (in_order, owed)) = (Dispatcher::new(runner.clone()), channel());
            let mut session =
                LineServer { ledger, dispatcher, output, in_order, owed, out_of_order, has_reader };
            let leaving = session.serve(&mut BufReader::with_capacity(BUFFER_BYTES, input));
            runner.end_waits();
            leaving
        })?;
        leaving.map_or(Ok(()), |id| write(&output, [(id, Op::Leave.run_once(ledger))]))
    }
}

type ReplyWithId = (Option<Value>, Result<ReplyBody>);

struct LineServer<'a, W> {
    ledger: &'a Ledger,
    dispatcher: Dispatcher,
    output: &'a Mutex<W>,
    in_order: Sender<ReplyWithId>,
    owed: Receiver<ReplyWithId>,
    out_of_order: Sender<ReplyWithId>,
    has_reader: &'a dyn Fn() -> bool,
}

impl<W: Write> LineServer<'_, W> {
    /// Serves until `leave` or the end of the input. Returns the `id` of a `leave` without running it, because its
    /// reply must come after every other reply.
    fn serve(&mut self, input: &mut BufReader<impl Read>) -> io::Result<Option<Option<Value>>> {
        let mut line = Vec::new();
        for number in 0.. {
            // Never wait for input with a reply owed.
            if memchr::memchr(b'\n', input.buffer()).is_none() {
                self.flush()?;
            }
            line.clear();
            if input.take(LINE_BYTES_MAX as u64 + 2).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let Some((id, op)) = parse(&line, input)? else { continue };
            if !op.as_ref().is_ok_and(Op::is_batched) {
                self.flush()?;
            }
            match op {
                Ok(Op::Leave) => return Ok(Some(id)),
                Ok(op) if op.is_batched() || id.is_some() && !op.max_wait().is_zero() => {
                    let call = self.call(number, id, op.is_slow());
                    self.dispatcher.take(op, call);
                }
                Ok(op) => write(self.output, [(id, self.run(op)?)])?,
                Err(error) => write(self.output, [(id, Err(error))])?,
            }
        }
        Ok(None)
    }

    /// Makes the responder for a call. A slow call with an `id` replies out of order, so that it holds up no other.
    fn call(&self, number: u64, id: Option<Value>, is_slow: bool) -> Responder {
        let is_out_of_order = is_slow && id.is_some();
        let replies = if is_out_of_order { &self.out_of_order } else { &self.in_order }.clone();
        Responder {
            number,
            may_be_overtaken: is_out_of_order,
            reply: Box::new(move |body| drop(replies.send((id, body)))),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.dispatcher.flush();
        write(self.output, self.owed.try_iter())
    }

    /// Runs an op on this thread. The end of the input does not end a wait here, since a script that was piped in
    /// still wants its replies.
    fn run(&self, mut op: Op) -> io::Result<Result<ReplyBody>> {
        let (began, max_wait) = (Instant::now(), op.max_wait());
        loop {
            let left = max_wait.saturating_sub(began.elapsed());
            match self.ledger.poll_until(left.min(READER_CHECK_INTERVAL), || op.poll(self.ledger)) {
                Ok(polled) if left > READER_CHECK_INTERVAL && !polled.topics.is_empty() => {}
                last => return Ok(last.map(|polled| polled.value)),
            }
            if !(self.has_reader)() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
        }
    }
}

fn write(output: &Mutex<impl Write>, replies: impl IntoIterator<Item = ReplyWithId>) -> io::Result<()> {
    let mut replies = replies.into_iter().peekable();
    if replies.peek().is_none() {
        return Ok(());
    }
    let mut output = lock(output);
    replies.try_for_each(|(id, fields)| reply::write(&mut *output, id, fields)).and_then(|()| output.flush())
}

/// Parses a line, and gives `None` for a blank one. The rest of a line that is too long is skipped in `input`.
fn parse(line: &[u8], input: &mut impl BufRead) -> io::Result<Option<Parsed>> {
    let text = line.strip_suffix(b"\n").map_or(line, |text| text.strip_suffix(b"\r").unwrap_or(text));
    if text.len() > LINE_BYTES_MAX {
        if !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        let message = format!("the line is over the limit of {LINE_BYTES_MAX} bytes");
        let refusal = Refusal::bad_request(message, "Keep large text elsewhere, and send a reference.");
        return Ok(Some((None, Err(Error::from(refusal)))));
    }
    Ok((!text.trim_ascii().is_empty()).then(|| Op::from_line(text)))
}

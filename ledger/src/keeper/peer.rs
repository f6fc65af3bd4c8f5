//! Serves one other host, on one thread, and on a second once it waits for commits.
//!
//! The host's calls are answered in order, and the commands that have arrived together share a sync. No lock that another
//! host needs is held while reading or writing, so a bad peer holds up only itself.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::sync::Mutex;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{Builder, Scope};

use batonlog_core::Host;
use batonlog_core::command::Bounded;

use super::wire::{self, Frame, PART_BYTES_MAX, REQUEST_BYTES_MAX};
use crate::Error;
use crate::engine::request::{BATCH_MAX, Request, Response};
use crate::engine::{Engine, Submission};
use crate::error::Fault;
use crate::threads::lock;

pub(crate) struct Peer<R, W: Write> {
    pub host: Host,
    from: BufReader<R>,
    to: Mutex<BufWriter<W>>,
}

impl<R: Read, W: Write + Send> Peer<R, W> {
    pub fn greet(from: R, mut to: W) -> io::Result<Self> {
        let mut from = BufReader::with_capacity(PART_BYTES_MAX, from);
        wire::greet(&mut to)?;
        if !wire::has_same_version(&mut from)? {
            return Err(wire::invalid("the host runs another version"));
        }
        let host: Host = wire::decode(&Frame::read(&mut from, 4 << 10)?.bytes)?;
        host.name.check("name").map_err(wire::invalid)?;
        Ok(Self { host, from, to: Mutex::new(BufWriter::new(to)) })
    }

    /// Serves until the connection ends, and returns why it did.
    pub fn serve(mut self, engine: &Engine) -> io::Error {
        let calls = PeerSession { engine, host: &self.host, to: &self.to };
        let Err(end) = std::thread::scope(|scope| calls.serve(&mut self.from, scope));
        end
    }
}

struct PeerSession<'a, W: Write> {
    engine: &'a Engine,
    host: &'a Host,
    to: &'a Mutex<BufWriter<W>>,
}

impl<W: Write + Send> PeerSession<'_, W> {
    fn serve<'scope>(
        &'scope self,
        from: &mut BufReader<impl Read>,
        scope: &'scope Scope<'scope, '_>,
    ) -> io::Result<std::convert::Infallible> {
        let (mut batch, mut watches) = (Vec::new(), None);
        loop {
            // The peer may be waiting for the batch's replies, so the batch runs before a read that could block.
            if !Frame::is_in(from.buffer()) {
                self.submit(&mut batch)?;
            }
            let Frame { call, bytes, .. } = Frame::read(from, REQUEST_BYTES_MAX)?;
            let served = match wire::decode(&bytes)? {
                Request::Submit { first, commands } => {
                    // The other hosts would wait for all of it.
                    if commands.len() > BATCH_MAX {
                        return Err(wire::invalid("the batch is over the limit"));
                    }
                    batch.push((call, Submission { caller: self.host.clone(), first, commands }));
                    continue;
                }
                watch @ Request::Watch { .. } => {
                    let watches = match &mut watches {
                        Some(watches) => watches,
                        None => watches.insert(self.watch(scope)?),
                    };
                    watches.send((call, watch)).map_err(|_| io::ErrorKind::BrokenPipe)?;
                    continue;
                }
                request => {
                    self.submit(&mut batch)?;
                    self.engine.serve(self.host, &request)
                }
            };
            self.answer([(call, served)])?;
        }
    }

    fn submit(&self, batch: &mut Vec<(u32, Submission)>) -> io::Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let (calls, submissions): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
        self.answer(calls.into_iter().zip(self.engine.submit(submissions)))
    }

    /// Starts the thread that answers watches. A host has one `Watch` out at a time, however many of its callers wait.
    fn watch<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
    ) -> io::Result<SyncSender<(u32, Request)>> {
        let (watches, asked) = sync_channel(1);
        let serve = move || {
            asked
                .iter()
                .try_for_each(|(call, watch)| self.answer([(call, self.engine.serve(self.host, &watch))]))
        };
        Builder::new().name("batonlog-watch".into()).spawn_scoped(scope, serve).map(|_| watches)
    }

    fn answer(&self, answers: impl IntoIterator<Item = (u32, Result<Response, Fault>)>) -> io::Result<()> {
        let mut lost = false;
        for (call, served) in answers {
            let served = served.map_err(|fault| match fault {
                // A store of a newer format ends this keeper. The peer finds that out for itself.
                Fault::Failed(Error::Incompatible(_)) => Fault::keeper_left(),
                // A lost store ends this keeper too. The peer finds out what is at that path now.
                Fault::Failed(Error::HostEnded(_)) if self.engine.has_lost_its_store() => {
                    lost = true;
                    Fault::keeper_left()
                }
                fault => fault,
            });
            wire::stream(call, &served, |frame| lock(self.to).write_all(frame))?;
        }
        lock(self.to).flush()?;
        if lost { Err(io::ErrorKind::ConnectionAborted.into()) } else { Ok(()) }
    }
}

//! Serves one other host, on one thread, and on a second once it waits for commits.
//!
//! Its calls are answered in order, and the commands that have arrived together share a sync. No lock that another
//! host needs is held while reading or writing, so a bad peer holds up only itself.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::sync::Mutex;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{Builder, Scope};

use batonlog_core::command::Bounded;
use batonlog_core::{Head, Host};

use super::newer::{Understood, understand};
use super::wire::{self, Frame, PART_BYTES_MAX, REQUEST_BYTES_MAX};
use crate::Error;
use crate::engine::request::{BATCH_MAX, Body, Request, Response, Served, Trouble};
use crate::engine::{Engine, Submission};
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
        wire::agree(&wire::hear_greeting(&mut from)?).ok_or_else(|| wire::invalid("no version in common"))?;
        let host: Host = wire::decode(&Frame::read(&mut from, 4 << 10)?.bytes).map_err(wire::invalid)?;
        host.name.check("name").map_err(wire::invalid)?;
        Ok(Self { host, from, to: Mutex::new(BufWriter::new(to)) })
    }

    /// Ends with the connection, and says why that ended.
    pub fn serve(mut self, engine: &Engine) -> io::Error {
        let calls = Calls { engine, host: &self.host, to: &self.to };
        let Err(end) = std::thread::scope(|scope| calls.serve(&mut self.from, scope));
        end
    }
}

struct Calls<'a, W: Write> {
    engine: &'a Engine,
    host: &'a Host,
    to: &'a Mutex<BufWriter<W>>,
}

impl<W: Write + Send> Calls<'_, W> {
    fn serve<'scope>(
        &'scope self,
        from: &mut BufReader<impl Read>,
        scope: &'scope Scope<'scope, '_>,
    ) -> io::Result<std::convert::Infallible> {
        let (mut batch, mut watches) = (Vec::new(), None);
        loop {
            // Never wait for a request with an answer owed.
            if !Frame::is_in(from.buffer()) {
                self.submit(&mut batch)?;
            }
            let Frame { call, bytes, .. } = Frame::read(from, REQUEST_BYTES_MAX)?;
            let served = match understand(&bytes)? {
                Understood::Request(Request::Submit { first, commands }) => {
                    // The other hosts would wait for all of it.
                    if commands.len() > BATCH_MAX {
                        return Err(wire::invalid("the batch is over the limit"));
                    }
                    batch.push((call, Submission { caller: self.host.clone(), first, commands }));
                    continue;
                }
                Understood::Request(watch @ Request::Watch { .. }) => {
                    let watches = match &mut watches {
                        Some(watches) => watches,
                        None => watches.insert(self.watch(scope)?),
                    };
                    watches.send((call, watch)).map_err(|_| io::ErrorKind::BrokenPipe)?;
                    continue;
                }
                Understood::Request(request) => {
                    self.submit(&mut batch)?;
                    self.engine.serve(self.host, &request)
                }
                Understood::NotTheCommand(refusal) => {
                    Ok(Response { head: Head::default(), body: Body::Outcomes(vec![Err(refusal)]) })
                }
                Understood::Nothing(refusal) => Err(Error::from(refusal).into()),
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

    /// A host has one `Watch` out at a time, however many of its callers wait.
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

    fn answer(&self, answers: impl IntoIterator<Item = (u32, Served)>) -> io::Result<()> {
        let mut lost = false;
        for (call, served) in answers {
            let served = served.map_err(|trouble| match trouble {
                // That ends this keeper. The peer may be of a release that can take over.
                Trouble::Failed(Error::Incompatible(_)) => Trouble::Gone,
                // So does this. The peer finds out for itself what is at that path now.
                Trouble::Failed(Error::HostEnded(_)) if self.engine.has_lost_its_store() => {
                    lost = true;
                    Trouble::Gone
                }
                trouble => trouble,
            });
            wire::stream(call, &served, |frame| lock(self.to).write_all(frame))?;
        }
        lock(self.to).flush()?;
        if lost { Err(io::ErrorKind::ConnectionAborted.into()) } else { Ok(()) }
    }
}

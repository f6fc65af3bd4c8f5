//! The host that keeps the folder: it runs the engine, and serves the others on a thread for each connection.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use batonlog_core::command::Bounded;
use batonlog_core::{Host, HostId};

use super::socket::{self, UnixListener, UnixStream};
use super::wire::{self, REQUEST_BYTES_MAX, RESPONSE_BYTES_MAX};
use crate::engine::Engine;
use crate::folder::FolderStore;
use crate::folder::disk::Disk;
use crate::folder::layout::Layout;
use crate::folder::liveness::Keeping;
use crate::keeper::courier::Route;
use crate::keeper::request::{BATCH_MAX, Request, Response, Trouble};
use crate::threads::lock;
use crate::{Error, Result};

/// The open connections, by number. None once the keeper has closed.
type Peers = Arc<Mutex<Option<HashMap<u64, Arc<UnixStream>>>>>;

pub(super) struct Keeper {
    engine: Arc<Engine>,
    layout: Layout,
    peers: Peers,
    lock: Mutex<Option<Keeping>>,
}

impl Keeper {
    pub fn start(lock: Keeping, layout: &Layout, disk: Arc<dyn Disk>, host: HostId) -> Self {
        let engine =
            Engine::start(Box::new(FolderStore::new(layout.clone(), disk, Some(host))), Arc::default());
        let peers = Arc::new(Mutex::new(Some(HashMap::new())));
        let (first, shared) = (announce(layout), (layout.clone(), engine.clone(), peers.clone()));
        let serving = thread::Builder::new().name("batonlog-keeper".into()).spawn(move || {
            let (layout, engine, peers) = shared;
            if let Some(listener) = persevere(first, &layout, &peers) {
                accept(&listener, &engine, &peers);
            }
        });
        if let Err(error) = serving {
            tracing::warn!(%error, "other hosts cannot reach this keeper");
        }
        Self { engine, layout: layout.clone(), peers, lock: Mutex::new(Some(lock)) }
    }
}

impl Route for Keeper {
    fn call(&self, caller: &Host, request: &Request) -> Result<Response, Trouble> {
        self.engine.serve(caller, request)
    }

    fn close(&self) -> Result<()> {
        let Some(_held_to_the_end) = lock(&self.lock).take() else { return Ok(()) };
        let closed = self.engine.close();
        for peer in lock(&self.peers).take().into_iter().flat_map(HashMap::into_values) {
            // A reply that is on its way still goes out.
            let _ = peer.shutdown(Shutdown::Read);
        }
        // Wakes the thread that accepts.
        let _ = socket::connect(self.layout.folder());
        socket::remove(self.layout.folder());
        let _ = std::fs::remove_file(self.layout.keeper_pid());
        closed
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

/// Lets the other hosts find this keeper. Its process is named only in their timeouts, so that may fail.
fn announce(layout: &Layout) -> io::Result<UnixListener> {
    let _ = std::fs::write(layout.keeper_pid(), std::process::id().to_string());
    socket::listen(layout.folder())
}

/// A full disk may have no room for a socket. This host is still served meanwhile, and the others time out.
fn persevere(first: io::Result<UnixListener>, layout: &Layout, peers: &Peers) -> Option<UnixListener> {
    let mut listening =
        first.inspect_err(|error| tracing::warn!(%error, "other hosts cannot reach this keeper yet"));
    while listening.is_err() {
        thread::sleep(Duration::from_millis(100));
        // Under the lock that `close` takes, or this could replace the next keeper's socket.
        listening = lock(peers).as_ref().map(|_| announce(layout))?;
    }
    listening.ok()
}

fn accept(listener: &UnixListener, engine: &Arc<Engine>, peers: &Peers) {
    for (number, stream) in (0..).zip(listener.incoming()) {
        let mut open = lock(peers);
        let Some(streams) = open.as_mut() else { return };
        let Ok(stream) = stream.map(Arc::new) else {
            // Out of descriptors, most likely. They come back as connections end.
            drop(open);
            thread::sleep(Duration::from_millis(10));
            continue;
        };
        streams.insert(number, stream.clone());
        let (engine, peers) = (engine.clone(), peers.clone());
        let spawned = thread::Builder::new().name("batonlog-peer".into()).spawn(move || {
            let serve = |caller: &Host, request: &Request| engine.serve(caller, request);
            if let Err(error) = converse(engine.id, serve, &mut BufReader::new(&*stream), &mut &*stream) {
                tracing::debug!(%error, "a connection ended");
            }
            lock(&peers).as_mut().map(|streams| streams.remove(&number));
        });
        if spawned.is_err() {
            streams.remove(&number);
        }
    }
}

/// Serves one connection. It holds no lock while it reads or writes, so a bad peer holds up only itself.
pub(crate) fn converse(
    keeper: u128,
    serve: impl Fn(&Host, &Request) -> Result<Response, Trouble>,
    from: &mut impl Read,
    to: &mut impl Write,
) -> io::Result<()> {
    wire::greet(to)?;
    if wire::hear_greeting(from)? != wire::VERSION {
        return Ok(());
    }
    let caller: Host = wire::receive(from, 1 << 10)?;
    caller.name.check("name").map_err(io::Error::other)?;
    to.write_all(&wire::frame(&keeper, RESPONSE_BYTES_MAX).unwrap_or_default())?;
    loop {
        let request = wire::receive(from, REQUEST_BYTES_MAX)?;
        // The other hosts would wait for all of it.
        if matches!(&request, Request::Submit { commands, .. } if commands.len() > BATCH_MAX) {
            return Err(io::Error::other("the batch is over the limit"));
        }
        let served = serve(&caller, &request);
        let too_large =
            || Err::<Response, Trouble>(Error::Storage("the answer is too large to send".into()).into());
        let frame = wire::frame(&served, RESPONSE_BYTES_MAX)
            .or_else(|| wire::frame(&too_large(), RESPONSE_BYTES_MAX));
        to.write_all(&frame.unwrap_or_default())?;
    }
}

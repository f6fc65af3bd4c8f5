//! The host that keeps the folder: it runs the engine, and serves the others, each on a connection of its own.

use std::collections::HashMap;
use std::io;
use std::net::Shutdown;
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use batonlog_core::{Host, HostId};

use super::peer::Peer;
use super::sessions::Sessions;
use super::socket::{self, Listener, Stream};
use crate::Result;
use crate::connection::Route;
use crate::engine::Engine;
use crate::engine::request::{Request, Response};
use crate::error::Fault;
use crate::log::folder::FolderStore;
use crate::log::folder::disk::Disk;
use crate::log::folder::layout::Layout;
use crate::log::folder::liveness::{self, KeeperLock};
use crate::threads::{self, lock};

/// The open connections, by number. None once the keeper has closed.
type Peers = Arc<Mutex<Option<HashMap<u64, Arc<Stream>>>>>;

pub(super) struct Keeper {
    engine: Arc<Engine>,
    layout: Layout,
    peers: Peers,
    lock: Mutex<Option<KeeperLock>>,
}

impl Keeper {
    pub fn start(lock: KeeperLock, layout: &Layout, disk: Arc<dyn Disk>, host: HostId) -> Arc<Self> {
        let engine =
            Engine::start(Box::new(FolderStore::new(layout.clone(), disk, Some(host))), Arc::default());
        // A keeper that closes removes this file.
        if layout.keeper_pid().exists() {
            engine.succeed_a_dead_keeper();
        }
        let peers = Arc::new(Mutex::new(Some(HashMap::new())));
        let keeper = Arc::new(Self {
            engine: engine.clone(),
            layout: layout.clone(),
            peers: peers.clone(),
            lock: Mutex::new(Some(lock)),
        });
        let (first, layout, weak) = (announce(layout), layout.clone(), Arc::downgrade(&keeper));
        let serving = threads::spawn("keeper", move || {
            if let Some(listener) = keep_trying_to_listen(first, &layout, &peers) {
                accept(&listener, &layout, &engine, &peers, &weak);
            }
        });
        if let Err(error) = serving {
            tracing::warn!(%error, "other hosts cannot reach this keeper");
        }
        keeper
    }
}

impl Route for Keeper {
    fn call(&self, caller: &Host, request: &Request) -> Result<Response, Fault> {
        self.engine.serve(caller, request)
    }

    fn close(&self) -> Result<()> {
        let Some(held_to_the_end) = lock(&self.lock).take() else { return Ok(()) };
        let closed = self.engine.close();
        for peer in lock(&self.peers).take().into_iter().flat_map(HashMap::into_values) {
            // A reply that is on its way still goes out.
            let _ = peer.shutdown(Shutdown::Read);
        }
        if held_to_the_end.is_displaced(&self.layout) {
            return closed;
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

/// Lets the other hosts find this keeper. The file with its process id serves only their messages, so writing it may fail.
fn announce(layout: &Layout) -> io::Result<Listener> {
    let _ = std::fs::write(layout.keeper_pid(), std::process::id().to_string());
    socket::listen(layout.folder())
}

/// A full disk may have no room for a socket. This host is still served meanwhile, and the others time out.
fn keep_trying_to_listen(first: io::Result<Listener>, layout: &Layout, peers: &Peers) -> Option<Listener> {
    let mut listening =
        first.inspect_err(|error| tracing::warn!(%error, "other hosts cannot reach this keeper yet"));
    while listening.is_err() {
        thread::sleep(Duration::from_millis(100));
        // Under the lock that `close` takes, or this could replace the next keeper's socket.
        listening = lock(peers).as_ref().map(|_| announce(layout))?;
    }
    listening.ok()
}

fn accept(listener: &Listener, layout: &Layout, engine: &Arc<Engine>, peers: &Peers, keeper: &Weak<Keeper>) {
    let sessions = Arc::new(Sessions::default());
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
        let (layout, engine, peers, keeper) = (layout.clone(), engine.clone(), peers.clone(), keeper.clone());
        let sessions = sessions.clone();
        let spawned = threads::spawn("peer", move || {
            let host = Peer::greet(&*stream, &*stream).map(|peer| {
                let host = peer.host.id;
                let error = sessions.in_turn(host, number, &stream, || peer.serve(&engine));
                tracing::debug!(%host, ?error, "a connection ended");
                host
            });
            // The keeper's own host may be idle, and meanwhile the ledger that is there now needs a keeper.
            if let Some(keeper) = keeper.upgrade().filter(|_| engine.has_lost_its_store()) {
                let _ = keeper.close();
            }
            let open = lock(&peers).as_mut().map(|streams| streams.remove(&number)).is_some();
            let watched = Arc::downgrade(&engine);
            drop((stream, engine));
            if let (Ok(host), true) = (host, open) {
                liveness::clear_up_after(&layout, host);
                watched.upgrade().inspect(|engine| engine.wake_watches());
            }
        });
        if spawned.is_err() {
            streams.remove(&number);
        }
    }
}

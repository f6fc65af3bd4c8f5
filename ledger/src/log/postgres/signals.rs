//! Wakes the hosts that wait for commits, with `LISTEN` and `NOTIFY`. A lost notification only delays a host, since
//! hosts catch up by position in any case.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio::time::timeout;

use super::address::Address;
use super::commits::LedgerId;
use super::connection::{Purpose, SqlConnection};
use super::locks::LISTENING;
use crate::Result;
use crate::threads::{self, Signal};

/// The least time between one host's notifications. Each takes a lock that the whole server shares.
const NOTIFY_GAP: Duration = Duration::from_millis(5);
/// How often a listener checks whether it has lost its connection.
const LISTEN_RETRY: Duration = Duration::from_secs(1);

fn channel(log: LedgerId) -> String {
    format!("batonlog_{}", log.0)
}

/// Sends `NOTIFY` after commits, one for all that come close together.
pub(super) struct Notifier(Option<(SyncSender<()>, JoinHandle<()>)>);

impl Notifier {
    pub fn start(connection: Arc<SqlConnection>, log: LedgerId) -> Self {
        let (committed, commits) = sync_channel(1);
        let notify = move || {
            while commits.recv().is_ok() {
                let _ = connection.query("SELECT pg_notify($1, '')", &[&channel(log)]);
                std::thread::sleep(NOTIFY_GAP);
            }
        };
        let thread = threads::spawn("notify", notify);
        Self(thread.ok().map(|thread| (committed, thread)))
    }

    pub fn notify(&self) {
        let _ = self.0.as_ref().map(|(committed, _)| committed.try_send(()));
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        if let Some((committed, thread)) = self.0.take() {
            drop(committed);
            let _ = thread.join();
        }
    }
}

/// Wakes this host's waiters when other hosts commit, from a connection of its own, until it is dropped.
pub(super) struct Listener {
    _stop: oneshot::Sender<()>,
}

impl Listener {
    pub fn start(address: Arc<Address>, log: LedgerId, bell: Arc<Signal>, wait: Duration) -> Self {
        let (stop, mut stopped) = oneshot::channel();
        let _ = threads::spawn("listen", move || {
            while stopped.try_recv() == Err(TryRecvError::Empty) {
                match listen(&address, log, &bell, wait) {
                    Ok(connection) => {
                        while connection.loss().is_none() {
                            if connection.drive(async { timeout(LISTEN_RETRY, &mut stopped).await.is_ok() }) {
                                return;
                            }
                        }
                    }
                    Err(error) => tracing::warn!(%error, "cannot listen for commits, and will poll for them"),
                }
                std::thread::sleep(LISTEN_RETRY);
            }
        });
        Self { _stop: stop }
    }
}

fn listen(address: &Address, log: LedgerId, bell: &Arc<Signal>, wait: Duration) -> Result<SqlConnection> {
    let connection = SqlConnection::open(address, Purpose::Listen(bell.clone()), wait)?;
    connection.script(&format!("LISTEN {}", channel(log)))?;
    // Writers notify only while someone holds this lock.
    connection.query("SELECT pg_advisory_lock_shared($1, $2)", &[&LISTENING, &log.0])?;
    bell.notify();
    Ok(connection)
}

//! Serves each host on one connection at a time.
//!
//! A host that has timed out connects again, and the keeper may not have read its old connection to the end. A command
//! from there must not run after one from the new connection, which the host has been told is done.

use std::collections::HashMap;
use std::net::Shutdown;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use batonlog_core::HostId;

use super::socket::Stream;
use crate::threads::lock;

#[derive(Default)]
pub(super) struct Sessions {
    /// The connection that each host is being served on, with its number in the order of arrival.
    open: Mutex<HashMap<HostId, (u64, Arc<Stream>)>>,
    ended: Condvar,
}

impl Sessions {
    /// Ends the host's earlier connection, and then runs `serve`. None if the host has a later connection already.
    pub fn in_turn<T>(
        &self,
        host: HostId,
        number: u64,
        stream: &Arc<Stream>,
        serve: impl FnOnce() -> T,
    ) -> Option<T> {
        let mut open = lock(&self.open);
        while let Some((other, earlier)) = open.get(&host) {
            if *other > number {
                return None;
            }
            let _ = earlier.shutdown(Shutdown::Both);
            open = self.ended.wait(open).unwrap_or_else(PoisonError::into_inner);
        }
        open.insert(host, (number, stream.clone()));
        drop(open);
        let _turn = Turn(self, host);
        Some(serve())
    }
}

/// Gives the turn up, even after a panic.
struct Turn<'a>(&'a Sessions, HostId);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        lock(&self.0.open).remove(&self.1);
        self.0.ended.notify_all();
    }
}

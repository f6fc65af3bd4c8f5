//! Several hosts on one folder. The first keeps it and serves the others; when it ends, another takes over.

mod client;
mod newer;
pub(crate) mod peer;
mod server;
mod socket;
#[cfg(test)]
mod tests;
pub(crate) mod wire;

use std::sync::Arc;
use std::time::{Duration, Instant};

use batonlog_core::Host;

use self::client::Client;
use self::server::Keeper;
use crate::connection::{Connector, Route};
use crate::engine::request::Trouble;
use crate::log::folder::disk::Disk;
use crate::log::folder::layout::Layout;
use crate::log::folder::liveness::{self, HostLock};
use crate::{Error, Result};

/// One host's presence in a folder.
pub(crate) struct Folder {
    layout: Layout,
    disk: Arc<dyn Disk>,
    host: Host,
    timeout: Duration,
    life: HostLock,
}

impl Folder {
    pub fn enter(
        layout: Layout,
        disk: Arc<dyn Disk>,
        host: &Host,
        create: bool,
        timeout: Duration,
    ) -> Result<Self> {
        if create { layout.inspect().map(drop) } else { layout.expect_ledger() }?;
        layout.prepare()?;
        Ok(Self { life: HostLock::begin(&layout, host.id)?, layout, disk, host: host.clone(), timeout })
    }

    fn expect_own_folder(&self) -> Result<()> {
        if !self.life.is_in_place() {
            let folder = self.layout.folder().display();
            return Err(Error::HostEnded(format!(
                "the ledger at {folder} was deleted, moved or replaced while it was open"
            )));
        }
        Ok(())
    }
}

impl Connector for Folder {
    fn connect(&self, deadline: Instant) -> Result<Arc<dyn Route>> {
        let mut pause = Duration::from_micros(200);
        loop {
            self.expect_own_folder()?;
            if let Some(lock) = liveness::try_keep(&self.layout)? {
                // The last keeper may have dismissed this host just before it let go.
                self.expect_own_folder()?;
                return Ok(Keeper::start(lock, &self.layout, self.disk.clone(), self.host.id));
            }
            let patience = deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(10));
            match Client::connect(&self.layout, &self.host, patience, self.timeout) {
                Ok(client) => return self.expect_own_folder().map(|()| Arc::new(client) as _),
                Err(Trouble::Failed(error)) => return Err(error),
                // The keeper is on its way in or out.
                Err(_) if Instant::now() < deadline => std::thread::sleep(pause),
                Err(_) => return Err(Error::Timeout(client::silence(&self.layout, self.timeout))),
            }
            pause = (pause * 2).min(Duration::from_millis(5));
        }
    }
}

//! Several hosts on one folder. The first keeps it and serves the others; when it ends, another takes over.

mod client;
mod decoder;
mod patience;
pub(crate) mod peer;
mod server;
mod sessions;
mod socket;
#[cfg(test)]
mod tests;
pub(crate) mod wire;

use std::sync::Arc;
use std::time::Duration;

use batonlog_core::Host;

use self::client::Client;
use self::server::Keeper;
use crate::connection::{Connector, Route};
use crate::error::Fault;
use crate::log::folder::disk::Disk;
use crate::log::folder::layout::Layout;
use crate::log::folder::liveness::{self, HostLock};
use crate::{Error, Result};

/// One host's way to a folder's keeper. It holds the lock that shows the host to be alive.
pub(crate) struct FolderConnector {
    layout: Layout,
    disk: Arc<dyn Disk>,
    host: Host,
    timeout: Duration,
    life: HostLock,
}

impl FolderConnector {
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

impl Connector for FolderConnector {
    /// Becomes the keeper if there is none, and otherwise connects to it.
    fn connect(&self) -> Result<Arc<dyn Route>, Fault> {
        self.expect_own_folder()?;
        if let Some(lock) = liveness::try_keep(&self.layout)? {
            // The last keeper may have removed this host's lock file just before it let go.
            self.expect_own_folder()?;
            return Ok(Keeper::start(lock, &self.layout, self.disk.clone(), self.host.id));
        }
        let client = Client::connect(&self.layout, self.timeout)?;
        self.expect_own_folder()?;
        Ok(Arc::new(client))
    }

    fn check_in_place(&self) -> Result<()> {
        self.expect_own_folder()
    }
}

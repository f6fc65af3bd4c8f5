//! The options for opening a ledger, and the wiring of a new host to its storage.

use std::sync::Arc;
use std::time::Duration;

use batonlog_core::command::Bounded;
use batonlog_core::{Host, HostId, Name};
use uuid::Uuid;

use super::shared_reader::SharedReader;
use super::waiters::Waiters;
use super::{Ledger, LedgerInner};
use crate::connection::{Connection, Connector, LocalEngine, StandIn};
use crate::engine::Engine;
use crate::keeper::FolderConnector;
use crate::log::MemoryStore;
use crate::log::folder::disk::{Disk, OsDisk};
use crate::origin::Origin;
use crate::{Place, Result};

/// How to open a ledger.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// let ledger = batonlog::Ledger::options().name("window 1").open(folder.path())?;
/// assert_eq!(ledger.host().name, "window 1");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Options {
    name: Option<Name>,
    create: bool,
    timeout: Duration,
    pub(crate) disk: Arc<dyn Disk>,
}

impl Default for Options {
    fn default() -> Self {
        Self { name: None, create: true, timeout: Duration::from_secs(10), disk: Arc::new(OsDisk) }
    }
}

impl Options {
    /// The host's name, for people to read. Names need not be unique. The default is the program's name.
    pub fn name(mut self, name: impl Into<Name>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Whether to make the ledger if there is none. The default is to make it.
    pub fn create(mut self, create: bool) -> Self {
        self.create = create;
        self
    }

    /// How long to wait for a keeper or a database that does not answer: 10 s by default, from 10 ms to a day.
    /// A query waits half a second at most for a keeper, and is then answered from the log.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.clamp(Duration::from_millis(10), Duration::from_secs(24 * 60 * 60));
        self
    }

    /// Opens the ledger at a place, and records the death of any host that has died.
    pub fn open(self, place: impl Into<Place>) -> Result<Ledger> {
        self.enter(Origin::of(&place.into())?)
    }

    /// Makes a ledger that is never written to disk.
    pub fn in_memory(self) -> Result<Ledger> {
        let store = MemoryStore::default();
        self.enter(Origin::Memory(Engine::start(Box::new(store.clone()), Arc::default()), store))
    }

    pub(super) fn enter(self, origin: Origin) -> Result<Ledger> {
        let name = self.name.clone().unwrap_or_else(program_name);
        name.check("name")?;
        let mut host = Host::new(HostId::from_bytes(Uuid::new_v4().into_bytes()), name, std::process::id());
        host.machine =
            gethostname::gethostname().to_str().map(Name::from).filter(|name| name.check("machine").is_ok());
        let connector: Box<dyn Connector> = match &origin {
            Origin::Memory(engine, _) => {
                Box::new(LocalEngine { engine: engine.clone(), ends_with_host: false })
            }
            #[cfg(feature = "postgres")]
            Origin::Postgres(address) => {
                let bell = Arc::<crate::threads::Signal>::default();
                let store = crate::log::postgres::PostgresStore::open(
                    address,
                    host.id,
                    self.create,
                    self.timeout,
                    bell.clone(),
                )?;
                let engine = Engine::start(Box::new(store), bell);
                Box::new(LocalEngine { engine, ends_with_host: true })
            }
            Origin::Folder(layout) => Box::new(FolderConnector::enter(
                layout.clone(),
                self.disk.clone(),
                &host,
                self.create,
                self.timeout,
            )?),
        };
        let reader = Arc::new(SharedReader::new(origin.clone()));
        let standing_in = reader.clone();
        let stand_in: StandIn =
            Box::new(move |caller, seen, request| standing_in.history()?.stand_in(caller, seen, request));
        let connection = Arc::new(Connection::open(host, connector, stand_in, self.timeout)?);
        let waiters = Waiters::new(connection.clone());
        Ok(Ledger(Arc::new(LedgerInner {
            connection,
            waiters,
            origin,
            reader,
            options: self,
            turns: Default::default(),
            unreported: Default::default(),
        })))
    }
}

fn program_name() -> Name {
    let name = std::env::current_exe().ok().and_then(|path| Some(Name::from(path.file_stem()?.to_str()?)));
    name.filter(|name| name.check("name").is_ok()).unwrap_or_else(|| "host".into())
}

crate::debug::debug_summary!(Options, |this| name: this.name, create: this.create, timeout: this.timeout);

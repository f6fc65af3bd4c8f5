//! Finds a ledger, and starts each pass over it.

use std::io::Write;
use std::sync::{Arc, Mutex};

use batonlog_core::{Head, Position};

use super::cursor::Cursor;
use super::snapshot::Snapshot;
use crate::checkpoint::{Reel, Stack};
use crate::log::export::{self, Export};
use crate::log::folder::FolderLog;
use crate::log::folder::layout::Layout;
use crate::log::{Entries, Log, Watch};
use crate::place::Site;
use crate::threads::lock;
use crate::{Place, Result};

/// A folder, an export or a database, opened only to be read. It works beside live hosts, and on a read-only disk.
///
/// ```
/// # use batonlog::{History, Ledger, command::Start};
/// # let folder = tempfile::tempdir()?;
/// # let ledger = Ledger::open(folder.path())?;
/// ledger.send(Start::new().task("P"))?;
/// let history = History::open(folder.path())?;
/// assert_eq!(history.snapshot()?.tasks(None)?, ["P"]);
/// assert_eq!(history.verify()?.head, ledger.head()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct History {
    /// Gives the log as it is now, since a keeper may replace a journal between one pass and the next.
    open: Arc<dyn Fn() -> Result<Arc<dyn Log>> + Send + Sync>,
    /// The checkpoints that the last pass found, whose files the next one shares.
    stack: Arc<Mutex<Stack>>,
    watch: Option<Watch>,
}

impl History {
    /// Finds the ledger. Nothing is made if there is none.
    pub fn open(place: impl Into<Place>) -> Result<Self> {
        match place.into().site()? {
            Site::Path(file) if file.is_file() => {
                let file = Export::open(file).map(|_| file.to_owned())?;
                Ok(Self::opening(move || Ok(Arc::new(Export::open(&file)?))))
            }
            Site::Path(folder) => {
                let layout = Layout::new(folder)?;
                layout.expect_ledger().map(|()| Self::of_folder(layout))
            }
            #[cfg(feature = "postgres")]
            Site::Postgres(url) => Self::of_database(&Arc::new(crate::log::postgres::Address::new(url)?)),
            #[cfg(not(feature = "postgres"))]
            Site::Postgres(url) => Err(crate::place::no_postgres(url)),
        }
    }

    pub(crate) fn of_folder(layout: Layout) -> Self {
        Self::opening(move || Ok(Arc::new(FolderLog::open(&layout)?)))
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn of_database(address: &Arc<crate::log::postgres::Address>) -> Result<Self> {
        Ok(Self::of(Arc::new(crate::log::postgres::Database::open(address)?)))
    }

    pub(crate) fn of(log: Arc<dyn Log>) -> Self {
        Self::opening(move || Ok(log.clone()))
    }

    fn opening(open: impl Fn() -> Result<Arc<dyn Log>> + Send + Sync + 'static) -> Self {
        Self { open: Arc::new(open), stack: Arc::default(), watch: None }
    }

    /// Has every later pass over the log tell `watch` its [progress](Entries::progress) now and then.
    #[must_use]
    pub fn with_progress(self, watch: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { watch: Some(Arc::new(watch)), ..self }
    }

    /// Reads it from the first commit.
    pub fn read(&self) -> Entries {
        Entries::new((self.open)(), Head::default(), self.watch.clone())
    }

    /// The last commit.
    pub fn head(&self) -> Result<Head> {
        let reel = self.reel()?;
        let mut entries = Entries::new(Ok(reel.log), reel.stack.end().through, reel.watch);
        entries.try_for_each(|entry| entry.map(drop)).map(|()| entries.head())
    }

    /// A cursor at the last checkpoint that is no later than a position. With 0 it stands before the first commit.
    pub fn cursor(&self, position: Position) -> Result<Cursor> {
        Cursor::before(self.reel()?.for_queries(), position)
    }

    /// The ledger as it is now. A host that has died shows as dead, whether or not that has been recorded.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.cursor(Position::MAX)?.present()
    }

    /// The ledger as it was at a position, which it must have reached.
    pub fn at(&self, position: Position) -> Result<Snapshot> {
        let mut cursor = self.cursor(position)?;
        cursor.seek(position)?;
        super::snapshot::past_the_end(position, cursor.position()).map(|()| cursor.into_snapshot())
    }

    /// Writes every commit as a line of JSON. [`copy`](crate::copy) makes the same ledger from it again.
    ///
    /// At damage it fails, having written the commits before it, and what it wrote reads as cut short.
    pub fn export(&self, to: impl Write) -> Result<Head> {
        export::write(&mut self.read(), to)
    }

    pub(super) fn reel(&self) -> Result<Reel> {
        let (earlier, log) = (lock(&self.stack).clone(), (self.open)()?);
        let stack = earlier.sound().reload(&*log)?.0;
        *lock(&self.stack) = stack.clone();
        Ok(self.reel_of(log, stack))
    }

    /// The same with none of its files open already, and the names of the checkpoints that are unsound.
    pub(super) fn fresh_reel(&self) -> Result<(Reel, Vec<String>)> {
        let log = (self.open)()?;
        Stack::default().reload(&*log).map(|(stack, unsound)| (self.reel_of(log, stack), unsound))
    }

    fn reel_of(&self, log: Arc<dyn Log>, stack: Stack) -> Reel {
        let mut reel = Reel::new(log, stack);
        reel.watch = self.watch.clone();
        reel
    }
}

impl std::fmt::Debug for History {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("History").finish_non_exhaustive()
    }
}

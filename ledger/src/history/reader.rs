//! Finds a ledger, and starts each pass over it.

use std::io::Write;
use std::sync::{Arc, Mutex};

use batonlog_core::{Head, Position, Refusal};
use batonlog_projections::erasures_in;

use super::cursor::Cursor;
use super::snapshot::Snapshot;
use crate::checkpoint::{CheckpointStack, LogWithCheckpoints};
use crate::log::export::{self, Export};
use crate::log::folder::FolderLog;
use crate::log::folder::layout::Layout;
use crate::log::{Entries, Log, MemoryStore, ProgressCallback, TrimmedLog};
use crate::place::Site;
use crate::threads::lock;
use crate::{Error, Place, Result};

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
    /// The checkpoints that the last pass found, and their series. The next pass shares their files.
    stack: Arc<Mutex<(String, CheckpointStack)>>,
    /// Whether a snapshot needs a connection of its own to outlast a trim.
    holds: bool,
    watch: Option<ProgressCallback>,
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
        let database = crate::log::postgres::Database::open(address)?;
        Ok(Self { holds: true, ..Self::opening(move || Ok(Arc::new(database.fork()))) })
    }

    pub(crate) fn of_memory(store: MemoryStore) -> Self {
        Self::opening(move || Ok(store.log()))
    }

    fn opening(open: impl Fn() -> Result<Arc<dyn Log>> + Send + Sync + 'static) -> Self {
        Self { open: Arc::new(open), stack: Arc::default(), holds: false, watch: None }
    }

    /// Has every later pass over the log tell `watch` its [progress](Entries::progress) now and then.
    #[must_use]
    pub fn with_progress(self, watch: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { watch: Some(Arc::new(watch)), ..self }
    }

    /// Reads it from the first commit that no trim has dropped.
    pub fn read(&self) -> Entries {
        let start = self.redacted().and_then(|(log, _)| Ok((log.base_head()?, Arc::new(log) as _)));
        let after = start.as_ref().map_or(Head::default(), |(after, _)| *after);
        Entries::new(start.map(|(_, log)| log), after, self.watch.clone())
    }

    /// The last commit.
    pub fn head(&self) -> Result<Head> {
        let source = self.source()?;
        let mut entries = Entries::new(Ok(source.log), source.stack.end().through, source.watch);
        entries.try_for_each(|entry| entry.map(drop)).map(|()| entries.head())
    }

    /// The last position that a trim has dropped, or 0. History begins after it.
    pub fn base(&self) -> Result<Position> {
        Ok(TrimmedLog::of((self.open)()?)?.base())
    }

    /// A cursor at the last checkpoint that is no later than a position. With 0 it stands at the [base](Self::base).
    pub fn cursor(&self, position: Position) -> Result<Cursor> {
        let (log, stack) = self.redacted()?;
        Cursor::before(self.source_of(log, stack).for_queries(), position)
    }

    /// The ledger as it is now. A host that has died shows as dead, whether or not that has been recorded.
    pub fn snapshot(&self) -> Result<Snapshot> {
        // The present knows what is erased by itself.
        self.apart().take(Self::edition, |source| Cursor::before(source, Position::MAX)?.present())
    }

    /// The ledger as it was at a position, which it must have reached.
    pub fn at(&self, position: Position) -> Result<Snapshot> {
        self.apart().take(Self::redacted, |source| as_it_was(source, position))
    }

    /// The same for one question, which need not outlast a trim.
    pub(crate) fn glance_at(&self, position: Position) -> Result<Snapshot> {
        Self { holds: false, ..self.clone() }.take(Self::redacted, |source| as_it_was(source, position))
    }

    /// Writes every commit as a line of JSON. [`copy`](crate::copy) makes the same ledger from it again.
    ///
    /// At damage it fails, having written the commits before it, and what it wrote reads as cut short.
    pub fn export(&self, to: impl Write) -> Result<Head> {
        export::write(&mut self.read_whole(), to)
    }

    /// With what a trim has left of the commits that it dropped.
    pub(super) fn read_whole(&self) -> Entries {
        Entries::new(self.redacted().map(|(log, _)| Arc::new(log) as _), Head::default(), self.watch.clone())
    }

    /// For a pass that shows no text.
    pub(super) fn source(&self) -> Result<LogWithCheckpoints> {
        self.edition().map(|(log, stack)| self.source_of(log, stack))
    }

    /// The same with none of its files open already, and the names of the checkpoints that are unsound.
    pub(super) fn fresh_source(&self) -> Result<(LogWithCheckpoints, Vec<String>)> {
        let log = TrimmedLog::of((self.open)()?)?;
        CheckpointStack::default().reload(&log).map(|(stack, unsound)| (self.source_of(log, stack), unsound))
    }

    /// What is held cannot share its files with what is not.
    fn apart(&self) -> Self {
        Self { stack: if self.holds { Arc::default() } else { self.stack.clone() }, ..self.clone() }
    }

    fn take(
        &self,
        open: fn(&Self) -> Result<(TrimmedLog, CheckpointStack)>,
        take: impl Fn(LogWithCheckpoints) -> Result<Snapshot>,
    ) -> Result<Snapshot> {
        loop {
            let (log, stack) = open(self)?;
            let taken = take(self.source_of(log.clone(), stack).for_queries());
            if taken.is_ok() && self.holds {
                log.pin_snapshot()?;
            }
            if taken.is_ok() && !self.holds || !log.was_trimmed_since() {
                return taken;
            }
        }
    }

    fn edition(&self) -> Result<(TrimmedLog, CheckpointStack)> {
        let ((series, earlier), log) = (lock(&self.stack).clone(), TrimmedLog::of((self.open)()?)?);
        let stack =
            if series == log.series() { earlier.sound() } else { CheckpointStack::default() }.reload(&log)?.0;
        *lock(&self.stack) = (log.series(), stack.clone());
        Ok((log, stack))
    }

    /// The same, without the texts that are erased and not yet purged. An export was written without them.
    fn redacted(&self) -> Result<(TrimmedLog, CheckpointStack)> {
        let (log, stack) = self.edition()?;
        if log.files().is_none() {
            return Ok((log, stack));
        }
        let (mut erasures, after) =
            erasures_in(&stack).map(|found| (found, stack.end().through)).unwrap_or_default();
        for entry in Entries::new(Ok(Arc::new(log.clone())), after, None) {
            match entry {
                Ok(entry) => erasures.follow(&entry.commit),
                // The pass itself meets these.
                Err(Error::Damaged { .. } | Error::Incompatible(_)) => break,
                Err(error) => return Err(error),
            }
        }
        Ok((log.redacted(erasures), stack))
    }

    fn source_of(&self, log: TrimmedLog, stack: CheckpointStack) -> LogWithCheckpoints {
        let mut source = LogWithCheckpoints::new(Arc::new(log.clone()), stack);
        (source.watch, source.base) = (self.watch.clone(), log.base());
        source
    }
}

fn as_it_was(source: LogWithCheckpoints, position: Position) -> Result<Snapshot> {
    if source.base > 0 && position <= source.base {
        return Err(Refusal::trimmed(source.base).into());
    }
    let mut cursor = Cursor::before(source, position)?;
    cursor.seek(position)?;
    super::snapshot::past_the_end(position, cursor.position()).map(|()| cursor.into_snapshot())
}

impl std::fmt::Debug for History {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("History").finish_non_exhaustive()
    }
}

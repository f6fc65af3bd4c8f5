//! [`History`]: finds a ledger, and opens its log and checkpoints for each pass over it.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use batonlog_core::{Event, Head, Position, Refusal};
use batonlog_projections::erasures_in;

use super::fixed::FixedLog;
use super::snapshot::Snapshot;
use crate::checkpoint::{CheckpointStack, LogWithCheckpoints};
use crate::log::export::{self, Export};
use crate::log::folder::FolderLog;
use crate::log::{Entries, Log, ProgressCallback, TrimmedLog};
use crate::origin::Origin;
use crate::threads::lock;
use crate::{Error, Place, Result};

/// A folder, an export or a database, opened only to be read. Reading works beside live hosts, and on a read-only
/// disk.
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
    /// Whether a snapshot must pin the log, on a database connection of its own, to stay readable after a trim.
    pub(super) pins: bool,
    watch: Option<ProgressCallback>,
    /// The file that a folder has from a keeper's start until it closes.
    keeper_pid: Option<PathBuf>,
    /// The log that every pass reads, and its present, if the history is [fixed](Self::fixed).
    pub(super) fixed: Option<Arc<(TrimmedLog, Snapshot)>>,
}

impl History {
    /// Finds the ledger. Nothing is made if there is none.
    pub fn open(place: impl Into<Place>) -> Result<Self> {
        let place = place.into();
        if let Some(file) = place.path().filter(|path| path.is_file()) {
            let file = Export::open(file).map(|_| file.to_owned())?;
            return Ok(Self::opening(move || Ok(Arc::new(Export::open(&file)?))));
        }
        let origin = Origin::of(&place)?;
        if let Origin::Folder(layout) = &origin {
            layout.expect_ledger()?;
        }
        Self::of(&origin)
    }

    pub(crate) fn of(origin: &Origin) -> Result<Self> {
        Ok(match origin.clone() {
            Origin::Memory(_, store) => Self::opening(move || Ok(store.log())),
            Origin::Folder(layout) => Self {
                keeper_pid: Some(layout.keeper_pid()),
                ..Self::opening(move || Ok(Arc::new(FolderLog::open(&layout)?)))
            },
            #[cfg(feature = "postgres")]
            Origin::Postgres(address) => {
                let database = crate::log::postgres::Database::open(&address)?;
                Self { pins: true, ..Self::opening(move || Ok(Arc::new(database.fork()))) }
            }
        })
    }

    fn opening(open: impl Fn() -> Result<Arc<dyn Log>> + Send + Sync + 'static) -> Self {
        Self {
            open: Arc::new(open),
            stack: Arc::default(),
            pins: false,
            watch: None,
            keeper_pid: None,
            fixed: None,
        }
    }

    /// Has every later pass over the log tell `watch` its [progress](Entries::progress) now and then.
    #[must_use]
    pub fn with_progress(self, watch: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { watch: Some(Arc::new(watch)), ..self }
    }

    /// This history as it is now. Passes over it agree with each other, and see no later commit or trim.
    ///
    /// Only an export or a copy of a folder goes on to the end. Like a [`Snapshot`], it holds its files or its database connection open.
    pub fn fixed(&self) -> Result<Self> {
        if self.fixed.is_some() || self.log()?.files().is_none() {
            return Ok(self.clone());
        }
        let (log, present) = self.take_present()?;
        let is_death = |event: &Event| matches!(event, Event::HostDied { .. });
        let deaths = present.unrecorded().iter().filter(|commit| commit.events.iter().any(is_death));
        let dead = deaths.map(|commit| commit.host);
        let log = FixedLog { log: log.log(), end: present.end, now: present.now(), dead: dead.collect() };
        Ok(Self { fixed: Some(Arc::new((TrimmedLog::of(Arc::new(log))?, present))), ..self.clone() })
    }

    /// For one long pass. A history that cannot be read to its end stays as it is, and the pass meets the error.
    pub(super) fn fixed_if_sound(&self) -> Self {
        self.fixed().unwrap_or_else(|_| self.clone())
    }

    /// Reads the log from the first commit that no trim has dropped. A trim that overtakes the reader ends it with
    /// `trimmed`, unless the history is [fixed](Self::fixed).
    pub fn read(&self) -> Entries {
        let start = self.across_trims(|| {
            self.redacted().and_then(|(log, _)| Ok((log.base_head()?, Arc::new(log) as Arc<dyn Log>)))
        });
        let after = start.as_ref().map_or(Head::default(), |(after, _)| *after);
        Entries::new(start.map(|(_, log)| log), after, self.watch.clone())
    }

    /// Reads on from where an earlier pass [stopped](Entries::head), as after an error.
    pub fn read_after(&self, head: Head) -> Entries {
        let log = self.across_trims(|| self.redacted()).and_then(|(log, _)| match log.base() {
            base if base > head.position => Err(Refusal::trimmed(base).into()),
            _ => Ok(Arc::new(log) as _),
        });
        Entries::new(log, head, self.watch.clone())
    }

    /// The last commit.
    pub fn head(&self) -> Result<Head> {
        self.across_trims(|| {
            let source = self.source()?;
            let mut entries = Entries::new(Ok(source.log), source.stack.end().through, source.watch);
            entries.try_for_each(|entry| entry.map(drop)).map(|()| entries.head())
        })
    }

    /// The last position that a trim has dropped, or 0. History begins after it.
    pub fn base(&self) -> Result<Position> {
        Ok(self.log()?.base())
    }

    /// Runs a pass again for as long as a trim may be why it failed.
    pub(crate) fn across_trims<T>(&self, pass: impl Fn() -> Result<T>) -> Result<T> {
        let mut series = None;
        loop {
            let failed = match pass() {
                Err(error) if self.fixed.is_none() => error,
                done => return done,
            };
            match self.log().map(|log| log.series()) {
                Ok(now) if !now.is_empty() && series.as_ref() != Some(&now) => series = Some(now),
                _ => return Err(failed),
            }
        }
    }

    /// The log as it is trimmed now, or as it was when the history was fixed.
    pub(super) fn log(&self) -> Result<TrimmedLog> {
        self.fixed.as_ref().map_or_else(|| TrimmedLog::of((self.open)()?), |fixed| Ok(fixed.0.clone()))
    }

    /// This history with no checkpoint file in common with other passes.
    pub(super) fn unshared(&self) -> Self {
        Self { stack: Arc::default(), ..self.clone() }
    }

    /// This history with snapshots that a trim may invalidate. They are cheaper, and good enough for one query.
    pub(crate) fn unpinned(self) -> Self {
        Self { pins: false, ..self }
    }

    /// Writes every commit as a line of JSON. [`copy`](crate::copy) makes the same ledger from it again.
    ///
    /// At damage the export fails after writing the earlier commits, and what it wrote reads as cut short.
    pub fn export(&self, to: impl Write) -> Result<Head> {
        export::write(&mut self.read_whole(), to)
    }

    /// Like `read`, but starts with the remnants that a trim has left of the commits that it dropped.
    pub(super) fn read_with_remnants(&self) -> Entries {
        let log = self.across_trims(|| {
            let (log, _) = self.redacted()?;
            log.pin_snapshot()?;
            // The search for erasures ran before the pin, and may have followed a trim into the new log.
            if was_trimmed(&log) {
                Err(Refusal::trimmed(self.base()?).into())
            } else {
                Ok(Arc::new(log) as _)
            }
        });
        Entries::new(log, Head::default(), self.watch.clone())
    }

    /// Reads all that a copy needs. A folder's texts can be zeroed under the pass, so it is read to its very end, where the erasure that accounts for
    /// them is.
    pub(super) fn read_whole(&self) -> Entries {
        let history = if self.pins { self.fixed_if_sound() } else { Self { fixed: None, ..self.clone() } };
        history.read_with_remnants()
    }

    /// The log and its checkpoints, with no redaction. Use this only for a pass that shows no text.
    pub(super) fn source(&self) -> Result<LogWithCheckpoints> {
        self.log_and_checkpoints().map(|(log, stack)| self.source_of(log, stack))
    }

    /// Like `source`, but opens every checkpoint file anew, and also names the checkpoints that are unsound.
    pub(super) fn fresh_source(&self) -> Result<(TrimmedLog, LogWithCheckpoints, Vec<String>)> {
        let log = TrimmedLog::of((self.open)()?)?;
        CheckpointStack::default()
            .reload(&log)
            .map(|(stack, unsound)| (log.clone(), self.source_of(log, stack), unsound))
    }

    pub(super) fn log_and_checkpoints(&self) -> Result<(TrimmedLog, CheckpointStack)> {
        if let Some((log, present)) = self.fixed.as_deref() {
            return Ok((log.clone(), present.source.stack.sound()));
        }
        let ((series, earlier), log) = (lock(&self.stack).clone(), self.log()?);
        let stack =
            if series == log.series() { earlier.sound() } else { CheckpointStack::default() }.reload(&log)?.0;
        *lock(&self.stack) = (log.series(), stack.clone());
        Ok((log, stack))
    }

    /// The log and its checkpoints, with the texts that are erased and not yet purged left out. An export needs no
    /// redaction, because it was written without those texts.
    pub(super) fn redacted(&self) -> Result<(TrimmedLog, CheckpointStack)> {
        let (log, stack) = self.log_and_checkpoints()?;
        if log.files().is_none() {
            return Ok((log, stack));
        }
        let (mut erasures, after) =
            erasures_in(&stack).map(|found| (found, stack.end().through)).unwrap_or_default();
        for entry in Entries::new(Ok(Arc::new(log.clone())), after, None) {
            match entry {
                Ok(entry) => erasures.follow(&entry.commit),
                // The caller's own pass will meet this error at the right position.
                Err(Error::Damaged { .. } | Error::Incompatible(_)) => break,
                Err(error) => return Err(error),
            }
        }
        Ok((log.redacted(erasures), stack))
    }

    pub(super) fn source_of(&self, log: TrimmedLog, stack: CheckpointStack) -> LogWithCheckpoints {
        let mut source = LogWithCheckpoints::new(Arc::new(log.clone()), stack);
        (source.watch, source.base) = (self.watch.clone(), log.base());
        source.is_kept = self.keeper_pid.as_ref().is_some_and(|file| file.exists());
        source
    }
}

/// Whether a log has been trimmed since it was opened. An export never is, and looking would lose its place.
pub(super) fn was_trimmed(log: &TrimmedLog) -> bool {
    log.files().is_some() && log.was_trimmed_since()
}

crate::debug::debug_summary!(History, |_this|);

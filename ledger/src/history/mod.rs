//! Reads a ledger without being a host: no lock that a host waits on, and no write.

mod ahead;
mod copy;
mod export;
mod journal;
mod verify;

use std::io::Write;
use std::sync::Arc;

use batonlog_core::rules::HostEnd;
use batonlog_core::{Commit, Digest, Head, HostId, Moment};
use batonlog_projections::State;

use self::ahead::Ahead;
#[cfg(feature = "postgres")]
pub(crate) use self::copy::Feed;
pub use self::copy::{Salvage, copy, salvage};
pub use self::verify::{SecondCopy, Verification};
use crate::folder::layout::Layout;
use crate::place::Site;
use crate::record::Record;
use crate::{Error, Place, Result, Snapshot};

/// Something that holds a log.
pub(crate) trait Source: Send + Sync {
    fn records(&self) -> Result<Box<dyn Records>>;

    /// Those of these hosts that are not alive now. In a mere copy of a ledger, none is.
    fn dead(&self, hosts: Vec<HostId>) -> Result<Vec<HostId>> {
        Ok(hosts)
    }

    /// Checks whatever is kept beside the log against it.
    fn audit(&self, _history: &History) -> SecondCopy {
        SecondCopy::Absent
    }
}

/// One pass over a log.
pub(crate) trait Records: Send {
    /// The record after `head`, which is that of the last one given. At the end it may be asked again.
    fn next(&mut self, head: Head) -> Result<Option<Record>>;
    /// How much has been read, and of how much, in any unit.
    fn progress(&self) -> (u64, u64);
}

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
pub struct History(Arc<dyn Source>, Option<Watch>);

type Watch = Arc<dyn Fn(u64, u64) + Send + Sync>;

/// A commit whose place in the chain has been checked.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// The commit.
    pub commit: Commit,
    /// Its hash, which covers all that came before it.
    pub hash: Digest,
}

/// The commits of a [`History`], from the first. After the last it may be asked again for newer ones.
///
/// An error, such as [`Error::Damaged`], is given once and ends it for good.
pub struct Entries {
    records: Option<Ahead>,
    failure: Option<Error>,
    watch: Option<Watch>,
    head: Head,
}

impl History {
    /// Finds the ledger. Nothing is made if there is none.
    pub fn open(place: impl Into<Place>) -> Result<Self> {
        let source: Arc<dyn Source> = match place.into().site()? {
            Site::Path(file) if file.is_file() => Arc::new(export::Export::open(file)?),
            Site::Path(folder) => {
                let layout = Layout::new(folder)?;
                layout.expect_ledger()?;
                Arc::new(layout)
            }
            #[cfg(feature = "postgres")]
            Site::Postgres(url) => Arc::new(crate::postgres::Database::open(url)?),
            #[cfg(not(feature = "postgres"))]
            Site::Postgres(url) => return Err(crate::place::no_postgres(url)),
        };
        Ok(Self(source, None))
    }

    /// Has every later pass over the log tell `watch` its [progress](Entries::progress) now and then.
    #[must_use]
    pub fn with_progress(self, watch: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self(self.0, Some(Arc::new(watch)))
    }

    /// Reads it from the first commit.
    pub fn read(&self) -> Entries {
        let (records, failure) = self
            .0
            .records()
            .and_then(Ahead::start)
            .map_or_else(|error| (None, Some(error)), |records| (Some(records), None));
        Entries { records, failure, watch: self.1.clone(), head: Head::default() }
    }

    /// Replays all of it. A host that has died shows as dead, whether or not that has been recorded.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let (mut entries, mut state) = (self.read(), State::for_queries());
        self.catch_up(&mut entries, &mut state)?;
        Ok(Snapshot::new(state, entries.head.position))
    }

    /// Folds in the rest of `entries`, and then, as further commits, the deaths that nobody has recorded.
    #[doc(hidden)]
    pub fn catch_up(&self, entries: &mut Entries, state: &mut State) -> Result<()> {
        let mut fold =
            |state: &mut State| entries.try_for_each(|entry| Ok::<_, Error>(state.apply(&entry?.commit)?));
        fold(state)?;
        let dead = self.0.dead(state.hosts().map(|host| host.id).collect())?;
        // A host that left just now is not dead, and its last commits are in the log by this time.
        fold(state)?;
        for host in dead {
            let at = Moment { position: state.now().position + 1, time: crate::engine::now() };
            if let Some(commit) = batonlog_replay::end_of(state, host, HostEnd::Died, at)? {
                state.apply(&commit)?;
            }
        }
        Ok(())
    }

    /// Writes every commit as a line of JSON. [`copy`] makes the same ledger from it again.
    ///
    /// At damage it fails, having written the commits before it, and what it wrote reads as cut short.
    pub fn export(&self, to: impl Write) -> Result<Head> {
        export::write(&mut self.read(), to)
    }
}

impl Entries {
    /// The last commit that it has given.
    pub fn head(&self) -> Head {
        self.head
    }

    /// How much it has read, and of how much, in a unit that suits the source.
    pub fn progress(&self) -> (u64, u64) {
        self.records.as_ref().map_or((1, 1), |records| records.progress())
    }

    pub(crate) fn next_record(&mut self) -> Result<Option<(Record, Commit)>> {
        let Some(records) = &mut self.records else { return self.failure.take().map_or(Ok(None), Err) };
        if let Some(watch) = self.watch.as_ref().filter(|_| self.head.position.is_multiple_of(256)) {
            let (done, total) = records.progress();
            watch(done, total);
        }
        let next = records.next().and_then(|record| {
            record.map(|record| record.commit().map(|commit| (record, commit))).transpose()
        });
        match &next {
            Ok(Some((record, _))) => self.head = record.head(),
            Ok(None) => {}
            Err(_) => self.records = None,
        }
        next
    }
}

impl Iterator for Entries {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_record().transpose()?.map(|(_, commit)| Entry { commit, hash: self.head.hash }))
    }
}

impl std::fmt::Debug for History {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("History").finish_non_exhaustive()
    }
}

impl std::fmt::Debug for Entries {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Entries").field("head", &self.head).finish_non_exhaustive()
    }
}

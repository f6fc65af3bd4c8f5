//! Moves through a ledger's history, with the projections as of wherever it stands.

use batonlog_core::rules::HostEnd;
use batonlog_core::{Commit, Head, Moment, Position};
use batonlog_projections::State;
use batonlog_replay::{Change, ReplaySource};

use super::snapshot::Snapshot;
use crate::checkpoint::LogWithCheckpoints;
use crate::log::{CommitStream, Entries};
use crate::{Error, Result};

/// A place in a [`History`](crate::History). It goes anywhere by way of the nearest checkpoint.
///
/// It checks the chain of all that it reads. At damage it stands at the last sound commit, and goes no further.
///
/// ```
/// # use batonlog::{History, Ledger, Status, command::{Complete, Start}};
/// # let folder = tempfile::tempdir()?;
/// # let ledger = Ledger::open(folder.path())?;
/// let started = ledger.send(Start::new().task("P"))?;
/// ledger.send(Complete::new("P"))?;
///
/// let mut cursor = History::open(folder.path())?.cursor(started.position)?;
/// cursor.seek(started.position)?;
/// assert_eq!(cursor.snapshot().task("P")?.status, Status::Active);
/// let (_commit, changes) = cursor.step_with_changes()?.expect("there is another commit");
/// assert_eq!(changes[0].after.status, Status::Completed);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Cursor(batonlog_replay::Cursor<Snapshots>, Position);

/// A source whose states come as snapshots.
struct Snapshots(LogWithCheckpoints);

impl ReplaySource for Snapshots {
    type Error = Error;
    type Commits = CommitStream;
    type Current = Snapshot;

    fn state(snapshot: &mut Snapshot) -> &mut State {
        snapshot.state_mut()
    }

    fn nearest(&self, position: Position) -> Position {
        self.0.nearest(position)
    }

    fn start(&self, position: Position) -> Result<(Snapshot, CommitStream)> {
        self.0.start(position).map(|(state, commits)| (Snapshot::new(state, self.0.clone()), commits))
    }
}

impl Cursor {
    pub(super) fn before(source: LogWithCheckpoints, position: Position) -> Result<Self> {
        let base = source.base;
        let mut cursor = Self(batonlog_replay::Cursor::before(Snapshots(source), position.max(base))?, base);
        cursor.seek(cursor.position()).map(|()| cursor)
    }

    /// The last commit that it has passed.
    pub fn position(&self) -> Position {
        self.0.position()
    }

    /// The same, with its hash.
    pub fn head(&self) -> Head {
        self.0.commits().entries.head()
    }

    /// The ledger as of that commit.
    pub fn snapshot(&self) -> &Snapshot {
        self.0.current()
    }

    /// The same, to keep.
    pub fn into_snapshot(self) -> Snapshot {
        self.0.into_current()
    }

    /// The commits after that one, for a caller that needs no more snapshots.
    pub fn into_entries(self) -> Entries {
        self.0.into_commits().entries
    }

    /// Goes to a position, forwards or back, or to the end or the [base](crate::History::base) if that comes first.
    pub fn seek(&mut self, position: Position) -> Result<()> {
        self.0.seek(position.max(self.1))
    }

    /// Passes the next commit. At the end it gives none, and may be asked again for newer ones.
    pub fn step(&mut self) -> Result<Option<Commit>> {
        self.0.step()
    }

    /// The same, and says which tasks the commit changed, in order of creation.
    pub fn step_with_changes(&mut self) -> Result<Option<(Commit, Vec<Change>)>> {
        self.0.step_with_changes()
    }

    /// Goes to the end, and gives the ledger as it is now, with what nobody has [recorded](Snapshot::unrecorded) yet.
    pub fn present(mut self) -> Result<Snapshot> {
        // Before the last look at the log, which then has all that came in time.
        let time = self.snapshot().log().now()?;
        self.seek(Position::MAX)?;
        let hosts = self.0.state().hosts().map(|host| host.id).collect();
        let dead = self.snapshot().log().dead(hosts)?;
        // A host that left just now is not dead, and its last commits are in the log by this time.
        while !dead.is_empty() && self.step()?.is_some() {}
        let mut snapshot = self.into_snapshot();
        let next = |state: &State| Moment { position: state.now().position + 1, time };
        for host in dead {
            snapshot.suppose(|state| batonlog_replay::end_of(state, host, HostEnd::Died, next(state)))?;
        }
        while snapshot.suppose(|state| batonlog_replay::expiry_of(state, next(state)))? {}
        snapshot.present = Some(time);
        Ok(snapshot)
    }
}

impl std::fmt::Debug for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cursor").field("position", &self.position()).finish_non_exhaustive()
    }
}

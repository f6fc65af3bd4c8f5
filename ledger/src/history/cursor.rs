//! Moves through a ledger's history, keeping the projections as of the current position.

use batonlog_core::rules::HostEnd;
use batonlog_core::{Commit, Head, Moment, Position};
use batonlog_projections::State;
use batonlog_replay::{Change, ReplaySource};

use super::snapshot::Snapshot;
use crate::checkpoint::LogWithCheckpoints;
use crate::log::{CommitStream, Entries};
use crate::{Error, Result};

/// A position in a [`History`](crate::History). A cursor reaches any position by way of the nearest checkpoint.
///
/// The cursor checks the hash chain of all that it reads. At damage it stops at the last sound commit.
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
pub struct Cursor(batonlog_replay::Cursor<SnapshotSource>, Position);

/// Adapts a log to the replay crate's cursor, so that the cursor holds a [`Snapshot`] and not a bare state.
struct SnapshotSource(LogWithCheckpoints);

impl ReplaySource for SnapshotSource {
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
        let mut cursor =
            Self(batonlog_replay::Cursor::before(SnapshotSource(source), position.max(base))?, base);
        cursor.seek(cursor.position()).map(|()| cursor)
    }

    /// The position of the last commit that the cursor has passed.
    pub fn position(&self) -> Position {
        self.0.position()
    }

    /// The position and the hash of the last commit that the cursor has passed.
    pub fn head(&self) -> Head {
        self.0.commits().entries.head()
    }

    /// The ledger as of the cursor's position.
    pub fn snapshot(&self) -> &Snapshot {
        self.0.current()
    }

    /// Gives up the cursor, and keeps its [snapshot](Self::snapshot).
    pub fn into_snapshot(self) -> Snapshot {
        self.0.into_current()
    }

    /// The commits after the cursor's position, for a caller that needs no more snapshots.
    pub fn into_entries(self) -> Entries {
        self.0.into_commits().entries
    }

    /// Goes to a position, forwards or back, or to the end or the [base](crate::History::base) if that comes first.
    pub fn seek(&mut self, position: Position) -> Result<()> {
        self.0.seek(position.max(self.1))
    }

    /// Passes the next commit. Returns `None` at the end of the log, and may be called again for newer commits.
    pub fn step(&mut self) -> Result<Option<Commit>> {
        self.0.step()
    }

    /// Like [`step`](Self::step), and also says which tasks the commit changed, in order of creation.
    pub fn step_with_changes(&mut self) -> Result<Option<(Commit, Vec<Change>)>> {
        self.0.step_with_changes()
    }

    /// Goes to the end, and gives the ledger as it is now, with what nobody has [recorded](Snapshot::unrecorded) yet.
    pub fn present(mut self) -> Result<Snapshot> {
        // Read the clock before the log, so that the log has every commit that was made before this time.
        let time = self.snapshot().source.log.now()?;
        self.seek(Position::MAX)?;
        let hosts = self.0.state().hosts().map(|host| host.id).collect();
        let dead = self.snapshot().source.log.dead(hosts)?;
        // A host that left just now is not dead, and its last commits are in the log by this time.
        while !dead.is_empty() && self.step()?.is_some() {}
        let mut snapshot = self.into_snapshot();
        let next = |state: &State| Moment { position: state.now().position + 1, time };
        for host in dead {
            snapshot
                .apply_unrecorded(|state| batonlog_replay::end_of(state, host, HostEnd::Died, next(state)))?;
        }
        while snapshot.apply_unrecorded(|state| batonlog_replay::expiry_of(state, next(state)))? {}
        snapshot.present = Some(time);
        Ok(snapshot)
    }
}

crate::debug::debug_summary!(Cursor, |this| position: this.position());

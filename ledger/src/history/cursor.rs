//! Moves through a ledger's history, keeping the projections as of the current position.

use batonlog_core::rules::HostEnd;
use batonlog_core::{Commit, Event, Head, Moment, Position, Refusal};
use batonlog_projections::State;
use batonlog_replay::{Change, ReplaySource};

use super::reader::{History, was_trimmed};
use super::snapshot::Snapshot;
use crate::checkpoint::LogWithCheckpoints;
use crate::log::{CommitStream, Entries, TrimmedLog};
use crate::outages::Outages;
use crate::{Error, Result};

/// A position in a [`History`](crate::History). A cursor reaches any position by way of the nearest checkpoint.
///
/// The cursor checks the hash chain of all that it reads. At damage it stops at the last sound commit. It
/// goes on across a trim unless that overtakes it, and may be moved again after an [`Error::Storage`]. A trim can fail
/// a query of its [snapshot](Self::snapshot) until it has passed that trim, unless its history is
/// [fixed](History::fixed).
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
pub struct Cursor {
    replay: Replay,
    base: Position,
    /// The history to start from again, and the log that `replay` reads.
    origin: Option<(History, TrimmedLog)>,
    /// The commit to start from again, once `replay` can go no further.
    restart_at: Option<Head>,
}

type Replay = batonlog_replay::Cursor<SnapshotSource>;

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
        let replay = Replay::before(SnapshotSource(source), position.max(base))?;
        let mut cursor = Self { replay, base, origin: None, restart_at: None };
        cursor.seek(cursor.position()).map(|()| cursor)
    }

    pub(super) fn within(self, history: History, log: TrimmedLog) -> Self {
        Self { origin: Some((history, log)), ..self }
    }

    /// Has the cursor take its next step in another view of the same ledger.
    pub(super) fn go_on_in(&mut self, other: History) {
        self.origin.iter_mut().for_each(|(history, _)| *history = other.clone());
        self.restart_at = Some(self.head());
    }

    /// Moves to the same position of the new log, if there has been a trim. Returns whether there was one.
    pub(super) fn catch_up_with_trim(&mut self) -> Result<bool> {
        let is_trimmed = self.is_trimmed();
        if is_trimmed {
            self.restart(self.head())?;
        }
        Ok(is_trimmed)
    }

    fn is_trimmed(&self) -> bool {
        self.origin.as_ref().is_some_and(|(_, log)| was_trimmed(log))
    }

    fn restart(&mut self, head: Head) -> Result<()> {
        let position = head.position;
        let Some((history, _)) = &self.origin else { return Ok(()) };
        let mut cursor = history.cursor(position)?;
        cursor.seek(position)?;
        if cursor.base > position {
            return Err(Refusal::trimmed(cursor.base).into());
        }
        // A database may have come back with another history.
        if cursor.head() != head {
            return Err(Error::damaged(position, "the log no longer has this commit"));
        }
        *self = cursor;
        Ok(())
    }

    /// Takes one step, again in the new log if a trim got in the way.
    fn advance<T>(&mut self, step: fn(&mut Replay) -> Result<Option<T>>) -> Result<Option<T>> {
        loop {
            self.restart_at.map_or(Ok(()), |head| self.restart(head))?;
            let head = self.head();
            let error = match step(&mut self.replay) {
                Err(error) => error,
                stepped => return stepped,
            };
            let is_trimmed = self.is_trimmed();
            if self.origin.is_some() && (is_trimmed || matches!(error, Error::Storage(_))) {
                self.restart_at = Some(head);
            }
            if !is_trimmed {
                return Err(error);
            }
        }
    }

    /// Leaves the old log behind once the cursor has passed a trim's own commit.
    fn pass(&mut self, commit: &Commit) {
        let trims = commit.events.iter().any(|event| matches!(event, Event::Trimmed { .. }));
        if trims && self.catch_up_with_trim().is_err() {
            self.restart_at = Some(self.head());
        }
    }

    /// The position of the last commit that the cursor has passed.
    pub fn position(&self) -> Position {
        self.restart_at.map_or(self.replay.position(), |head| head.position)
    }

    /// The position and the hash of the last commit that the cursor has passed.
    pub fn head(&self) -> Head {
        self.restart_at.unwrap_or(self.replay.commits().entries.head())
    }

    /// The ledger as of the cursor's position.
    pub fn snapshot(&self) -> &Snapshot {
        self.replay.current()
    }

    /// Gives up the cursor, and keeps its [snapshot](Self::snapshot).
    pub fn into_snapshot(self) -> Snapshot {
        self.replay.into_current()
    }

    /// The commits after the cursor's position, for a caller that needs no more snapshots.
    pub fn into_entries(self) -> Entries {
        match self.restart_at.zip(self.origin) {
            Some((head, (history, _))) => history.read_after(head),
            None => self.replay.into_commits().entries,
        }
    }

    /// Goes to a position, forwards or back, or to the end or the [base](crate::History::base) if that comes first.
    pub fn seek(&mut self, position: Position) -> Result<()> {
        loop {
            let head = self.head();
            let sought = match self.restart_at {
                None => self.replay.seek(position.max(self.base)),
                Some(_) => Ok(()),
            };
            let is_stale = self.restart_at.is_some() || self.is_trimmed();
            match &self.origin {
                Some((history, _)) if is_stale => *self = history.cursor(position)?,
                Some(_) if matches!(sought, Err(Error::Storage(_))) => {
                    self.restart_at = Some(head);
                    return sought;
                }
                _ => return sought,
            }
        }
    }

    /// Passes the next commit. Returns `None` at the end of the log, and may be called again for newer commits.
    pub fn step(&mut self) -> Result<Option<Commit>> {
        Ok(self.advance(Replay::step)?.inspect(|commit| self.pass(commit)))
    }

    /// Like [`step`](Self::step), and also says which tasks the commit changed, in order of creation.
    pub fn step_with_changes(&mut self) -> Result<Option<(Commit, Vec<Change>)>> {
        Ok(self.advance(Replay::step_with_changes)?.inspect(|(commit, _)| self.pass(commit)))
    }

    /// Drops finished tasks from memory, if a checkpoint that has them ends here. A long pass that calls this after
    /// each step does not grow with the ledger.
    pub fn shed(&mut self) -> Result<()> {
        if self.restart_at.is_some() { Ok(()) } else { self.replay.shed() }
    }

    /// Goes to the end, and gives the ledger as it is now, with what nobody has [recorded](Snapshot::unrecorded) yet.
    pub fn present(mut self) -> Result<Snapshot> {
        let Some((history, log)) = self.origin.take() else { return self.read_to_the_present() };
        let present = self.restart_at.is_none().then(|| self.read_to_the_present());
        present.filter(|_| !was_trimmed(&log)).unwrap_or_else(|| history.snapshot())
    }

    fn read_to_the_present(mut self) -> Result<Snapshot> {
        // Read the clock before the log, so that the log has every commit that was made before this time.
        let time = self.snapshot().source.log.now()?;
        self.seek(Position::MAX)?;
        let hosts = self.replay.state().hosts().map(|host| host.id).collect();
        let dead = self.snapshot().source.log.dead(hosts)?;
        // A host that left just now is not dead, and its last commits are in the log by this time.
        while !dead.is_empty() && self.step()?.is_some() {}
        let (end, mut snapshot) = (self.head(), self.into_snapshot());
        let mut outages = Outages::default();
        if snapshot.source.is_kept {
            outages = Outages::since_the_last_commit();
            outages.look(time, snapshot.time(), None);
        }
        let next = |state: &State| Moment { position: state.now().position + 1, time };
        for host in dead {
            snapshot
                .apply_unrecorded(|state| batonlog_replay::end_of(state, host, HostEnd::Died, next(state)))?;
        }
        while snapshot.apply_unrecorded(|state| outages.expiry_of(state, next(state)))? {}
        (snapshot.present, snapshot.end) = (Some(time), end);
        Ok(snapshot)
    }
}

crate::debug::debug_summary!(Cursor, |this| position: this.position());

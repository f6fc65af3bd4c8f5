//! Scans the log commit by commit, with a progress bar.

use std::io::IsTerminal;
use std::sync::Arc;

use batonlog::{Change, Commit, Cursor, Entries, Event, Head, History, Position, Snapshot};

use super::damage::Damage;
use crate::failure::Failure;
use crate::ui::{self, progress::Progress};
use crate::view::LedgerView;

/// A scan of the log. At damage the scan simply ends, and the damage is reported after the command's answer.
pub struct Scan<'a> {
    cursor: Cursor,
    bounds: Bounds<'a>,
}

struct Bounds<'a> {
    damage: &'a Damage,
    progress: Option<Arc<Progress>>,
    /// The position at which to stop. A log that ends earlier is an error.
    through: Option<Position>,
}

impl<'a> Scan<'a> {
    /// Starts a scan at `start`, or at the end of the log if that comes first.
    pub(super) fn new(
        history: &History,
        damage: &'a Damage,
        start: Position,
        through: Option<Position>,
    ) -> Result<Self, Failure> {
        let (history, progress) = with_progress(history);
        let start = start.min(through.unwrap_or(start));
        let mut cursor = history.cursor(start)?;
        if let Err(error) = cursor.seek(start) {
            damage.note(error, cursor.position());
        }
        Ok(Self { cursor, bounds: Bounds { damage, progress: Some(progress), through } })
    }

    /// Hides the progress bar on a terminal, for a command that prints as it reads. The bar would garble the lines.
    pub fn printing(mut self) -> Self {
        self.bounds.progress.take_if(|_| std::io::stdout().is_terminal());
        self
    }

    /// The ledger as of the last commit that the scan returned.
    pub fn snapshot(&self) -> &Snapshot {
        self.cursor.snapshot()
    }

    /// The next commit, and the tasks that it changed.
    pub fn step(&mut self) -> Result<Option<(Commit, Vec<Change>)>, Failure> {
        self.bounds.next(self.cursor.position(), || self.cursor.step_with_changes())
    }

    /// Keeps a long scan's memory from growing. Call this after each step.
    pub fn shed(&mut self) -> Result<(), Failure> {
        Ok(self.cursor.shed()?)
    }

    /// The rest of the commits, without computing state.
    pub fn commits(self) -> Commits<'a> {
        Commits { entries: self.cursor.into_entries(), bounds: self.bounds }
    }

    /// The ledger where the scan has stopped. At the end of the log, this includes the host deaths and expired limits
    /// that no host has recorded yet.
    pub fn into_view(mut self) -> Result<LedgerView, Failure> {
        if self.bounds.through.is_some() || self.bounds.damage.is_found() {
            self.bounds.next(self.cursor.position(), || Ok(None::<()>))?;
            let snapshot = self.cursor.into_snapshot();
            return Ok(LedgerView { now: snapshot.time(), snapshot });
        }
        let snapshot = self.cursor.present()?;
        drop(self.bounds);
        Ok(view_of_present(snapshot))
    }
}

/// A history whose passes show on a progress bar, for as long as the bar is kept.
pub(super) fn with_progress(history: &History) -> (History, Arc<Progress>) {
    let progress = Arc::new(Progress::new("Reading"));
    let bar = Arc::downgrade(&progress);
    let watch = move |done, total| drop(bar.upgrade().inspect(|bar| bar.set(done, total)));
    (history.clone().with_progress(watch), progress)
}

/// Prints a note on what the snapshot has and the log does not.
pub(super) fn view_of_present(snapshot: Snapshot) -> LedgerView {
    for event in snapshot.unrecorded().iter().flat_map(|commit| &commit.events) {
        if let Event::HostDied { name, .. } = event {
            ui::note(format!("Host {name} is not alive. The log does not say so yet."));
        }
    }
    let expires = |commit: &Commit| {
        commit.host == batonlog::HostId::default() && !matches!(commit.events[..], [Event::Limited { .. }])
    };
    if snapshot.unrecorded().iter().any(expires) {
        ui::note("A limit on time has passed. The log does not say so yet.");
    }
    LedgerView { now: snapshot.now(), snapshot }
}

pub struct Commits<'a> {
    entries: Entries,
    bounds: Bounds<'a>,
}

impl Commits<'_> {
    /// The last commit that was returned.
    pub fn head(&self) -> Head {
        self.entries.head()
    }
}

impl Iterator for Commits<'_> {
    type Item = Result<Commit, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.bounds.next(self.head().position, || self.entries.next().transpose());
        next.map(|entry| entry.map(|entry| entry.commit)).transpose()
    }
}

impl Bounds<'_> {
    fn next<T>(
        &mut self,
        position: Position,
        read: impl FnOnce() -> batonlog::Result<Option<T>>,
    ) -> Result<Option<T>, Failure> {
        let ended = self.through == Some(position) || self.damage.is_at(position);
        let next = match (!ended).then(read) {
            Some(Ok(None)) => self.through.map_or(Ok(None), |wanted| Err(past_the_end(wanted, position))),
            Some(Ok(next)) => return Ok(next),
            Some(Err(error)) => {
                self.damage.note(error, position);
                Ok(None)
            }
            None => Ok(None),
        };
        self.progress = None;
        next
    }
}

fn past_the_end(wanted: Position, last: Position) -> Failure {
    Failure::problem(format!("position {wanted} is past the end of the ledger (the last is {last})"))
        .hint("`batonlog log` lists the positions.")
}

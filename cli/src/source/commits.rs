//! One pass over the log, with a progress bar.

use std::io::IsTerminal;

use batonlog::Entries;
use batonlog_core::{Commit, Position, View};
use batonlog_projections::State;

use super::Source;
use crate::failure::Failure;
use crate::ids::Ids;
use crate::snapshot::Snapshot;
use crate::ui::{self, progress::Progress};

/// Ends quietly at damage, which the source reports after the answer. At the log's end it can be polled again.
pub struct Commits<'a> {
    source: &'a Source<'a>,
    entries: Entries,
    progress: Option<Progress>,
    position: Position,
    through: Option<Position>,
}

impl<'a> Commits<'a> {
    pub(super) fn new(source: &'a Source) -> Self {
        let progress = Some(Progress::new("Reading"));
        Self { source, entries: source.history.read(), progress, position: 0, through: None }
    }

    /// Stops no later than this, which the log must reach.
    pub fn through(self, last: Option<Position>) -> Self {
        Self { through: self.through.into_iter().chain(last).min(), ..self }
    }

    /// For a command that prints as it reads: on a terminal, a bar would be drawn through its lines.
    pub fn printing(self) -> Self {
        Self { progress: self.progress.filter(|_| !std::io::stdout().is_terminal()), ..self }
    }

    /// Completes the state that these commits were folded into, with any death that nobody has recorded.
    pub fn into_snapshot(mut self, mut state: State) -> Result<Snapshot, Failure> {
        let mut now = state.now().time;
        if self.source.is_present() {
            let hosts: Vec<_> = state.hosts().cloned().collect();
            self.source.history.catch_up(&mut self.entries, &mut state)?;
            (now, self.position) = (chrono::Utc::now().into(), self.entries.head().position);
            let unrecorded = state.now().position > self.position;
            for host in hosts.iter().filter(|host| unrecorded && state.host(host.id).is_none()) {
                ui::note(format!("Host {} is not alive. The log does not say so yet.", host.name));
            }
        }
        Ok(Snapshot { ids: Ids::of(&state)?, state, position: self.position, now })
    }

    fn read(&mut self) -> Option<Result<Commit, Failure>> {
        if self.through == Some(self.position) {
            return None;
        }
        match self.entries.next() {
            Some(Ok(entry)) => Some(Ok(entry.commit)),
            Some(Err(damage)) => {
                self.source.damage.get_or_init(|| (damage, self.position));
                self.through = Some(self.position);
                None
            }
            None => self.through.take().map(|wanted| Err(past_the_end(wanted, self.position))),
        }
    }
}

impl Iterator for Commits<'_> {
    type Item = Result<Commit, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.read();
        match &next {
            Some(Ok(commit)) => self.position = commit.position,
            _ => self.progress = None,
        }
        if let Some(progress) = self.progress.as_ref().filter(|_| self.position.is_multiple_of(256)) {
            let (done, total) = self.entries.progress();
            progress.set(done, total);
        }
        next
    }
}

fn past_the_end(wanted: Position, last: Position) -> Failure {
    Failure::problem(format!("position {wanted} is past the end of the ledger (the last is {last})"))
        .hint("`batonlog log` lists the positions.")
}

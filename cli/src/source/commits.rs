//! One pass over the log, with a progress bar.

use std::io::IsTerminal;

use batonlog::Entries;
use batonlog_core::{Commit, Position};

use super::Source;
use crate::failure::Failure;
use crate::ui::progress::Progress;

/// Ends quietly at damage, which the source reports after the answer. At the log's end it can be polled again.
pub struct Commits<'a> {
    source: &'a Source<'a>,
    entries: Entries<'a>,
    progress: Option<Progress>,
    position: Position,
    through: Option<Position>,
}

impl<'a> Commits<'a> {
    pub(super) fn new(source: &'a Source) -> Result<Self, Failure> {
        let progress = Some(Progress::new("Reading"));
        Ok(Self { source, entries: source.history.read(), progress, position: 0, through: None })
    }

    /// Stops no later than this, which the log must reach.
    pub fn through(self, last: Option<Position>) -> Self {
        Self { through: self.through.into_iter().chain(last).min(), ..self }
    }

    /// For a command that prints as it reads: on a terminal, a bar would be drawn through its lines.
    pub fn printing(self) -> Self {
        Self { progress: self.progress.filter(|_| !std::io::stdout().is_terminal()), ..self }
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

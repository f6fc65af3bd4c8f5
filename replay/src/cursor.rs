//! Steps a state through recorded commits, from the nearest checkpoint. Every replay comes through here.

use batonlog_core::{Commit, Lookup, Position, Unavailable};
use batonlog_projections::State;

use crate::changes::{Change, replay, replay_with_changes};

/// A log and its checkpoints.
pub trait Recording {
    /// Why it cannot be read.
    type Error: From<Unavailable>;
    /// Its commits, in order. At the end it may be asked again for newer ones.
    type Commits: Iterator<Item = Result<Commit, Self::Error>>;
    /// What a state comes in.
    type Holder;

    /// The state in a holder.
    fn state(holder: &mut Self::Holder) -> &mut State;

    /// Where the last checkpoint that is no later than this position ends; 0 if there is none.
    fn nearest(&self, position: Position) -> Position;

    /// The state at that checkpoint, or at an earlier one, and the commits after it.
    fn start(&self, position: Position) -> Result<(Self::Holder, Self::Commits), Self::Error>;
}

/// The state at one position of a recording.
pub struct Cursor<R: Recording> {
    recording: R,
    holder: R::Holder,
    commits: R::Commits,
    origin: Position,
    position: Position,
}

impl<R: Recording> Cursor<R> {
    /// Stands at the last checkpoint that is no later than this position.
    pub fn before(recording: R, position: Position) -> Result<Self, R::Error> {
        let (mut holder, commits) = recording.start(position)?;
        let origin = R::state(&mut holder).now().position;
        Ok(Self { recording, holder, commits, origin, position: origin })
    }

    /// The last commit folded in.
    pub fn position(&self) -> Position {
        self.position
    }

    /// The checkpoint that it set out from.
    pub fn origin(&self) -> Position {
        self.origin
    }

    /// The state where it stands.
    pub fn holder(&self) -> &R::Holder {
        &self.holder
    }

    /// The same, for good.
    pub fn into_holder(self) -> R::Holder {
        self.holder
    }

    /// For a caller that takes checkpoints of the state, or rests it on them.
    pub fn state(&mut self) -> &mut State {
        R::state(&mut self.holder)
    }

    /// The commits that are still to come.
    pub fn commits(&self) -> &R::Commits {
        &self.commits
    }

    /// The same, with no more states.
    pub fn into_commits(self) -> R::Commits {
        self.commits
    }

    /// Goes to a position, or to the end if that comes first. At an error in the log it stands just before it.
    pub fn seek(&mut self, position: Position) -> Result<(), R::Error> {
        if !(self.recording.nearest(position)..=position).contains(&self.position) {
            self.restart(position)?;
        }
        while self.position < position && self.step()?.is_some() {}
        Ok(())
    }

    /// Folds in the next commit, if there is one yet.
    pub fn step(&mut self) -> Result<Option<Commit>, R::Error> {
        Ok(self.fold(replay)?.map(|(commit, ())| commit))
    }

    /// The same, and says which tasks it changed.
    pub fn step_with_changes(&mut self) -> Result<Option<(Commit, Vec<Change>)>, R::Error> {
        self.fold(replay_with_changes)
    }

    fn restart(&mut self, position: Position) -> Result<(), R::Error> {
        (self.holder, self.commits) = self.recording.start(position)?;
        self.origin = self.state().now().position;
        self.position = self.origin;
        Ok(())
    }

    fn fold<T>(
        &mut self,
        fold: fn(&mut State, &Commit) -> Lookup<T>,
    ) -> Result<Option<(Commit, T)>, R::Error> {
        let Some(commit) = self.commits.next().transpose()? else { return Ok(None) };
        match fold(self.state(), &commit) {
            Ok(folded) => {
                self.position = commit.position;
                Ok(Some((commit, folded)))
            }
            // Checkpoints are only derived, so one that turns out to be damaged or gone costs time and no answer.
            Err(_) if self.origin > 0 => {
                self.restart(0)?;
                while self.position + 1 < commit.position && self.step()?.is_some() {}
                self.fold(fold)
            }
            Err(unavailable) => Err(unavailable.into()),
        }
    }
}

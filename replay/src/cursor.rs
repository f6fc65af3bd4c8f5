//! Steps a state through recorded commits, from the nearest checkpoint. Every replay comes through here.

use batonlog_core::{Commit, Lookup, Position, Unavailable};
use batonlog_projections::State;

use crate::changes::{Change, replay, replay_with_changes};

/// A log and its checkpoints, from which a cursor replays.
pub trait ReplaySource {
    /// The error of a failed read.
    type Error: From<Unavailable>;
    /// An iterator over the commits, in order. After it has ended, it may be called again for newer commits.
    type Commits: Iterator<Item = Result<Commit, Self::Error>>;
    /// The value that a cursor keeps current: a state, or a type that wraps one.
    type Current;

    /// The state inside that value.
    fn state(current: &mut Self::Current) -> &mut State;

    /// Where the last checkpoint that is no later than this position ends; 0 if there is none.
    fn nearest(&self, position: Position) -> Position;

    /// The state at the [nearest](Self::nearest) checkpoint or an earlier one, and the commits after that checkpoint.
    fn start(&self, position: Position) -> Result<(Self::Current, Self::Commits), Self::Error>;
}

/// The state at one position of a log, which can be moved to any other position.
pub struct Cursor<R: ReplaySource> {
    source: R,
    current: R::Current,
    commits: R::Commits,
    origin: Position,
    position: Position,
}

impl<R: ReplaySource> Cursor<R> {
    /// Creates a cursor at the last checkpoint that is no later than this position.
    pub fn before(source: R, position: Position) -> Result<Self, R::Error> {
        let (mut current, commits) = source.start(position)?;
        let origin = R::state(&mut current).now().position;
        Ok(Self { source, current, commits, origin, position: origin })
    }

    /// The last commit folded in.
    pub fn position(&self) -> Position {
        self.position
    }

    /// The position of the checkpoint that the replay started from.
    pub fn origin(&self) -> Position {
        self.origin
    }

    /// The state at the cursor's position.
    pub fn current(&self) -> &R::Current {
        &self.current
    }

    /// Consumes the cursor, and returns the state at its position.
    pub fn into_current(self) -> R::Current {
        self.current
    }

    /// Mutable access to the state, for a caller that captures checkpoints from it or evicts its rows.
    pub fn state(&mut self) -> &mut State {
        R::state(&mut self.current)
    }

    /// The commits that are still to come.
    pub fn commits(&self) -> &R::Commits {
        &self.commits
    }

    /// Consumes the cursor, and returns the commits that it has not folded.
    pub fn into_commits(self) -> R::Commits {
        self.commits
    }

    /// Moves to a position, or to the end if that comes first. After an error in the log, the cursor is just before the
    /// commit that could not be read.
    pub fn seek(&mut self, position: Position) -> Result<(), R::Error> {
        if !(self.source.nearest(position)..=position).contains(&self.position) {
            self.restart(position)?;
        }
        while self.position < position && self.step()?.is_some() {}
        Ok(())
    }

    /// Folds in the next commit, if there is one yet.
    pub fn step(&mut self) -> Result<Option<Commit>, R::Error> {
        Ok(self.fold(replay)?.map(|(commit, ())| commit))
    }

    /// Like [`step`](Self::step), but also returns the tasks that the commit changed.
    pub fn step_with_changes(&mut self) -> Result<Option<(Commit, Vec<Change>)>, R::Error> {
        self.fold(replay_with_changes)
    }

    /// Starts afresh if a checkpoint ends here, far from the last start. That drops the finished rows from memory.
    pub fn shed(&mut self) -> Result<(), R::Error> {
        const COMMITS_MIN: Position = 16_384;
        if self.position >= self.origin + COMMITS_MIN && self.source.nearest(self.position) == self.position {
            let (mut current, commits) = self.source.start(self.position)?;
            // A damaged checkpoint gives an earlier state.
            if R::state(&mut current).now().position == self.position {
                (self.current, self.commits, self.origin) = (current, commits, self.position);
            }
        }
        Ok(())
    }

    fn restart(&mut self, position: Position) -> Result<(), R::Error> {
        (self.current, self.commits) = self.source.start(position)?;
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
            // A checkpoint may be damaged or gone. The log has everything, so replay from its start instead.
            Err(_) if self.origin > 0 => {
                self.restart(0)?;
                while self.position + 1 < commit.position && self.step()?.is_some() {}
                self.fold(fold)
            }
            Err(unavailable) => Err(unavailable.into()),
        }
    }
}

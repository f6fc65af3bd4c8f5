//! A log and its checkpoints, from which a replay cursor restores a state and reads the commits after it.

use std::sync::Arc;

use batonlog_core::Position;
use batonlog_projections::State;
use batonlog_replay::ReplaySource;

use super::stack::CheckpointStack;
use crate::log::{CommitCache, CommitStream, Entries, Log, ProgressCallback};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct LogWithCheckpoints {
    pub log: Arc<dyn Log>,
    pub stack: CheckpointStack,
    pub watch: Option<ProgressCallback>,
    /// A reader sees no state before this, since the remnants of a trim are not history.
    pub base: Position,
    /// Whether the log has a keeper, or had one that died. Only that keeper knows whether it has been listening.
    pub is_kept: bool,
    /// The state before any commit, which each replay starts from.
    empty: State,
}

impl LogWithCheckpoints {
    pub fn new(log: Arc<dyn Log>, stack: CheckpointStack) -> Self {
        let empty = match log.files() {
            Some(_) => State::default().with_log(Arc::new(CommitCache::new(log.clone()))),
            None => State::default(),
        };
        Self { log, stack, watch: None, base: 0, is_kept: false, empty }
    }

    /// Leaves idempotency keys out of the replayed states, since no query needs them.
    pub fn for_queries(self) -> Self {
        Self { empty: self.empty.for_queries(), ..self }
    }

    fn restore(&self, stack: CheckpointStack) -> Result<State> {
        let Some(last) = stack.files().last().cloned() else { return Ok(self.empty.clone()) };
        Ok(self.empty.clone().restore(Arc::new(stack), &last.unfinished()?, last.span.replay_cost)?)
    }
}

impl ReplaySource for LogWithCheckpoints {
    type Error = Error;
    type Commits = CommitStream;
    type Current = State;

    fn state(state: &mut State) -> &mut State {
        state
    }

    fn nearest(&self, position: Position) -> Position {
        self.stack.through(position).end().through.position
    }

    fn start(&self, position: Position) -> Result<(State, CommitStream)> {
        let stack = self.stack.through(position);
        let after = stack.end().through;
        let (state, after) = self.restore(stack).map(|state| (state, after)).unwrap_or_else(|error| {
            tracing::warn!(%error, "replaying without checkpoints");
            (self.empty.clone(), Default::default())
        });
        let entries = Entries::new(Ok(self.log.clone()), after, self.watch.clone());
        Ok((state, CommitStream { entries, record: None }))
    }
}

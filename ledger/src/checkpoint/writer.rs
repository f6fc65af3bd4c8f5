//! Writes the checkpoints that a log lacks, and removes the ones that are replaced.
//!
//! A checkpoint depends only on the one before it and on the log. So any host can write the next, and two hosts that
//! race write the same bytes.

use std::sync::Arc;

use batonlog_core::{Head, Position};
use batonlog_projections::CheckpointData;
use batonlog_replay::Cursor;

use super::file::{CheckpointFile, Span};
use super::log_with_checkpoints::LogWithCheckpoints;
use super::pending::PendingCheckpoints;
use super::stack::CheckpointStack;
use crate::log::{CheckpointStore, Log};
use crate::{Error, Result};

/// Writes all the checkpoints of a log that has just been filled.
pub(crate) fn write_all(log: Arc<dyn Log>) -> Result<()> {
    catch_up(&log, &PendingCheckpoints::default(), &|| u64::MAX).map(drop)
}

pub(super) fn reload(stack: CheckpointStack, log: &dyn Log) -> Result<CheckpointStack> {
    let (stack, unsound) = stack.reload(log)?;
    for (name, files) in unsound.iter().filter_map(|name| Some((name, log.files()?))) {
        tracing::warn!(name, "a checkpoint is damaged, and will be written again");
        let _ = files.remove(name);
    }
    Ok(stack)
}

/// Writes the checkpoints that are due by the work that `reached` returns. Returns the log's checkpoints after that.
pub(super) fn catch_up(
    log: &Arc<dyn Log>,
    pending: &PendingCheckpoints,
    reached: &dyn Fn() -> u64,
) -> Result<CheckpointStack> {
    let Some(files) = log.files() else { return Ok(CheckpointStack::default()) };
    let (mut stack, mut written, mut log_cost) = (CheckpointStack::default(), 0, u64::MAX);
    loop {
        stack = reload(stack, &**log)?;
        if stack.end().through.position < written {
            return Err(Error::Storage("a checkpoint that was just written cannot be read".into()));
        }
        pending.forget_through(stack.end().through.position);
        let Some(due) = stack.schedule(&**log).next(reached().min(log_cost)) else { break };
        let _span = tracing::debug_span!("checkpoint", after = due.after, long = due.long).entered();
        let before = stack.through(due.after);
        let (after, data) = (before.end().through, pending.take(due, &**log).transpose());
        let (data, through) = match data
            .or_else(|| fold(LogWithCheckpoints::new(log.clone(), before), due.replay_cost).transpose())
        {
            // The next pass of the loop leaves out the damaged checkpoint, and writes it again.
            Some(Err(_)) if stack.is_damaged() => continue,
            Some(data) => data?,
            None => {
                log_cost = due.replay_cost - 1;
                continue;
            }
        };
        let span = Span::of(&data, after, through, due.long);
        files.put(&span.name(), &CheckpointFile::build(span, data))?;
        written = through.position;
    }
    prune(files, &stack, stack.schedule(&**log).last_long.position).map(|()| stack)
}

/// Replays the commits after the last checkpoint until the work reaches `due`, and returns the new checkpoint's rows
/// and last commit. `None` if the log ends first.
fn fold(source: LogWithCheckpoints, due: u64) -> Result<Option<(CheckpointData, Head)>> {
    let after = source.stack.end().through.position;
    tracing::debug!(after, "folding a checkpoint from the log");
    let mut cursor = Cursor::before(source, Position::MAX)?;
    cursor.state().track_checkpoints(None);
    while cursor.current().replay_cost() < due && cursor.origin() == after {
        if cursor.step()?.is_none() {
            return Ok(None);
        }
    }
    if cursor.origin() != after {
        return Err(Error::Storage("the checkpoint before it cannot be read".into()));
    }
    Ok(Some((cursor.current().checkpoint_data(), cursor.commits().entries.head())))
}

/// Removes the files that the long checkpoints up to `covered` have replaced.
fn prune(files: &dyn CheckpointStore, stack: &CheckpointStack, covered: Position) -> Result<()> {
    for name in files.names()? {
        let replaced = Span::positions_in(&name).is_some_and(|(after, _)| after < covered);
        if replaced && stack.files().iter().all(|file| file.name() != name) {
            files.remove(&name)?;
        }
    }
    Ok(())
}

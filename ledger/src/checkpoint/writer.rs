//! Writes checkpoints.
//!
//! Each is folded from the one before and the log, and ends where the log alone says. So any host can write the
//! next, and two that race write the same.

use std::sync::Arc;

use batonlog_core::Position;
use batonlog_projections::Mentions;
use batonlog_replay::Cursor;

use super::file::{CheckpointFile, Span};
use super::reel::Reel;
use super::stack::Stack;
use crate::log::{Files, Log};
use crate::{Error, Result};

/// Short checkpoints keep the present near. A long one takes the place of this many, so that lookups have few to ask.
const SHORT_FOR_A_LONG: u64 = 16;

/// Writes all the checkpoints of a log that has just been filled.
pub(crate) fn write_all(log: Arc<dyn Log>) -> Result<()> {
    catch_up(&log, &|| u64::MAX).map(drop)
}

pub(super) fn spacing(log: &dyn Log) -> u64 {
    log.files().map_or(u64::MAX >> 8, Files::spacing)
}

/// The unfinished rows are written whole, so a checkpoint waits for as much work to pay for them.
fn short_work(after: Span, spacing: u64) -> u64 {
    spacing.max(after.unfinished)
}

pub(super) fn long_work(after: Span, spacing: u64) -> u64 {
    (SHORT_FOR_A_LONG * spacing).max(4 * after.unfinished)
}

pub(super) fn next_due(stack: &Stack, log: &dyn Log) -> u64 {
    stack.end().work + short_work(stack.end(), spacing(log))
}

pub(super) fn next_long_due(stack: &Stack, log: &dyn Log) -> u64 {
    stack.long_end().work + long_work(stack.long_end(), spacing(log))
}

pub(super) fn reload(stack: Stack, log: &dyn Log) -> Result<Stack> {
    let (stack, unsound) = stack.reload(log)?;
    for (name, files) in unsound.iter().filter_map(|name| Some((name, log.files()?))) {
        tracing::warn!(name, "a checkpoint is damaged, and will be written again");
        let _ = files.remove(name);
    }
    Ok(stack)
}

/// Writes those that are due by the work that `reached` gives, and returns what the log then has.
pub(super) fn catch_up(log: &Arc<dyn Log>, reached: &dyn Fn() -> u64) -> Result<Stack> {
    let Some(files) = log.files() else { return Ok(Stack::default()) };
    let (mut stack, mut written, mut log_work) = (Stack::default(), 0, u64::MAX);
    loop {
        stack = reload(stack, &**log)?;
        let (end, long_end, reached) = (stack.end(), stack.long_end(), reached().min(log_work));
        if end.through.position < written {
            return Err(Error::Storage("a checkpoint that was just written cannot be read".into()));
        }
        let long_due = next_long_due(&stack, &**log);
        let (after, due, long) = match next_due(&stack, &**log) {
            _ if reached >= long_due => (long_end, long_due, true),
            due if reached >= due => (end, due, false),
            _ => break,
        };
        let _span = tracing::debug_span!("checkpoint", after = after.through.position, long).entered();
        let reel = Reel::new(log.clone(), stack.through(after.through.position));
        let (span, bytes) = match fold(reel, due, long) {
            // The next turn leaves that one out, and writes it again.
            Err(_) if stack.is_damaged() => continue,
            Err(error) => return Err(error),
            Ok(None) => {
                log_work = due - 1;
                continue;
            }
            Ok(Some(next)) => next,
        };
        files.put(&span.name(), &bytes)?;
        written = span.through.position;
    }
    prune(files, &stack).map(|()| stack)
}

/// The checkpoint that follows a reel's last, and ends once the work is `due`. None if the log ends first.
fn fold(reel: Reel, due: u64, long: bool) -> Result<Option<(Span, Vec<u8>)>> {
    let mut span = Span { after: reel.stack.end().through, long, ..Span::default() };
    let (mut cursor, mut mentions) = (Cursor::before(reel, Position::MAX)?, Mentions::default());
    while cursor.holder().work() < due && cursor.origin() == span.after.position {
        let Some(commit) = cursor.step()? else { return Ok(None) };
        mentions.note(&commit);
        span.include(commit.time);
    }
    if cursor.origin() != span.after.position {
        return Err(Error::Storage("the checkpoint before it cannot be read".into()));
    }
    span.through = cursor.commits().entries.head();
    let state = cursor.into_holder();
    (span.work, span.unfinished) = (state.work(), state.unfinished_rows());
    let checkpoint = state.checkpoint(&mentions);
    drop((state, mentions));
    Ok(Some((span, CheckpointFile::build(span, checkpoint))))
}

/// Removes the files that a long one has replaced.
fn prune(files: &dyn Files, stack: &Stack) -> Result<()> {
    let covered = stack.long_end().through.position;
    for name in files.names()? {
        let replaced = Span::positions_in(&name).is_some_and(|(after, _)| after < covered);
        if replaced && stack.files().iter().all(|file| file.name() != name) {
            files.remove(&name)?;
        }
    }
    Ok(())
}

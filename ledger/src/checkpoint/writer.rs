//! Writes checkpoints, off the commit's path.
//!
//! Each is folded from the one before and the log, and ends where the log alone says. So any host can write the
//! next, and two that race write the same.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;

use batonlog_core::Position;
use batonlog_projections::{Mentions, State};
use batonlog_replay::Cursor;

use super::file::{CheckpointFile, Span};
use super::reel::Reel;
use super::stack::Stack;
use crate::log::{Files, Log};
use crate::{Error, Result};

/// Short checkpoints keep the present near. A long one takes the place of this many, so that lookups have few to ask.
const SHORT_FOR_A_LONG: u64 = 16;
/// Writers wait once this many long ones are owed, so that memory stays bounded.
const OWED_MAX: u64 = 3;

/// Sees to it that a host's log has recent checkpoints, and lets its finished rows leave memory for them.
pub(crate) struct Checkpointer {
    log: Arc<dyn Log>,
    /// What the host's state rests on.
    stack: Stack,
    /// The work that the state has reached.
    reached: Arc<AtomicU64>,
    /// No round begins before the state's work is this.
    due: u64,
    round: Option<JoinHandle<Result<()>>>,
}

impl Checkpointer {
    /// Takes up a log's checkpoints, less any that `earlier` found damaged. With `anew`, it discards them all.
    pub fn open(log: Arc<dyn Log>, earlier: Stack, anew: bool) -> Result<Self> {
        if let Some(files) = log.files().filter(|_| anew) {
            files.names()?.iter().try_for_each(|name| files.remove(name))?;
        }
        let stack = reload(if anew { Stack::default() } else { earlier }, &*log)?;
        Ok(Self { due: next_due(&stack, &*log), log, stack, reached: Arc::default(), round: None })
    }

    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    /// Takes the state, whose commits must all be in the log.
    pub fn offer(&mut self, state: &mut State) {
        if state.work() < self.due {
            return;
        }
        self.reached.store(state.work(), Ordering::Relaxed);
        let owed_max = OWED_MAX * long_work(self.stack.end(), spacing(&*self.log));
        let wait = state.work() > self.due + owed_max;
        if let Some(round) = self.round.take_if(|round| wait || round.is_finished()) {
            self.collect(round, state);
        }
        if self.round.is_none() && state.work() >= self.due {
            let (log, reached) = (self.log.clone(), self.reached.clone());
            let thread = std::thread::Builder::new().name("batonlog-checkpoint".into());
            self.round = thread.spawn(move || catch_up(&log.apart()?.unwrap_or(log), &reached)).ok();
        }
    }

    fn collect(&mut self, round: JoinHandle<Result<()>>, state: &mut State) {
        let before = self.stack.end().through.position;
        // The round may have had a connection of its own, so its files are opened again here.
        match round.join().unwrap_or(Ok(())).and_then(|()| self.stack.reload(&*self.log)) {
            Ok((stack, _)) => {
                // Another host's checkpoints may be ahead of this state.
                let stack = stack.through(state.now().position);
                if stack.end().through.position > before {
                    state.rest_on(Arc::new(stack.clone()), stack.end().through.position);
                    (self.due, self.stack) = (next_due(&stack, &*self.log), stack);
                    return;
                }
            }
            Err(error) => tracing::warn!(%error, "no checkpoint was written"),
        }
        self.due = state.work() + spacing(&*self.log);
    }

    /// Writes all that are due, or a fleet of short-lived hosts would never finish one.
    pub fn finish(mut self, state: &mut State) {
        self.offer(state);
        if let Some(round) = self.round.take() {
            self.collect(round, state);
            self.offer(state);
        }
        let _ = self.round.take().map(JoinHandle::join);
    }
}

impl Drop for Checkpointer {
    fn drop(&mut self) {
        // The round ends after the checkpoint that it is writing.
        self.reached.store(0, Ordering::Relaxed);
        let _ = self.round.take().map(JoinHandle::join);
    }
}

/// Writes all the checkpoints of a log that has just been filled.
pub(crate) fn write_all(log: Arc<dyn Log>) -> Result<()> {
    catch_up(&log, &AtomicU64::new(u64::MAX))
}

fn spacing(log: &dyn Log) -> u64 {
    log.files().map_or(u64::MAX >> 8, Files::spacing)
}

/// The unfinished rows are written whole, so a checkpoint waits for as much work to pay for them.
fn short_work(after: Span, spacing: u64) -> u64 {
    spacing.max(after.unfinished)
}

fn long_work(after: Span, spacing: u64) -> u64 {
    (SHORT_FOR_A_LONG * spacing).max(4 * after.unfinished)
}

fn next_due(stack: &Stack, log: &dyn Log) -> u64 {
    stack.end().work + short_work(stack.end(), spacing(log))
}

fn reload(stack: Stack, log: &dyn Log) -> Result<Stack> {
    let (stack, unsound) = stack.reload(log)?;
    for (name, files) in unsound.iter().filter_map(|name| Some((name, log.files()?))) {
        tracing::warn!(name, "a checkpoint is damaged, and will be written again");
        let _ = files.remove(name);
    }
    Ok(stack)
}

fn catch_up(log: &Arc<dyn Log>, reached: &AtomicU64) -> Result<()> {
    let Some(files) = log.files() else { return Ok(()) };
    let (mut stack, mut written, mut log_work) = (Stack::default(), 0, u64::MAX);
    loop {
        stack = reload(stack, &**log)?;
        let (end, long_end, reached) =
            (stack.end(), stack.long_end(), reached.load(Ordering::Relaxed).min(log_work));
        if end.through.position < written {
            return Err(Error::Storage("a checkpoint that was just written cannot be read".into()));
        }
        let long_due = long_end.work + long_work(long_end, files.spacing());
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
    prune(files, &stack)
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
    drop(state);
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

//! Has a host's checkpoints written when they are due, off the commit's path.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use batonlog_projections::State;

use super::stack::Stack;
use super::writer::{catch_up, long_work, next_due, next_long_due, reload, spacing};
use crate::Result;
use crate::log::Log;

/// Writers wait once this many long ones are owed, so that memory stays bounded.
const OWED_MAX: u64 = 3;
/// A log that grows by this much work in this time is busy. That is some 9,000 commands a second.
const BUSY: (u64, Duration) = (500, Duration::from_millis(25));

/// Sees to it that a host's log has recent checkpoints, and lets its finished rows leave memory for them.
pub(crate) struct Checkpointer {
    log: Arc<dyn Log>,
    /// What the host's state rests on.
    stack: Stack,
    /// No round begins before the state's work is this.
    due: u64,
    round: Option<Round>,
}

impl Checkpointer {
    /// Takes up a log's checkpoints, less any that `earlier` found damaged. With `anew`, it discards them all.
    pub fn open(log: Arc<dyn Log>, earlier: Stack, anew: bool) -> Result<Self> {
        if let Some(files) = log.files().filter(|_| anew) {
            files.names()?.iter().try_for_each(|name| files.remove(name))?;
        }
        let stack = reload(if anew { Stack::default() } else { earlier }, &*log)?;
        Ok(Self { due: next_due(&stack, &*log), log, stack, round: None })
    }

    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    /// Takes the state, whose commits must all be in the log.
    pub fn offer(&mut self, state: &mut State) {
        if state.work() < self.due {
            return;
        }
        self.round.iter().for_each(|round| round.pace.reached.store(state.work(), Ordering::Relaxed));
        let wait = state.work() > self.due + OWED_MAX * long_work(self.stack.end(), spacing(&*self.log));
        if let Some(round) = self.round.take_if(|round| wait || round.thread.is_finished()) {
            self.collect(round, state);
        } else if self.round.as_ref().is_some_and(|round| round.pace.wrote.swap(false, Ordering::Relaxed)) {
            let _ = self.rest(state);
        }
        if self.round.is_none() && state.work() >= self.due {
            self.round = self.start(state);
        }
    }

    fn start(&self, state: &State) -> Option<Round> {
        let pace = Arc::new(Pace { reached: state.work().into(), ..Pace::default() });
        let (shared, log, long_due) =
            (pace.clone(), self.log.clone(), next_long_due(&self.stack, &*self.log));
        let thread = std::thread::Builder::new().name("batonlog-checkpoint".into());
        let thread = thread.spawn(move || shared.write(&log.apart()?.unwrap_or(log), long_due)).ok()?;
        Some(Round { due: self.due, pace, thread })
    }

    fn collect(&mut self, round: Round, state: &mut State) {
        let due = round.due;
        let rested = round.join().and_then(|()| self.rest(state));
        if let Err(error) = &rested {
            tracing::warn!(%error, "no checkpoint was written");
        }
        // A round that came to nothing is not tried again at once.
        if rested.is_err() || self.due == due {
            self.due = state.work() + spacing(&*self.log);
        }
    }

    /// Rests the state on any newer checkpoints.
    fn rest(&mut self, state: &mut State) -> Result<()> {
        // A round may have a connection of its own, so its files are opened again here.
        let (stack, _) = self.stack.reload(&*self.log)?;
        // Another host's checkpoints may be ahead of this state.
        let stack = stack.through(state.now().position);
        if stack.end().through.position > self.stack.end().through.position {
            state.rest_on(Arc::new(stack.clone()), stack.end().through.position);
            (self.due, self.stack) = (next_due(&stack, &*self.log), stack);
        }
        Ok(())
    }

    /// Writes all that are due, or a fleet of short-lived hosts would never finish one.
    ///
    /// The state is dropped first, and this thread does the work, so that the same memory serves again.
    pub fn finish(self, state: State) {
        let (log, reached, is_due) = (self.log.clone(), state.work(), state.work() >= self.due);
        drop((self, state));
        let write = || catch_up(&log.apart()?.unwrap_or(log), &|| reached);
        if is_due && let Err(error) = write() {
            tracing::warn!(%error, "no checkpoint was written");
        }
    }
}

impl Drop for Checkpointer {
    fn drop(&mut self) {
        if let Some(round) = self.round.take() {
            // It ends after the checkpoint that it is writing.
            round.pace.reached.store(0, Ordering::Relaxed);
            let _ = round.join();
        }
    }
}

/// A thread that writes checkpoints until none is due.
struct Round {
    /// The work at which it fell due.
    due: u64,
    pace: Arc<Pace>,
    thread: JoinHandle<Result<()>>,
}

#[derive(Default)]
struct Pace {
    /// The work that the state has reached, or 0 to end the round.
    reached: AtomicU64,
    /// Whether the host is waiting for the round.
    hurried: AtomicBool,
    /// Whether there are checkpoints that the host has not looked at.
    wrote: AtomicBool,
}

impl Round {
    fn join(self) -> Result<()> {
        self.pace.hurried.store(true, Ordering::Relaxed);
        self.thread.thread().unpark();
        self.thread.join().unwrap_or(Ok(()))
    }
}

impl Pace {
    fn reached(&self) -> u64 {
        self.reached.load(Ordering::Relaxed)
    }

    fn write(&self, log: &Arc<dyn Log>, mut long_due: u64) -> Result<()> {
        loop {
            let goal = self.await_lull(long_due);
            if goal == 0 {
                return Ok(());
            }
            let stack = catch_up(log, &|| self.reached().min(goal))?;
            if self.reached() <= goal || self.reached() < next_due(&stack, &**log) {
                return Ok(());
            }
            self.wrote.store(true, Ordering::Relaxed);
            long_due = next_long_due(&stack, &**log);
        }
    }

    /// A busy log gets no short checkpoints, since a long one would replace them within seconds.
    fn await_lull(&self, long_due: u64) -> u64 {
        let (mut before, mut reached) = (None, self.reached());
        while before.is_none_or(|before| (before + BUSY.0..long_due).contains(&reached))
            && !self.hurried.load(Ordering::Relaxed)
        {
            std::thread::park_timeout(BUSY.1);
            (before, reached) = (Some(reached), self.reached());
        }
        reached
    }
}

//! Has a host's checkpoints written when they are due, off the commit's path.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use batonlog_core::Head;
use batonlog_projections::{Schedule, State};

use super::cuts::Cuts;
use super::stack::CheckpointStack;
use super::writer::{catch_up, reload};
use crate::log::Log;
use crate::{Error, Result};

/// Writers wait once this many long ones are owed, so that memory stays bounded.
const OWED_MAX: u64 = 3;
/// A log that grows by this much work in this time is busy. That is some 9,000 commands a second.
const BUSY: (u64, Duration) = (500, Duration::from_millis(25));

/// Sees to it that a host's log has recent checkpoints, and lets its finished rows leave memory for them.
pub(crate) struct Checkpointer {
    log: Arc<dyn Log>,
    /// The host's state rests on these, or on the first of them.
    stack: CheckpointStack,
    cuts: Arc<Cuts>,
    /// No round begins before the state's work is this.
    due: u64,
    round: Option<Round>,
}

impl Checkpointer {
    /// Takes up a log's checkpoints, less any that `earlier` found damaged. With `anew`, it discards them all.
    pub fn open(log: Arc<dyn Log>, earlier: CheckpointStack, anew: bool) -> Result<Self> {
        if let Some(files) = log.files().filter(|_| anew) {
            files.names()?.iter().try_for_each(|name| files.remove(name))?;
        }
        let stack = reload(if anew { CheckpointStack::default() } else { earlier }, &*log)?;
        Ok(Self { due: stack.schedule(&*log).short_due(), log, stack, cuts: Arc::default(), round: None })
    }

    pub fn stack(&self) -> &CheckpointStack {
        &self.stack
    }

    fn schedule(&self) -> Schedule {
        self.stack.schedule(&*self.log)
    }

    /// Has a state that stands at the last checkpoint cut the next ones as it passes them.
    pub fn attend(&self, state: &mut State) {
        if self.log.files().is_some() && state.now().position == self.stack.end().through.position {
            state.keep_trail(Some(self.schedule()));
        }
    }

    /// Takes the state, whose commits up to its `head` must all be in the log.
    pub fn offer(&mut self, state: &mut State, head: Head) {
        if state.work() < self.due {
            return;
        }
        self.cuts.add(state.take_cuts(), head);
        self.round.iter().for_each(|round| round.pace.reached.store(state.work(), Ordering::Relaxed));
        let schedule = self.schedule();
        let wait = state.work() > self.due + OWED_MAX * schedule.long_work(schedule.last);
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
        let (shared, log, cuts) = (pace.clone(), self.log.clone(), self.cuts.clone());
        let long_due = self.schedule().long_due();
        let thread = std::thread::Builder::new().name("batonlog-checkpoint".into());
        let thread = thread.spawn(move || shared.write(&log, &cuts, long_due)).ok()?;
        Some(Round { due: self.due, pace, thread })
    }

    fn collect(&mut self, round: Round, state: &mut State) {
        let due = round.due;
        let evicted = round.join().and_then(|()| self.rest(state)).inspect_err(warn_not_written);
        // A round that came to nothing is not tried again at once.
        if evicted.is_err() || self.due == due {
            self.due = state.work() + self.schedule().spacing;
        }
    }

    /// Rests the state on any newer checkpoints.
    fn rest(&mut self, state: &mut State) -> Result<()> {
        // A round may have a connection of its own, so its files are opened again here.
        let (stack, _) = self.stack.reload(&*self.log)?;
        // Another host's checkpoints may be ahead of this state.
        let stack = stack.through(state.now().position);
        if stack.end().through.position <= self.stack.end().through.position {
            return Ok(());
        }
        let schedule = stack.schedule(&*self.log);
        // A state that has all since the last long one keeps it, to cut the next from.
        let has_it_all = state.evicted_through() <= schedule.last_long.position;
        let end = if has_it_all { schedule.last_long } else { schedule.last }.position;
        if end > state.evicted_through() {
            state.evict_to(Arc::new(stack.through(end)), end);
        }
        (self.due, self.stack) = (schedule.short_due(), stack);
        Ok(())
    }

    /// Writes all that are due, or a fleet of short-lived hosts would never finish one.
    ///
    /// The state is dropped first, and this thread does the work, so that the same memory serves again.
    pub fn finish(self, mut state: State, head: Head) {
        self.cuts.add(state.take_cuts(), head);
        let (log, cuts, reached, due) = (self.log.clone(), self.cuts.clone(), state.work(), self.due);
        drop((self, state));
        if reached >= due {
            let _ = background_log(&log)
                .and_then(|log| catch_up(&log, &cuts, &|| reached))
                .inspect_err(warn_not_written);
        }
    }
}

/// Returns a handle on the log that does not share the host's database connection.
fn background_log(log: &Arc<dyn Log>) -> Result<Arc<dyn Log>> {
    Ok(log.apart()?.unwrap_or_else(|| log.clone()))
}

fn warn_not_written(error: &Error) {
    tracing::warn!(%error, "no checkpoint was written");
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

    fn write(&self, log: &Arc<dyn Log>, cuts: &Cuts, mut long_due: u64) -> Result<()> {
        let log = background_log(log)?;
        loop {
            let goal = self.await_lull(long_due);
            if goal == 0 {
                return Ok(());
            }
            let schedule = catch_up(&log, cuts, &|| self.reached().min(goal))?.schedule(&*log);
            if self.reached() <= goal || self.reached() < schedule.short_due() {
                return Ok(());
            }
            self.wrote.store(true, Ordering::Relaxed);
            long_due = schedule.long_due();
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

#[cfg(test)]
mod tests {
    use batonlog_core::{Commit, HostId, Moment};

    use super::*;
    use crate::log::record::Record;
    use crate::log::{MemoryStore, SPACING, Store};

    /// How many a host writes for a log that cannot be folded, once its state has reached the head that `head` gives.
    fn written(head: fn(Head) -> Head) -> usize {
        let (mut store, mut state, mut last) = (MemoryStore::default(), State::default(), Head::default());
        let checkpointer = Checkpointer::open(store.log(), CheckpointStack::default(), false).unwrap();
        checkpointer.attend(&mut state);
        for position in 1..=SPACING + 1 {
            let commit = Commit::new(Moment { position, ..Moment::default() }, HostId::default(), Vec::new());
            state.apply(&commit).unwrap();
            let unreadable = Record::seal_packed((Vec::new(), Vec::new()), last, || unreachable!());
            last = unreadable.head();
            store.append(vec![unreadable]).unwrap();
        }
        checkpointer.finish(state, head(last));
        store.log().files().unwrap().names().unwrap().len()
    }

    #[test]
    fn a_checkpoint_is_cut_from_the_state_unless_the_log_has_another_history() {
        assert_eq!(written(|head| head), 1);
        assert_eq!(written(|head| Head { hash: Default::default(), ..head }), 0);
    }
}

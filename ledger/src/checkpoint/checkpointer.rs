//! Decides when a host's checkpoints are due, and writes them on a background thread so that commits do not wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use batonlog_core::Head;
use batonlog_projections::{Schedule, State};

use super::pending::PendingCheckpoints;
use super::stack::CheckpointStack;
use super::writer::{catch_up, reload};
use crate::log::Log;
use crate::threads;
use crate::{Error, Result};

/// Commits wait once this many long checkpoints are overdue, so that memory stays bounded.
const BACKLOG_MAX: u64 = 3;
/// A log that grows by this much work in this time is busy. That is some 9,000 commands a second.
const BUSY: (u64, Duration) = (500, Duration::from_millis(25));

/// Keeps a log's checkpoints up to date, and evicts finished rows from the host's memory once a checkpoint has them.
pub(crate) struct Checkpointer {
    log: Arc<dyn Log>,
    /// The known checkpoints. The host's state reads its evicted rows from these, or from the oldest few of them.
    stack: CheckpointStack,
    pending: Arc<PendingCheckpoints>,
    /// No writer thread starts until the state's work reaches this.
    due: u64,
    writer: Option<WriterThread>,
}

impl Checkpointer {
    /// Loads a log's checkpoints, without any that `earlier` found damaged. With `anew`, deletes them all first.
    pub fn open(log: Arc<dyn Log>, earlier: CheckpointStack, anew: bool) -> Result<Self> {
        if let Some(files) = log.files().filter(|_| anew) {
            files.names()?.iter().try_for_each(|name| files.remove(name))?;
        }
        let stack = reload(if anew { CheckpointStack::default() } else { earlier }, &*log)?;
        Ok(Self { due: stack.schedule(&*log).short_due(), log, stack, pending: Arc::default(), writer: None })
    }

    pub fn stack(&self) -> &CheckpointStack {
        &self.stack
    }

    fn schedule(&self) -> Schedule {
        self.stack.schedule(&*self.log)
    }

    /// Tells a state that stands at the last checkpoint to collect the rows of each next one as it falls due.
    pub fn attach(&self, state: &mut State) {
        if self.log.files().is_some() && state.now().position == self.stack.end().through.position {
            state.track_checkpoints(Some(self.schedule()));
        }
    }

    /// Starts or collects the writer thread, if a checkpoint is due. The log must have all of the state's commits,
    /// which end at `head`.
    pub fn offer(&mut self, state: &mut State, head: Head) {
        if state.replay_cost() < self.due {
            return;
        }
        self.pending.add(state.take_due_checkpoints(), head);
        self.writer
            .iter()
            .for_each(|writer| writer.progress.reached.store(state.replay_cost(), Ordering::Relaxed));
        let schedule = self.schedule();
        let wait = state.replay_cost() > self.due + BACKLOG_MAX * schedule.long_spacing(schedule.last);
        if let Some(writer) = self.writer.take_if(|writer| wait || writer.thread.is_finished()) {
            self.collect(writer, state);
        } else if self
            .writer
            .as_ref()
            .is_some_and(|writer| writer.progress.wrote.swap(false, Ordering::Relaxed))
        {
            let _ = self.evict_to_checkpoints(state);
        }
        if self.writer.is_none() && state.replay_cost() >= self.due {
            self.writer = self.start(state);
        }
    }

    fn start(&self, state: &State) -> Option<WriterThread> {
        let progress =
            Arc::new(WriterProgress { reached: state.replay_cost().into(), ..WriterProgress::default() });
        let (shared, log, pending) = (progress.clone(), self.log.clone(), self.pending.clone());
        let long_due = self.schedule().long_due();
        let thread = threads::spawn("checkpoint", move || shared.write(&log, &pending, long_due)).ok()?;
        Some(WriterThread { due: self.due, progress, thread })
    }

    fn collect(&mut self, writer: WriterThread, state: &mut State) {
        let due = writer.due;
        let evicted =
            writer.join().and_then(|()| self.evict_to_checkpoints(state)).inspect_err(warn_not_written);
        // After a writer failed or wrote nothing, wait a while before the next attempt.
        if evicted.is_err() || self.due == due {
            self.due = state.replay_cost() + self.schedule().spacing;
        }
    }

    /// Loads any newer checkpoints, and evicts from the state the finished rows that they hold.
    fn evict_to_checkpoints(&mut self, state: &mut State) -> Result<()> {
        // The writer thread may have its own database connection, so the files are opened again over the host's.
        let (stack, _) = self.stack.reload(&*self.log)?;
        // Another host's checkpoints may be ahead of this state.
        let stack = stack.through(state.now().position);
        if stack.end().through.position <= self.stack.end().through.position {
            return Ok(());
        }
        let schedule = stack.schedule(&*self.log);
        // Keep the rows changed since the last long checkpoint in memory, if the state still has them all: the next
        // long checkpoint is built from them.
        let keeps_rows_since_long = state.evicted_through() <= schedule.last_long.position;
        let end = if keeps_rows_since_long { schedule.last_long } else { schedule.last }.position;
        if end > state.evicted_through() {
            state.evict_to(Arc::new(stack.through(end)), end);
        }
        (self.due, self.stack) = (schedule.short_due(), stack);
        Ok(())
    }

    /// Writes every checkpoint that is due, as the host closes. Otherwise short-lived hosts would never finish one.
    ///
    /// The state is dropped first, and this thread does the work, so that the same memory serves again.
    pub fn finish(self, mut state: State, head: Head) {
        self.pending.add(state.take_due_checkpoints(), head);
        let (log, pending, reached, due) =
            (self.log.clone(), self.pending.clone(), state.replay_cost(), self.due);
        drop((self, state));
        if reached >= due {
            let _ = background_log(&log)
                .and_then(|log| catch_up(&log, &pending, &|| reached))
                .inspect_err(warn_not_written);
        }
    }
}

/// Returns a handle on the log that does not share the host's database connection.
fn background_log(log: &Arc<dyn Log>) -> Result<Arc<dyn Log>> {
    Ok(log.reopen()?.unwrap_or_else(|| log.clone()))
}

fn warn_not_written(error: &Error) {
    tracing::warn!(%error, "no checkpoint was written");
}

impl Drop for Checkpointer {
    fn drop(&mut self) {
        if let Some(writer) = self.writer.take() {
            // The thread ends after the checkpoint that it is writing.
            writer.progress.reached.store(0, Ordering::Relaxed);
            let _ = writer.join();
        }
    }
}

/// A thread that writes checkpoints until none is due.
struct WriterThread {
    /// The state's work at which the first of this thread's checkpoints fell due.
    due: u64,
    progress: Arc<WriterProgress>,
    thread: JoinHandle<Result<()>>,
}

#[derive(Default)]
struct WriterProgress {
    /// The work that the state has reached, or 0 to stop the thread.
    reached: AtomicU64,
    /// Whether the host is waiting for the thread to end.
    host_is_waiting: AtomicBool,
    /// Whether the thread has written checkpoints that the host has not yet loaded.
    wrote: AtomicBool,
}

impl WriterThread {
    fn join(self) -> Result<()> {
        self.progress.host_is_waiting.store(true, Ordering::Relaxed);
        self.thread.thread().unpark();
        self.thread.join().unwrap_or(Ok(()))
    }
}

impl WriterProgress {
    fn reached(&self) -> u64 {
        self.reached.load(Ordering::Relaxed)
    }

    fn write(&self, log: &Arc<dyn Log>, pending: &PendingCheckpoints, mut long_due: u64) -> Result<()> {
        let log = background_log(log)?;
        loop {
            let goal = self.wait_until_quiet(long_due);
            if goal == 0 {
                return Ok(());
            }
            let schedule = catch_up(&log, pending, &|| self.reached().min(goal))?.schedule(&*log);
            if self.reached() <= goal || self.reached() < schedule.short_due() {
                return Ok(());
            }
            self.wrote.store(true, Ordering::Relaxed);
            long_due = schedule.long_due();
        }
    }

    /// Waits while the log is busy, until a long checkpoint is due, and returns the work reached. Short checkpoints of
    /// a busy log are skipped, since a long one would replace them within seconds.
    fn wait_until_quiet(&self, long_due: u64) -> u64 {
        let (mut before, mut reached) = (None, self.reached());
        while before.is_none_or(|before| (before + BUSY.0..long_due).contains(&reached))
            && !self.host_is_waiting.load(Ordering::Relaxed)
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

    /// How many checkpoints a host writes for a log that cannot be replayed, if its state is at the head that `head`
    /// gives.
    fn written(head: fn(Head) -> Head) -> usize {
        let (mut store, mut state, mut last) = (MemoryStore::default(), State::default(), Head::default());
        let checkpointer = Checkpointer::open(store.log(), CheckpointStack::default(), false).unwrap();
        checkpointer.attach(&mut state);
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

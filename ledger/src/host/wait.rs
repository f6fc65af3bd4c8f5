//! Waiting for a task to wake, and the poll-and-park loop that every kind of wait uses.

use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use batonlog_core::{Command, Position, Reply, TaskId};
use batonlog_projections::{Topic, WaitFor, Waiting, Wake, WakeOn};

use super::Ledger;
use super::waiters::{Passed, WaitGuard, WakeUp};
use crate::engine::request::mismatch;
use crate::query::{Answer, Query};
use crate::{Done, Result};

/// The result of polling the ledger once for a wait.
pub(crate) struct Polled<T> {
    /// The result so far, which is what the caller gets if the time runs out.
    pub value: T,
    pub position: Position,
    /// The topics of the commits that could end the wait. Empty means that the wait is over.
    pub topics: Vec<Topic>,
    /// Where to note how far the log has been followed with no commit on those topics.
    pub passed: Option<Passed>,
}

impl<T> Polled<T> {
    /// A result that no later commit would change. Nothing parks on it, so it needs no position.
    pub fn done(value: T) -> Self {
        Self { value, position: 0, topics: Vec::new(), passed: None }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Polled<U> {
        Polled {
            value: convert(self.value),
            position: self.position,
            topics: self.topics,
            passed: self.passed,
        }
    }
}

impl Ledger {
    /// Waits until this run of a task wakes, is interrupted or ends. Returns `None` if the time is up first.
    ///
    /// The wait checks the task's current state, so what happened before the call counts too.
    ///
    /// ```
    /// # use batonlog::{Ledger, Wake, command::{Complete, Delegate, Start}};
    /// # use std::time::Duration;
    /// # let ledger = Ledger::in_memory();
    /// let parent = ledger.send(Start::new())?;
    /// let child = ledger.send(Delegate::new(&parent.task))?.reply.task;
    /// let worker = ledger.clone();
    /// std::thread::spawn(move || worker.send(Complete::new(child).result("42")));
    ///
    /// let Some(Wake::Woken { inbox, .. }) = ledger.wait(&parent.task, parent.run, Duration::MAX)? else {
    ///     panic!("the parent was stopped");
    /// };
    /// assert_eq!(inbox[0].result.as_deref(), Some("42"));
    /// # Ok::<(), batonlog::Error>(())
    /// ```
    pub fn wait(&self, task: impl Into<TaskId>, run: u64, timeout: Duration) -> Result<Option<Wake>> {
        self.wait_for(WaitFor::new(task, run), timeout)
    }

    /// Like [`wait`](Self::wait), but also ends with [`Wake::Blocked`] when nothing that the task waits on is
    /// running.
    pub fn wait_or_blocked(
        &self,
        task: impl Into<TaskId>,
        run: u64,
        timeout: Duration,
    ) -> Result<Option<Wake>> {
        self.wait_for(WaitFor::new(task, run).also_on(WakeOn::Blocked), timeout)
    }

    /// Like [`wait`](Self::wait), with a choice of what wakes the task, such as the answer to a question.
    pub fn wait_for(&self, wait: WaitFor, timeout: Duration) -> Result<Option<Wake>> {
        Ok(self.poll_until(timeout, || self.poll_wake(&wait))?.value)
    }

    pub(crate) fn poll_wake(&self, wait: &WaitFor) -> Result<Polled<Option<Wake>>> {
        match self.query_at_head(Query::Wait(wait.clone()))? {
            (Answer::Wait(Waiting::Over(wake)), position) => {
                Ok(Polled { value: Some(wake), position, topics: Vec::new(), passed: None })
            }
            (Answer::Wait(Waiting::On(topics)), position) => {
                Ok(Polled { value: None, position, topics, passed: None })
            }
            _ => Err(mismatch()),
        }
    }

    /// Sends a command once. A `claim` that took nothing is worth sending again once there is something to claim.
    pub(crate) fn poll_command(&self, command: Command) -> Result<Polled<Done<Reply>>> {
        let done = self.send_now([command]).pop().ok_or_else(mismatch)??;
        let took_nothing =
            matches!(&done.reply, Reply::Claimed(claimed) if claimed.tasks.is_empty()) && !done.replayed;
        Ok(Polled {
            position: done.position,
            topics: Vec::from_iter(took_nothing.then_some(Topic::Claimable)),
            value: done,
            passed: None,
        })
    }

    /// Polls until the wait is over or the time is up, sleeping until a relevant commit in between. Returns the last
    /// result.
    pub(crate) fn poll_until<T>(
        &self,
        timeout: Duration,
        mut poll: impl FnMut() -> Result<Polled<T>>,
    ) -> Result<Polled<T>> {
        let began = Instant::now();
        loop {
            let (last, left) = (poll()?, timeout.saturating_sub(began.elapsed()));
            if last.topics.is_empty() || left.is_zero() {
                return Ok(last);
            }
            let (wake, woken) = sync_channel(1);
            let _guard = self.park(last, Box::new(move |followed| drop(wake.send(followed))))?;
            woken.recv_timeout(left).unwrap_or(Ok(()))?;
        }
    }

    /// Calls `wake` when polling again is worthwhile. `wake` must not block.
    pub(crate) fn park<T>(&self, last: Polled<T>, wake: WakeUp) -> Result<WaitGuard> {
        self.0.waiters.park(last.position, last.topics, last.passed, wake)
    }
}

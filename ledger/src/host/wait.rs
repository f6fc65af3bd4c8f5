//! Waiting on a task, and what every wait has in common.

use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use batonlog_core::{Position, TaskId};
use batonlog_projections::{Waiting, Wake};

use super::Ledger;
use super::waiters::{Ticket, Topic};
use crate::Result;
use crate::engine::request::mismatch;
use crate::query::{Answer, Query};

/// What one look at the ledger gave a wait.
pub(crate) struct Look<T> {
    /// What there is so far.
    pub found: T,
    pub position: Position,
    /// What could end the wait. It is over when there is nothing here.
    pub topics: Vec<Topic>,
}

impl<T> Look<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Look<U> {
        Look { found: convert(self.found), position: self.position, topics: self.topics }
    }
}

impl Ledger {
    /// Waits until this run of a task wakes, is interrupted or ends. None if the time is up first.
    ///
    /// It looks at where the task stands, so what happened before the call counts too.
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
        let task = task.into();
        Ok(self.until(timeout, || self.look_for_wake(&task, run, false))?.found)
    }

    /// As [`wait`](Self::wait), and ends with [`Wake::Blocked`] when nothing that the task waits on is running.
    pub fn wait_or_blocked(
        &self,
        task: impl Into<TaskId>,
        run: u64,
        timeout: Duration,
    ) -> Result<Option<Wake>> {
        let task = task.into();
        Ok(self.until(timeout, || self.look_for_wake(&task, run, true))?.found)
    }

    pub(crate) fn look_for_wake(&self, task: &TaskId, run: u64, blocked: bool) -> Result<Look<Option<Wake>>> {
        let (answer, position) = self.ask_at_head(Query::Wait { task: task.clone(), run, blocked })?;
        let (found, tasks) = match answer {
            Answer::Wait(Waiting::Over(wake)) => (Some(wake), Vec::new()),
            Answer::Wait(Waiting::On(tasks)) => (None, tasks),
            _ => return Err(mismatch()),
        };
        Ok(Look { found, position, topics: tasks.into_iter().map(Topic::Task).collect() })
    }

    /// Blocks until a look ends the wait, or the time is up. It gives the last look.
    pub(crate) fn until<T>(
        &self,
        timeout: Duration,
        mut look: impl FnMut() -> Result<Look<T>>,
    ) -> Result<Look<T>> {
        let began = Instant::now();
        loop {
            let (last, left) = (look()?, timeout.saturating_sub(began.elapsed()));
            if last.topics.is_empty() || left.is_zero() {
                return Ok(last);
            }
            let (wake, woken) = sync_channel(1);
            let _ticket = self.park(last, move |followed| drop(wake.send(followed)))?;
            woken.recv_timeout(left).unwrap_or(Ok(()))?;
        }
    }

    /// Calls `wake` when it is worth looking again. It must not block.
    pub(crate) fn park<T>(
        &self,
        last: Look<T>,
        wake: impl FnOnce(Result<()>) + Send + 'static,
    ) -> Result<Ticket> {
        self.0.waiters.park(last.position, last.topics, Box::new(wake))
    }
}

//! Runs the profile queue's writes in order on one thread, and times out each write at its deadline.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use super::QueueError;
use super::mirror::PendingMirror;
use crate::threads::{self, catch_panic, lock};

/// The time since some fixed moment.
pub(super) type Clock = Box<dyn Fn() -> Duration + Send + Sync>;
type Write = Box<dyn FnOnce(WriteHandle) -> Result<(), QueueError> + Send>;

pub(super) struct Scheduler {
    waiting_max: usize,
    timeout: Duration,
    now: Clock,
    backlog: Mutex<Backlog>,
    pub changed: Condvar,
}

#[derive(Default)]
pub(super) struct Backlog {
    /// The first write is the one that runs. The queue has a thread for as long as this list is not empty.
    all: VecDeque<QueuedWrite>,
    closed: bool,
}

struct QueuedWrite {
    status: Arc<WriteStatus>,
    mirror: Option<Arc<PendingMirror>>,
    /// The host's closure, which is taken out when the write starts or the queue closes.
    write: Option<Write>,
}

/// How far a write has come. The fields change only under the scheduler's lock.
#[derive(Debug, Default)]
struct WriteStatus {
    deadline: Duration,
    admitted: AtomicBool,
    /// The write ended in time, so the deadline no longer holds.
    in_time: AtomicBool,
    /// The write's result. The first result that is set wins, so a late write cannot undo its timeout.
    result: OnceLock<Result<(), QueueError>>,
}

#[derive(Clone, Debug)]
pub(super) struct WriteHandle(Arc<Scheduler>, Arc<WriteStatus>);

impl WriteStatus {
    /// The write's result as of `now`. A write with no result by its deadline gets a timeout.
    fn result_by(&self, now: Duration) -> Option<&Result<(), QueueError>> {
        if now >= self.deadline && !self.in_time.load(Ordering::Relaxed) {
            let admitted = self.admitted.load(Ordering::Relaxed);
            let _ = self.result.set(Err(if admitted { QueueError::TimedOut } else { QueueError::Expired }));
        }
        self.result.get()
    }
}

impl Scheduler {
    pub fn new(waiting_max: usize, timeout: Duration, now: Clock) -> Arc<Self> {
        Arc::new(Self { waiting_max, timeout, now, backlog: Mutex::default(), changed: Condvar::new() })
    }

    pub fn lock(&self) -> MutexGuard<'_, Backlog> {
        lock(&self.backlog)
    }

    pub fn join(
        self: &Arc<Self>,
        mirror: Option<Arc<PendingMirror>>,
        write: Write,
    ) -> Result<WriteHandle, QueueError> {
        // Declared first, so that the host's closures are dropped outside the lock.
        let mut expired = Vec::new();
        let (mut backlog, now) = (self.lock(), (self.now)());
        while backlog.all.get(1).is_some_and(|entry| entry.status.result_by(now).is_some()) {
            expired.push(backlog.all.remove(1));
        }
        if backlog.closed {
            return Err(QueueError::Closed);
        }
        if backlog.all.len() > self.waiting_max {
            return Err(QueueError::Full);
        }
        if backlog.all.is_empty() {
            let scheduler = self.clone();
            threads::spawn("profiles", move || scheduler.serve())
                .map_err(|error| QueueError::Broken(error.to_string()))?;
        }
        let status =
            Arc::new(WriteStatus { deadline: now.saturating_add(self.timeout), ..WriteStatus::default() });
        backlog.all.push_back(QueuedWrite { status: status.clone(), mirror, write: Some(write) });
        Ok(WriteHandle(self.clone(), status))
    }

    fn serve(self: Arc<Self>) {
        let mut backlog = self.lock();
        while let Some(first) = backlog.all.front_mut() {
            let (status, write, mirror) = (first.status.clone(), first.write.take(), first.mirror.take());
            let admitted = status.result_by((self.now)()).is_none();
            status.admitted.store(admitted, Ordering::Relaxed);
            drop(backlog);

            let handle = WriteHandle(self.clone(), status.clone());
            let ran = catch_panic(move || write.filter(|_| admitted).map_or(Ok(()), |write| write(handle)));
            drop(mirror);

            backlog = self.lock();
            status.result_by((self.now)());
            let _ = status.result.set(ran.unwrap_or_else(|panic| Err(QueueError::Broken(panic))));
            backlog.all.pop_front();
            self.changed.notify_all();
        }
    }

    pub fn close(&self, max_wait: Duration) -> bool {
        let mut dropped = Vec::new();
        let (mut backlog, now) = (self.lock(), (self.now)());
        backlog.closed = true;
        for entry in backlog.all.iter_mut().filter(|entry| entry.write.is_some()) {
            entry.status.result_by(now);
            let _ = entry.status.result.set(Err(QueueError::Closed));
            dropped.push(entry.write.take());
        }
        self.changed.notify_all();
        let running = |backlog: &Backlog| {
            backlog
                .all
                .front()
                .filter(|first| first.status.admitted.load(Ordering::Relaxed))
                .map(|first| first.status.clone())
        };
        while let Some(status) = running(&backlog) {
            if (self.now)() >= now + max_wait {
                let _ = status.result.set(Err(QueueError::Closed));
                self.changed.notify_all();
                return false;
            }
            backlog = self.wait(backlog, now + max_wait);
        }
        true
    }

    fn wait<'a>(&self, backlog: MutexGuard<'a, Backlog>, deadline: Duration) -> MutexGuard<'a, Backlog> {
        // A write that ended in time is waited for past its deadline.
        let left = deadline.saturating_sub((self.now)()).max(Duration::from_millis(1));
        self.changed.wait_timeout(backlog, left).unwrap_or_else(PoisonError::into_inner).0
    }
}

impl WriteHandle {
    pub fn wait(&self) -> Result<(), QueueError> {
        let Self(scheduler, status) = self;
        let mut backlog = scheduler.lock();
        loop {
            if let Some(end) = status.result_by((scheduler.now)()) {
                return end.clone();
            }
            backlog = scheduler.wait(backlog, status.deadline);
        }
    }

    pub fn is_wanted(&self) -> bool {
        let backlog = self.0.lock();
        !backlog.closed && self.1.result_by((self.0.now)()).is_none()
    }

    /// Returns whether the write ended in time. If it did, the steps that follow it can no longer time out.
    pub fn stop_the_clock(&self) -> bool {
        let _backlog = self.0.lock();
        let in_time = self.1.result_by((self.0.now)()).is_none();
        self.1.in_time.store(in_time, Ordering::Relaxed);
        in_time
    }

    /// The mirrors that wait behind the running entry.
    pub fn mirrors_behind(&self) -> Vec<Arc<PendingMirror>> {
        let (backlog, now) = (self.0.lock(), (self.0.now)());
        let waiting = backlog.all.iter().skip(1).filter(|entry| entry.status.result_by(now).is_none());
        waiting.filter_map(|entry| entry.mirror.clone()).collect()
    }
}

crate::debug::debug_summary!(Scheduler, |this| waiting_max: this.waiting_max, timeout: this.timeout);

//! Whose turn it is, and when each entry's time is up.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use super::QueueError;
use super::mirror::Claim;
use crate::threads::{catch_panic, lock};

/// The time since some fixed moment.
pub(super) type Clock = Box<dyn Fn() -> Duration + Send + Sync>;
type Write = Box<dyn FnOnce(Ticket) -> Result<(), QueueError> + Send>;

pub(super) struct Line {
    waiting_max: usize,
    timeout: Duration,
    now: Clock,
    entries: Mutex<Entries>,
    pub changed: Condvar,
}

#[derive(Default)]
pub(super) struct Entries {
    /// The first has the turn. There is a thread for as long as there is a first.
    all: VecDeque<Entry>,
    closed: bool,
}

struct Entry {
    fate: Arc<Fate>,
    claim: Option<Arc<Claim>>,
    /// Taken when it is admitted.
    write: Option<Write>,
}

/// Changed only under the line's lock.
#[derive(Debug, Default)]
struct Fate {
    deadline: Duration,
    admitted: AtomicBool,
    /// The write ended in time, so the deadline no longer holds.
    in_time: AtomicBool,
    /// The first one stands.
    end: OnceLock<Result<(), QueueError>>,
}

#[derive(Clone, Debug)]
pub(super) struct Ticket(Arc<Line>, Arc<Fate>);

impl Fate {
    /// Its end, which is a timeout if it had none by its deadline.
    fn end_by(&self, now: Duration) -> Option<&Result<(), QueueError>> {
        if now >= self.deadline && !self.in_time.load(Ordering::Relaxed) {
            let admitted = self.admitted.load(Ordering::Relaxed);
            let _ = self.end.set(Err(if admitted { QueueError::TimedOut } else { QueueError::Expired }));
        }
        self.end.get()
    }
}

impl Line {
    pub fn new(waiting_max: usize, timeout: Duration, now: Clock) -> Arc<Self> {
        Arc::new(Self { waiting_max, timeout, now, entries: Mutex::default(), changed: Condvar::new() })
    }

    pub fn lock(&self) -> MutexGuard<'_, Entries> {
        lock(&self.entries)
    }

    pub fn join(self: &Arc<Self>, claim: Option<Arc<Claim>>, write: Write) -> Result<Ticket, QueueError> {
        // Declared first, so that the host's closures are dropped outside the lock.
        let mut expired = Vec::new();
        let (mut entries, now) = (self.lock(), (self.now)());
        while entries.all.get(1).is_some_and(|entry| entry.fate.end_by(now).is_some()) {
            expired.push(entries.all.remove(1));
        }
        if entries.closed {
            return Err(QueueError::Closed);
        }
        if entries.all.len() > self.waiting_max {
            return Err(QueueError::Full);
        }
        if entries.all.is_empty() {
            let (line, thread) = (self.clone(), std::thread::Builder::new().name("batonlog-profiles".into()));
            thread.spawn(move || line.serve()).map_err(|error| QueueError::Broken(error.to_string()))?;
        }
        let fate = Arc::new(Fate { deadline: now.saturating_add(self.timeout), ..Fate::default() });
        entries.all.push_back(Entry { fate: fate.clone(), claim, write: Some(write) });
        Ok(Ticket(self.clone(), fate))
    }

    fn serve(self: Arc<Self>) {
        let mut entries = self.lock();
        while let Some(first) = entries.all.front_mut() {
            let (fate, write, claim) = (first.fate.clone(), first.write.take(), first.claim.take());
            let admitted = fate.end_by((self.now)()).is_none();
            fate.admitted.store(admitted, Ordering::Relaxed);
            drop(entries);

            let ticket = Ticket(self.clone(), fate.clone());
            let ran = catch_panic(move || write.filter(|_| admitted).map_or(Ok(()), |write| write(ticket)));
            drop(claim);

            entries = self.lock();
            fate.end_by((self.now)());
            let _ = fate.end.set(ran.unwrap_or_else(|panic| Err(QueueError::Broken(panic))));
            entries.all.pop_front();
            self.changed.notify_all();
        }
    }

    pub fn close(&self, patience: Duration) -> bool {
        let mut dropped = Vec::new();
        let (mut entries, now) = (self.lock(), (self.now)());
        entries.closed = true;
        for entry in entries.all.iter_mut().filter(|entry| entry.write.is_some()) {
            entry.fate.end_by(now);
            let _ = entry.fate.end.set(Err(QueueError::Closed));
            dropped.push(entry.write.take());
        }
        self.changed.notify_all();
        let running = |entries: &Entries| {
            entries
                .all
                .front()
                .filter(|first| first.fate.admitted.load(Ordering::Relaxed))
                .map(|first| first.fate.clone())
        };
        while let Some(fate) = running(&entries) {
            if (self.now)() >= now + patience {
                let _ = fate.end.set(Err(QueueError::Closed));
                self.changed.notify_all();
                return false;
            }
            entries = self.wait(entries, now + patience);
        }
        true
    }

    fn wait<'a>(&self, entries: MutexGuard<'a, Entries>, deadline: Duration) -> MutexGuard<'a, Entries> {
        // A write that ended in time is waited for past its deadline.
        let left = deadline.saturating_sub((self.now)()).max(Duration::from_millis(1));
        self.changed.wait_timeout(entries, left).unwrap_or_else(PoisonError::into_inner).0
    }
}

impl Ticket {
    pub fn wait(&self) -> Result<(), QueueError> {
        let Self(line, fate) = self;
        let mut entries = line.lock();
        loop {
            if let Some(end) = fate.end_by((line.now)()) {
                return end.clone();
            }
            entries = line.wait(entries, fate.deadline);
        }
    }

    pub fn is_wanted(&self) -> bool {
        let entries = self.0.lock();
        !entries.closed && self.1.end_by((self.0.now)()).is_none()
    }

    /// Says whether the write ended in time. If so, what is left of the entry can no longer time out.
    pub fn stop_the_clock(&self) -> bool {
        let _entries = self.0.lock();
        let in_time = self.1.end_by((self.0.now)()).is_none();
        self.1.in_time.store(in_time, Ordering::Relaxed);
        in_time
    }

    /// The mirrors that wait behind the running entry.
    pub fn claims_behind(&self) -> Vec<Arc<Claim>> {
        let (entries, now) = (self.0.lock(), (self.0.now)());
        let waiting = entries.all.iter().skip(1).filter(|entry| entry.fate.end_by(now).is_none());
        waiting.filter_map(|entry| entry.claim.clone()).collect()
    }
}

impl std::fmt::Debug for Line {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Line")
            .field("waiting_max", &self.waiting_max)
            .field("timeout", &self.timeout)
            .finish()
    }
}

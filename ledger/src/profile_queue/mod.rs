//! Writes to a host's shared profile settings, one at a time and in order.

mod mirror;
mod scheduler;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub use self::mirror::{MirrorOutcome, Mirroring};
use self::scheduler::{Scheduler, WriteHandle};
use crate::threads::lock;

/// How long closing waits for the write that is running.
const CLOSE_WAIT: Duration = Duration::from_secs(5);

/// A bounded queue of writes to a host's own profile settings. Clones share the same queue.
///
/// A newer write never overtakes an older one, even one that has timed out. Handoffs never wait on it.
///
/// ```
/// use batonlog::command::Start;
/// use batonlog::{Intent, Ledger, MirrorOutcome, ProfileQueue};
///
/// let (ledger, queue) = (Ledger::in_memory(), ProfileQueue::new());
/// ledger.send(Start::new().task("P").profile(Intent::set("fast")))?;
/// let queued = queue.mirror(&ledger, "P", |mirroring, _| {
///     println!("select {:?} in the host's settings", mirroring.intent);
///     Ok::<(), std::io::Error>(())
/// })?;
/// assert!(matches!(queued.wait()?, MirrorOutcome::Synchronized));
/// assert_eq!(ledger.profiles()?.current.as_deref(), Some("fast"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ProfileQueue(Arc<Scheduler>);

/// A write that is in the queue. Dropping this does not take it out.
#[derive(Debug)]
pub struct Queued<T> {
    handle: WriteHandle,
    result: Arc<Mutex<Option<T>>>,
}

/// Given to a write when its turn comes.
#[derive(Clone, Debug)]
pub struct Admission(WriteHandle);

/// Why a write has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QueueError {
    /// Too many writes are waiting, so this write was not queued.
    #[error("the profile queue is full")]
    Full,
    /// The queue was closed before the write ended.
    #[error("the profile queue is closed")]
    Closed,
    /// The time ran out while the write waited. The write never runs.
    #[error("the write timed out before its turn, and will not run")]
    Expired,
    /// The time ran out while the write ran. The write holds the queue until it ends, and its result is ignored.
    #[error("the write timed out while it ran, and may still land")]
    TimedOut,
    /// The write panicked, or no thread could be started for it.
    #[error("the write broke off: {0}")]
    Broken(String),
    /// The ledger refused or failed a step of a mirror.
    #[error(transparent)]
    Ledger(#[from] crate::Error),
}

impl ProfileQueue {
    /// A queue where 64 writes may wait, and each has 30 s from being queued.
    pub fn new() -> Self {
        Self::with_limits(64, Duration::from_secs(30))
    }

    /// A queue where this many writes may wait behind the running one, and each has this long from being queued.
    pub fn with_limits(waiting_max: usize, timeout: Duration) -> Self {
        let began = Instant::now();
        Self(Scheduler::new(waiting_max, timeout, Box::new(move || began.elapsed())))
    }

    /// Queues a write, or refuses it at once. The write runs on the queue's own thread.
    pub fn enqueue<T: Send + 'static>(
        &self,
        write: impl FnOnce(&Admission) -> T + Send + 'static,
    ) -> Result<Queued<T>, QueueError> {
        self.push(None, |admission| Ok(write(admission)))
    }

    fn push<T: Send + 'static>(
        &self,
        mirror: Option<Arc<mirror::PendingMirror>>,
        write: impl FnOnce(&Admission) -> Result<T, QueueError> + Send + 'static,
    ) -> Result<Queued<T>, QueueError> {
        let result = Arc::new(Mutex::new(None));
        let slot = result.clone();
        let run = move |handle| write(&Admission(handle)).map(|value| *lock(&slot) = Some(value));
        Ok(Queued { handle: self.0.join(mirror, Box::new(run))?, result })
    }

    /// Refuses new writes, drops the waiting ones, and waits up to 5 s for the running one. Returns false if that
    /// write is still running.
    pub fn close(&self) -> bool {
        self.0.close(CLOSE_WAIT)
    }
}

impl Default for ProfileQueue {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Queued<T> {
    /// Waits for the write's result, until its time is up.
    pub fn wait(self) -> Result<T, QueueError> {
        self.handle.wait()?;
        lock(&self.result).take().ok_or(QueueError::Closed)
    }
}

impl Admission {
    /// False once the time is up or the queue is closing. A write of several steps should then stop.
    pub fn is_wanted(&self) -> bool {
        self.0.is_wanted()
    }
}

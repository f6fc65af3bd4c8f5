//! What threads share: how they start, locks that outlive a panic, and a signal for those who wait on new commits.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use crate::{Error, Result};

/// Starts the thread `batonlog-NAME`. `docs/architecture.md` lists them all.
pub(crate) fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    let spawned = Builder::new().name(format!("batonlog-{name}")).spawn(work);
    spawned.map_err(|error| Error::Storage(format!("cannot start a thread: {error}")))
}

/// Nothing behind these locks is left half changed by a panic, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Turns a panic into its message. The caller throws away whatever `work` was changing.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| format!("a panic: {}", message(&*panic)))
}

fn message(panic: &(dyn Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

/// Wakes waiting threads. It counts its notifications, so that one between a check and a wait is not missed.
#[derive(Default)]
pub(crate) struct Signal {
    /// The count, and whether anyone has begun to wait since the last.
    state: Mutex<(u64, bool)>,
    notified: Condvar,
}

impl Signal {
    pub fn count(&self) -> u64 {
        lock(&self.state).0
    }

    pub fn notify(&self) {
        let (count, awaited) = &mut *lock(&self.state);
        *count += 1;
        // Waking nobody would still cost each commit a system call.
        if std::mem::take(awaited) {
            self.notified.notify_all();
        }
    }

    /// Returns once the count has passed `seen`, or the time is up.
    pub fn wait(&self, seen: u64, timeout: Duration) {
        let mut state = lock(&self.state);
        state.1 = true;
        drop(self.notified.wait_timeout_while(state, timeout, |(count, _)| *count == seen));
    }
}

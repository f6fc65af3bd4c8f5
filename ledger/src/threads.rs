//! What threads share: locks that outlive a panic, and a bell for those who wait on new commits.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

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

/// Counts its rings, so that one between a look and a wait is not missed.
#[derive(Default)]
pub(crate) struct Signal {
    /// The rings, and whether anyone has begun to wait since the last.
    state: Mutex<(u64, bool)>,
    rung: Condvar,
}

impl Signal {
    pub fn rings(&self) -> u64 {
        lock(&self.state).0
    }

    pub fn ring(&self) {
        let (rings, awaited) = &mut *lock(&self.state);
        *rings += 1;
        // Waking nobody would still cost each commit a system call.
        if std::mem::take(awaited) {
            self.rung.notify_all();
        }
    }

    /// Returns once it has rung more than `heard` times, or the time is up.
    pub fn wait(&self, heard: u64, timeout: Duration) {
        let mut state = lock(&self.state);
        state.1 = true;
        drop(self.rung.wait_timeout_while(state, timeout, |(rings, _)| *rings == heard));
    }
}
